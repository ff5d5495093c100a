package orgfile

import (
	"context"

	"github.com/berth-gpu/berth/internal/planning/level"
)

type serviceLevel struct {
	place    `yaml:"-"`
	Name     string  `yaml:"name"`
	Pool     string  `yaml:"pool,omitempty"`
	Class    string  `yaml:"class,omitempty"`
	Workload string  `yaml:"workload,omitempty"`
	Measure  string  `yaml:"measure,omitempty"`
	Within   string  `yaml:"within"`
	Percent  float64 `yaml:"percent"`
}

func (a *applying) serviceLevel(ctx context.Context, s serviceLevel) error {
	outcome, err := level.Put(ctx, a.tx, level.Input{
		Name: s.Name, Pool: s.Pool, Class: s.Class, Workload: s.Workload, Measure: s.Measure, Within: s.Within, Percent: s.Percent,
	})
	return a.note(s.place, "service level "+s.Name, outcome, err)
}

func (o *OrgFile) exportServiceLevels(ctx context.Context) (entries []serviceLevel, err error) {
	targets, err := level.Targets(ctx, o.db)
	for _, target := range targets {
		t := target.Input()
		entries = append(entries, serviceLevel{
			Name: t.Name, Pool: t.Pool, Class: t.Class, Workload: t.Workload, Measure: t.Measure, Within: t.Within, Percent: t.Percent,
		})
	}
	return entries, err
}

package demo

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/features"
)

const pastMonths = 11

// pastHabit is a kind of job that someone ran a few times a month, before the demo began.
type pastHabit struct {
	user, team, project, pool string
	gpus, hours               int
}

var pastHabits = []pastHabit{
	{"Rita Okafor", "vision", "frames", "h100", 4, 30}, {"Rita Okafor", "vision", "frames", "a100", 4, 20},
	{"Yuki Tanaka", "vision", "frames", "h100", 8, 24}, {"Yuki Tanaka", "vision", "labelling", "l40s", 2, 60},
	{"Leo Lindqvist", "vision", "", "a100", 4, 12},
	{"Omar Haddad", "language", "atlas", "h100", 16, 40}, {"Priya Nair", "language", "atlas", "a100", 8, 30},
	{"Jonas Weber", "robotics", "", "a100", 8, 30}, {"Mei Chen", "robotics", "", "l40s", 4, 40},
}

// pastUse is a usage file that reaches until now, in which demand grows.
func pastUse(present period.Month, now time.Time) *bytes.Buffer {
	file, random := bytes.NewBufferString("user,team,project,pool,gpus,start,end\n"), rand.New(rand.NewPCG(1, 1))
	for i := range pastMonths + 1 {
		for _, h := range pastHabits {
			for range 2 + i/3 + random.IntN(3) {
				start := present.Add(i - pastMonths).First().Add(time.Duration(random.IntN(24*24)) * time.Hour)
				end := start.Add(time.Duration(h.hours*(30+random.IntN(50))) * time.Minute)
				if end.Before(now) {
					fmt.Fprintf(file, "%s,%s,%s,%s,%d,%s,%s\n", h.user, h.team, h.project, h.pool, h.gpus, start.Format(time.RFC3339), end.Format(time.RFC3339))
				}
			}
		}
	}
	return file
}

// addHistory imports past months and closes all but the last, which is left for a visitor to sign and close.
func addHistory(ctx context.Context, f *features.All, now time.Time) error {
	system := access.AsSystem()
	settings, err := f.Org.Settings(ctx, system)
	if err != nil {
		return err
	}
	present := period.MonthOf(now, settings.Zone)
	_, err = f.Importer.Import(ctx, system, importer.Input{Kind: importer.Usage, File: pastUse(present, now)})
	for back := pastMonths; back > 1 && err == nil; back-- {
		_, err = f.Chargeback.Close(ctx, system, present.Add(-back).String())
	}
	return err
}

package output

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/answer"
)

// newestEfforts keeps a workload of thousands from swamping a page.
const newestEfforts = 100

var summaries = answer.Kind{Name: "cost per output", Every: time.Hour}

// Summary is Report with only the newest of each list of bookings.
func (o *Output) Summary(ctx context.Context, actor access.Actor, days int) (Report, error) {
	if err := o.check(ctx, actor, days); err != nil {
		return Report{}, err
	}
	r, err := answer.Get(ctx, o.db, summaries, days, func() (Report, error) {
		r, err := o.report(ctx, days)
		for i, w := range r.Workloads {
			r.Workloads[i].Efforts = newest(w.Efforts)
		}
		r.Unmatched = newest(r.Unmatched)
		return r, err
	})
	r.hideFrom(actor)
	return r, err
}

func newest(efforts []Effort) []Effort { return efforts[max(0, len(efforts)-newestEfforts):] }

// hideFrom takes out the money that an actor may not see.
func (r *Report) hideFrom(actor access.Actor) {
	for i := range r.Unmatched {
		r.Unmatched[i].hideFrom(actor)
	}
	for i := range r.Workloads {
		w := &r.Workloads[i]
		if actor.Sees(w.Efforts[0].TeamID) {
			continue
		}
		w.hide()
		for j := range w.Efforts {
			w.Efforts[j].hide()
		}
		for j, m := range w.Models {
			w.Models[j].hide()
			for k := range m.Sizes {
				m.Sizes[k].hide()
			}
		}
		// Their order would tell which is cheapest.
		slices.SortFunc(w.Models, func(a, b Model) int { return cmp.Compare(a.Name, b.Name) })
	}
}

func (e *Effort) hideFrom(actor access.Actor) {
	if !actor.Sees(e.TeamID) {
		e.hide()
	}
}

func (t *Tally) hide() { t.Hidden, t.Cost, t.FailedCost = true, decimal.Zero, decimal.Zero }

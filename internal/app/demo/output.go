package demo

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/planning/experiment"
	"github.com/berth-gpu/berth/internal/planning/output"
)

// pace is how fast a team's kind of work goes. The figures are made up, and measure no real GPU.
type pace struct {
	team        string
	kind        booking.Workload
	label, unit string
	// perHour is on one GPU of each pool.
	perHour   map[string]float64
	latencyMS map[string]float64
}

var paces = []pace{
	{"language", booking.FineTuning, "Simulated atlas tuning", "tokens", map[string]float64{"h100": 21e6, "a100": 8e6}, nil},
	{"vision", booking.Training, "Simulated frames model", "images", map[string]float64{"h100": 950e3}, nil},
	{"vision", booking.BatchInference, "Simulated labelling", "predictions", map[string]float64{"a100": 2.4e6, "l40s": 1.9e6}, map[string]float64{"a100": 48, "l40s": 61}},
}

// work loses a tenth of each GPU's speed whenever the GPUs double.
func (p pace) work(b booking.Booking, luck float64) output.Work {
	gpus := float64(b.GPUs)
	work := output.Work{Unit: p.unit, Label: p.label, Count: int64(p.perHour[b.Pool] * gpus * math.Pow(0.9, math.Log2(gpus)) * b.End.Sub(*b.Start).Hours() * luck)}
	if b.Result.Outcome == booking.Failed {
		work.Count = 0
	} else if latency, known := p.latencyMS[b.Pool]; known {
		work.LatencyMS = new(math.Round(latency / luck))
	}
	return work
}

// seedOutput reports work for the rehearsed bookings, and names an experiment within the imported history.
func seedOutput(ctx context.Context, f *features.All, now time.Time) error {
	system, random := access.AsSystem(), rand.New(rand.NewPCG(2, 2))
	ended, _, err := f.Bookings.List(ctx, system, booking.Filter{States: []schedule.State{schedule.Ended}}, 0, 1000)
	if err != nil {
		return err
	}
	for _, b := range ended {
		for _, p := range paces {
			if p.team != b.Team || p.kind != b.Workload || p.perHour[b.Pool] == 0 || b.End.Sub(*b.Start) < time.Hour {
				continue
			}
			if _, err := f.Output.Record(ctx, system, b.ID, p.work(b, 0.96+0.08*random.Float64())); err != nil {
				return err
			}
		}
	}
	// Nothing in the simulated history changes on this date, so the page shows how noise is told from a gain.
	_, err = f.Experiment.Add(ctx, system, experiment.Input{
		Name: "Simulated: asked teams to book fewer GPUs at a time", Date: now.AddDate(0, 0, -70).Format(time.DateOnly), Pool: "h100", Weeks: experiment.DefaultWeeks,
	})
	return err
}

package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/planning/output"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) outputRoutes() {
	handle(a, route{method: http.MethodPost, path: "/bookings/{id}/work", id: "record-work", summary: "Record the work that a booking has done"}, a.recordWork)
	handle(a, route{method: http.MethodGet, path: "/bookings/{id}/work", id: "get-work", summary: "Get the work that a booking has reported"}, a.workDone)
	handle(a, route{method: http.MethodGet, path: "/output", id: "get-output", summary: "Get the cost of finished work, by workload, GPU model and GPU count"}, a.outputReport)
}

func (a *api) recordWork(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Body wire.Work
},
) (wire.Work, error) {
	id, err := booking.ParseID(in.ID)
	if err != nil {
		return wire.Work{}, err
	}
	work, err := a.Output.Record(ctx, actor, id, output.Work(in.Body))
	return wire.Work(work), err
}

func (a *api) workDone(ctx context.Context, actor access.Actor, in *ByID) (wire.WorkDone, error) {
	out := wire.WorkDone{Reports: []wire.Work{}}
	id, err := booking.ParseID(in.ID)
	if err != nil {
		return out, err
	}
	if _, err := a.Bookings.Get(ctx, actor, id); err != nil {
		return out, err
	}
	done, err := a.Output.OfBooking(ctx, actor, id)
	if done != nil {
		out.Reports = eachOut(done.Newest, func(w output.Work) wire.Work { return wire.Work(w) })
		out.Total = new(workTallyOut(done.Currency, done.Tally))
	}
	return out, err
}

func (a *api) outputReport(ctx context.Context, actor access.Actor, in *struct {
	Days int `query:"days" default:"90" doc:"How far to look back."`
},
) (wire.OutputReport, error) {
	r, err := a.Output.Report(ctx, actor, in.Days)
	ids := func(efforts []output.Effort) []string {
		return eachOut(efforts, func(e output.Effort) string { return idOut(e.BookingID) })
	}
	size := func(s output.Size) wire.OutputSize {
		return wire.OutputSize{GPUs: s.GPUs, WorkTally: workTallyOut(r.Currency, s.Tally), Efficiency: s.Efficiency}
	}
	model := func(m output.Model) wire.OutputModel {
		return wire.OutputModel{Model: m.Name, WorkTally: workTallyOut(r.Currency, m.Tally), Scaling: eachOut(m.Sizes, size)}
	}
	workload := func(w output.Workload) wire.OutputWorkload {
		return wire.OutputWorkload{
			Team: w.Team, Workload: string(w.Kind), Label: w.Label, Unit: w.Unit, WorkTally: workTallyOut(r.Currency, w.Tally),
			Models: eachOut(w.Models, model), BookingIDs: ids(w.Efforts),
		}
	}
	return wire.OutputReport{From: r.From, To: r.To, Currency: r.Currency.Code, Workloads: eachOut(r.Workloads, workload), Unmatched: ids(r.Unmatched)}, err
}

func workTallyOut(currency money.Currency, t output.Tally) wire.WorkTally {
	out := wire.WorkTally{
		Finished: t.Finished, Failed: t.Failed, Count: t.Count.String(), PerGPUHour: t.Throughput(), LatencyMS: t.LatencyMS(),
		GPUHours: hoursOut(t.GPUSeconds), FailedGPUHours: hoursOut(t.FailedGPUSeconds),
	}
	if t.Priced() {
		out.Cost, out.FailedCost = new(currency.Plain(t.Cost)), new(currency.Plain(t.FailedCost))
	}
	if perMillion := t.PerMillion(); perMillion != nil {
		out.CostPerMillion = new(perMillion.StringFixed(6))
	}
	return out
}

package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/experiment"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) experimentRoutes() {
	handle(a, route{method: http.MethodGet, path: "/experiments", id: "list-experiments", summary: "List experiments, the latest first"}, onList(a.Experiment.List, experimentOut))
	handle(a, route{method: http.MethodPost, path: "/experiments", id: "create-experiment", summary: "Name a change of policy, and its date", status: http.StatusCreated}, a.addExperiment)
	handle(a, route{method: http.MethodGet, path: "/experiments/{id}", id: "get-experiment", summary: "Compare the weeks before and after a change"}, a.experimentResult)
	handle(a, route{method: http.MethodDelete, path: "/experiments/{id}", id: "remove-experiment", summary: "Remove an experiment"}, onID("experiment", a.Experiment.Remove))
}

func (a *api) addExperiment(ctx context.Context, actor access.Actor, in *struct{ Body wire.ExperimentRequest }) (wire.Experiment, error) {
	weeks := cmp.Or(in.Body.Weeks, new(experiment.DefaultWeeks))
	e, err := a.Experiment.Add(ctx, actor, experiment.Input{Name: in.Body.Name, Date: in.Body.Date, Pool: in.Body.Pool, Weeks: *weeks})
	return experimentOut(e), err
}

func (a *api) experimentResult(ctx context.Context, actor access.Actor, in *ByID) (wire.ExperimentResult, error) {
	id, err := in.parse("experiment")
	if err != nil {
		return wire.ExperimentResult{}, err
	}
	r, err := a.Experiment.Result(ctx, actor, id)
	return wire.ExperimentResult{
		Experiment: experimentOut(r.Experiment), Effects: eachOut(r.Effects, experimentEffectOut),
		ByWeek: eachOut(r.ByWeek, experimentWeekOut), Rivals: eachOut(r.Rivals, experimentOut),
	}, err
}

func experimentOut(e experiment.Experiment) wire.Experiment {
	return wire.Experiment{ID: idOut(e.ID), ExperimentRequest: wire.ExperimentRequest{Name: e.Name, Date: e.ChangedOn.Format(time.DateOnly), Pool: e.Pool, Weeks: &e.Weeks}}
}

func experimentEffectOut(e experiment.Effect) wire.ExperimentEffect {
	out := wire.ExperimentEffect{Measure: string(e.Measure), Verdict: string(e.Verdict), WeeksBefore: e.WeeksBefore, WeeksAfter: e.WeeksAfter}
	if e.Verdict != experiment.TooLittle {
		out.Before, out.After, out.Spread, out.Margin = &e.Before, &e.After, &e.Spread, &e.Margin
	}
	return out
}

func experimentWeekOut(w experiment.Week) wire.ExperimentWeek {
	value := func(m experiment.Measure) *float64 {
		if v, known := w.Values[m]; known {
			return &v
		}
		return nil
	}
	return wire.ExperimentWeek{
		From: w.First.Format(time.DateOnly), After: w.Number >= 0, Starts: w.Starts, IdleShare: value(experiment.IdleShare),
		MeanWaitS: value(experiment.MeanWait), P95WaitS: value(experiment.P95Wait), FinishedGPUHours: value(experiment.FinishedWork),
	}
}

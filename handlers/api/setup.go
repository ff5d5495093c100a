package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/policy"
)

func (a *api) setupRoutes() {
	handle(a, route{method: http.MethodGet, path: "/first-start", id: "get-first-start", summary: "See which steps of setting up are done"}, a.firstStart)
	handle(a, route{method: http.MethodGet, path: "/settings", id: "get-settings", summary: "Read the organisation's settings"}, a.getSettings)
	handle(a, route{method: http.MethodPatch, path: "/settings", id: "edit-settings", summary: "Change some of the organisation's settings"}, a.changeSettings)
	handleCreation(a, route{method: http.MethodPut, path: "/classes/{class}", id: "set-class", summary: "Make or change a class"}, a.putClass)
}

func (a *api) firstStart(ctx context.Context, actor access.Actor, _ *struct{}) (wire.FirstStart, error) {
	s, err := a.Ops.FirstStart(ctx, actor)
	return wire.FirstStart{SignedIn: s.SignedIn, HasNode: s.HasNode, HasTeam: s.HasTeam, HasRate: s.HasRate, WithoutRates: s.WithoutRates, Done: s.Done()}, err
}

func (a *api) getSettings(ctx context.Context, actor access.Actor, _ *struct{}) (wire.Settings, error) {
	settings, err := a.Org.Settings(ctx, actor)
	return wire.Settings(settings.Input()), err
}

func (a *api) changeSettings(ctx context.Context, actor access.Actor, in *struct{ Body wire.Settings }) (wire.Settings, error) {
	if err := a.OrgFile.SetSettings(ctx, actor, org.SettingsInput(in.Body)); err != nil {
		return wire.Settings{}, err
	}
	return a.getSettings(ctx, actor, nil)
}

func (a *api) putClass(ctx context.Context, actor access.Actor, in *struct {
	Class string `path:"class"`
	Body  wire.ClassRequest
},
) (*answer[Done], error) {
	r := in.Body
	created, err := a.Impact.PutClass(ctx, actor, policy.ClassInput{
		Name: in.Class, Rank: r.Rank, PriceFactor: r.PriceFactor, Longest: r.Longest, Promise: r.Promise, Overtakes: r.Overtakes,
		OpenEnded: r.OpenEnded, Exempt: r.Exempt, Restricted: r.Restricted, Teams: r.Teams,
	})
	return createdOrFound(created, Done{}), err
}

func (a *api) removeIdlePolicy(ctx context.Context, actor access.Actor, in *struct {
	Pool  string `query:"pool" doc:"Without it: the policy for any pool."`
	Class string `query:"class" doc:"Without it: the policy for any class."`
},
) (Done, error) {
	return Done{}, a.Impact.RemoveIdlePolicy(ctx, actor, in.Pool, in.Class)
}

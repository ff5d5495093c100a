package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/org"
)

func (a *api) ownerRoutes() {
	handle(a, route{method: http.MethodGet, path: "/unix-users/unmapped", id: "list-unmapped-users", summary: "List the Unix users who are nobody's, with their hours"}, onList(a.Findings.Unmapped, unmappedUserOut))
	handle(a, route{method: http.MethodPost, path: "/unix-users", id: "map-unix-users", summary: "Give Unix names to people"}, a.mapUnixUsers)
	handle(a, route{method: http.MethodDelete, path: "/unix-users/{name}", id: "unmap-unix-user", summary: "Take a Unix name from its owner"}, a.unmapUnixUser)
}

func unmappedUserOut(u finding.UnmappedUser) wire.UnmappedUser {
	return wire.UnmappedUser{UnixUser: u.UnixUser, GPUHours: hoursOut(u.GPUSeconds), LastSeenAt: u.LastSeen}
}

func (a *api) mapUnixUsers(ctx context.Context, actor access.Actor, in *struct{ Body wire.Mappings }) (Done, error) {
	return Done{}, a.Org.MapUnixUsers(ctx, actor, eachOut(in.Body.Mappings, func(m wire.Mapping) org.Mapping {
		return org.Mapping{UnixUser: m.UnixUser, Email: m.Email, Team: m.Team}
	}))
}

func (a *api) unmapUnixUser(ctx context.Context, actor access.Actor, in *struct {
	Name string `path:"name"`
},
) (Done, error) {
	return Done{}, a.Org.UnmapUnixUser(ctx, actor, in.Name)
}

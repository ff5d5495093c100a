package api

import (
	"context"
	"net/http"
	"time"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) custodyRoutes() {
	handle(a, route{method: http.MethodGet, path: "/who-had", id: "get-who-had", summary: "Tell who held and who used GPUs in the past"}, a.whoHad)
	handleFully(a, route{method: http.MethodGet, path: "/who-had/export", id: "export-who-had", summary: "Export who held and who used GPUs, as CSV"}, a.exportWhoHad)
}

// CustodySearch is the part of a query that says whose past is wanted.
type CustodySearch struct {
	GPU    string    `query:"gpu_uuid" doc:"Give at least one of gpu_uuid, node, person and team."`
	Node   string    `query:"node"`
	Person string    `query:"person" doc:"The name, email or Unix name of a person or a service account."`
	Team   string    `query:"team"`
	From   time.Time `query:"from" doc:"By default a week before to."`
	To     time.Time `query:"to" doc:"Cut at now, its default."`
}

func (s CustodySearch) query() insight.CustodyQuery {
	return insight.CustodyQuery{GPUUUID: s.GPU, Node: s.Node, Person: s.Person, Team: s.Team, From: given(s.From), To: given(s.To)}
}

func (a *api) whoHad(ctx context.Context, actor access.Actor, in *struct {
	CustodySearch
	Limit int `query:"limit" minimum:"1" maximum:"1000" default:"1000" doc:"For each list."`
},
) (wire.WhoHad, error) {
	c, err := a.Insight.WhoHad(ctx, actor, in.query(), in.Limit)
	out := wire.WhoHad{From: c.From, To: c.To, PrunedBefore: c.PrunedBefore, Truncated: c.Truncated}
	out.Runs = eachOut(c.Runs, func(r insight.CustodyRun) wire.WhoHadRun {
		return wire.WhoHadRun{
			Presence: presenceOut(r.Presence), Title: r.Title, Owner: r.Owner, Team: r.Team, Borrowed: r.Borrowed,
			Approvals: eachOut(r.Approvals, func(a insight.Approved) wire.WhoHadApproval { return wire.WhoHadApproval(a) }),
		}
	})
	out.Users = eachOut(c.Users, func(u insight.CustodyUser) wire.WhoHadUser {
		return wire.WhoHadUser{Presence: presenceOut(u.Presence), UnixUser: u.UnixUser, Person: u.Person, Seconds: u.Seconds, Unreported: u.Unreported}
	})
	out.Processes = eachOut(c.Processes, func(seen insight.CustodyProcess) wire.WhoHadProcess {
		p := seen.Process
		return wire.WhoHadProcess{Presence: presenceOut(seen.Presence), PID: p.PID, UnixUser: p.User, Exe: p.Exe, Container: p.Container}
	})
	return out, err
}

func presenceOut(p insight.Presence) wire.Presence {
	return wire.Presence{From: p.From.UTC(), To: p.To.UTC(), Node: p.Node, GPUUUID: p.GPUUUID, GPURetired: p.Retired, BookingID: idOrNull(p.BookingID)}
}

func (a *api) exportWhoHad(ctx context.Context, actor access.Actor, in *CustodySearch) (*download, error) {
	file, err := a.Insight.ExportWhoHad(ctx, actor, in.query())
	return &download{insight.CustodyContentType, insight.CustodyDisposition, file}, err
}

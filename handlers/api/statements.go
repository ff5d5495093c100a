package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/ledger"
)

func (a *api) statementRoutes() {
	const one = "/statements/{month}/{team}"
	handle(a, route{method: http.MethodGet, path: one, id: "get-statement", summary: "Get a team's month"}, a.statement)
	handle(a, route{method: http.MethodGet, path: one + "/lines/{line}", id: "get-line", summary: "Get a line with the use behind it"}, a.evidence)
	handle(a, route{method: http.MethodPost, path: one + "/sign", id: "sign-statement", summary: "Sign a draft off"}, a.sign)
	handle(a, route{method: http.MethodPost, path: one + "/moves", id: "move-cost", summary: "Put a booking's cost on another project"}, a.move)
	handle(a, route{method: http.MethodPost, path: one + "/disputes", id: "dispute-line", summary: "Dispute a line", status: http.StatusCreated}, a.dispute)
	handle(a, route{method: http.MethodGet, path: "/disputes", id: "list-disputes", summary: "List disputes, newest first"}, a.listDisputes)
	handle(a, route{method: http.MethodPost, path: "/disputes/{id}/answer", id: "answer-dispute", summary: "Answer with a credit or a reason"}, a.answerDispute)
	handle(a, route{method: http.MethodGet, path: "/periods/{month}", id: "get-period", summary: "See who has signed"}, onPeriod(a.Chargeback.Period))
	handle(a, route{method: http.MethodPost, path: "/periods/{month}/close", id: "close-period", summary: "Close a month"}, onPeriod(a.Chargeback.Close))
	handle(a, route{method: http.MethodGet, path: "/chargeback/overview", id: "get-overview", summary: "Get a month by cost centre, with its trend"}, a.overview)
}

// ByMonth is the part of a path that names a month.
type ByMonth struct {
	Month string `path:"month" example:"2026-03"`
}

// ByStatement is the part of a path that names a statement.
type ByStatement struct {
	ByMonth
	Team string `path:"team"`
}

func (a *api) statement(ctx context.Context, actor access.Actor, in *ByStatement) (wire.Statement, error) {
	s, err := a.Chargeback.Statement(ctx, actor, in.Team, in.Month)
	c := s.Currency
	out := wire.Statement{
		Standing: standingOut(s.Standing), PreviousAmount: c.Plain(s.Previous.Amount), Disputes: eachOut(s.Disputes, disputeOut),
		ByProject: groupsOut(s.ByProject, c), ByPerson: groupsOut(s.ByPerson, c), ByPool: groupsOut(s.ByPool, c),
		ByClass: groupsOut(s.ByClass, c), ByBooking: groupsOut(s.ByBooking, c),
		Lines: eachOut(s.Lines, func(l ledger.Line) wire.Line { return lineOut(l, c) }),
		Drivers: eachOut(s.Drivers, func(d chargeback.Driver) wire.Driving {
			return wire.Driving{
				Project: d.Project, Person: d.Person, Pool: d.Pool, Rest: d.Rest,
				GPUHours: hoursOut(d.GPUSeconds), Amount: c.Plain(d.Amount),
			}
		}),
	}
	if s.EnergyKWh != nil {
		out.EnergyKWh = new(s.EnergyKWh.String())
	}
	return out, err
}

func (a *api) sign(ctx context.Context, actor access.Actor, in *struct {
	ByStatement
	Body *wire.SignRequest
},
) (wire.Statement, error) {
	if err := a.Chargeback.Sign(ctx, actor, in.Team, in.Month, cmp.Or(in.Body, &wire.SignRequest{}).Amount); err != nil {
		return wire.Statement{}, err
	}
	return a.statement(ctx, actor, &in.ByStatement)
}

func (a *api) move(ctx context.Context, actor access.Actor, in *struct {
	ByStatement
	Body wire.MoveRequest
},
) (wire.Statement, error) {
	id, err := booking.ParseID(in.Body.BookingID)
	if err != nil {
		return wire.Statement{}, problem.Field("booking_id", "is not a booking's id")
	}
	if err := a.Chargeback.Move(ctx, actor, in.Team, in.Month, id, in.Body.Project); err != nil {
		return wire.Statement{}, err
	}
	return a.statement(ctx, actor, &in.ByStatement)
}

func (a *api) dispute(ctx context.Context, actor access.Actor, in *struct {
	ByStatement
	Body wire.DisputeRequest
},
) (wire.Dispute, error) {
	d, err := a.Chargeback.Dispute(ctx, actor, in.Team, in.Month, in.Body.Line, in.Body.Reason)
	return disputeOut(d), err
}

func (a *api) listDisputes(ctx context.Context, actor access.Actor, in *struct {
	Open string `query:"open" enum:"true,false" doc:"Whether they wait for an answer. Without it: both."`
	Paging
},
) (wire.List[wire.Dispute], error) {
	disputes, err := a.Chargeback.Disputes(ctx, actor, in.Open == "true")
	if err != nil {
		return wire.List[wire.Dispute]{}, err
	}
	if in.Open == "false" {
		disputes = slices.DeleteFunc(disputes, func(d chargeback.Dispute) bool { return d.AnsweredAt == nil })
	}
	return pageOf(disputes, in.Paging, disputeOut)
}

func (a *api) answerDispute(ctx context.Context, actor access.Actor, in *struct {
	ByID
	Body wire.AnswerRequest
},
) (wire.Dispute, error) {
	id, err := in.parse("dispute")
	if err != nil {
		return wire.Dispute{}, err
	}
	d, err := a.Chargeback.Answer(ctx, actor, id, chargeback.AnswerInput(in.Body))
	return disputeOut(d), err
}

func onPeriod(operation func(context.Context, access.Actor, string) (chargeback.Period, error)) func(context.Context, access.Actor, *ByMonth) (wire.Period, error) {
	return func(ctx context.Context, actor access.Actor, in *ByMonth) (wire.Period, error) {
		p, err := operation(ctx, actor, in.Month)
		out := wire.Period{
			Month: p.Month.String(), Status: string(p.Status), Currency: p.Currency.Code, Total: totalOut(p.Total, p.Currency),
			Statements: eachOut(p.Statements, standingOut),
		}
		if p.Closed != nil {
			out.ClosedAt, out.ClosedBy = &p.Closed.At, p.Closed.By
		}
		return out, err
	}
}

func (a *api) overview(ctx context.Context, actor access.Actor, in *struct {
	Month string `query:"month" example:"2026-03" doc:"By default the present one."`
	Team  string `query:"team"`
},
) (wire.Overview, error) {
	o, err := a.Chargeback.Overview(ctx, actor, in.Month, in.Team)
	c := o.Currency
	return wire.Overview{
		Month: o.Month.String(), Currency: c.Code, Total: totalOut(o.Total, c), CostCenters: groupsOut(o.CostCenters, c), Unattributed: totalOut(o.Unattributed, c),
		Trend: eachOut(o.Trend, func(m chargeback.MonthTotal) wire.Group {
			return wire.Group{Name: m.Month.String(), Total: totalOut(m.Total, c)}
		}),
		Recovery: eachOut(o.Recovery, func(r chargeback.Recovery) wire.Recovery {
			return wire.Recovery{Pool: r.Pool, Recovered: c.Plain(r.Recovered), Cost: amountOut(r.Cost, c)}
		}),
	}, err
}

func standingOut(s chargeback.Standing) wire.Standing {
	return wire.Standing{
		Month: s.Month.String(), Team: s.Team, CostCenter: s.CostCenter, Currency: s.Currency.Code, Total: totalOut(s.Total, s.Currency),
		Status: string(s.Status), Number: s.Number, SignedBy: s.SignedBy, SignedAt: s.SignedAt, OpenDisputes: s.OpenDisputes,
	}
}

func groupsOut(groups []chargeback.Group, c money.Currency) []wire.Group {
	return eachOut(groups, func(g chargeback.Group) wire.Group { return wire.Group{Name: g.Name, Total: totalOut(g.Total, c)} })
}

func lineOut(l ledger.Line, c money.Currency) wire.Line {
	var total ledger.Total
	total.Add(l)
	out := wire.Line{
		Key: l.Key(), Description: l.Description(), Project: l.Project, Payer: l.Payer, BookingID: idOrEmpty(l.BookingID),
		Pool: l.Pool, Class: l.Class, Total: totalOut(total, c),
	}
	if l.Corrects != nil {
		out.Corrects = l.Corrects.String()
	}
	if l.UnitPrice != nil {
		out.UnitPrice = new(l.UnitPrice.String())
	}
	return out
}

func disputeOut(d chargeback.Dispute) wire.Dispute {
	return wire.Dispute{
		ID: idOut(d.ID), Team: d.Team, Month: d.Month.String(), Line: d.LineKey, Description: d.Description, Reason: d.Reason,
		RaisedBy: d.RaisedBy, RaisedAt: d.RaisedAt, AnsweredAt: d.AnsweredAt, Answer: d.Answer, Credit: d.Currency.Plain(d.Credit),
	}
}

package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/ledger"
)

func (a *api) chargebackRoutes() {
	handle(a, route{method: http.MethodGet, path: "/chargeback", id: "get-chargeback", summary: "Get what teams owe"}, a.chargeback)
}

func (a *api) chargeback(ctx context.Context, actor access.Actor, in *struct {
	From string `query:"from" example:"2026-03" doc:"The first month; by default the present one."`
	To   string `query:"to" example:"2026-03" doc:"The last month, included."`
	Team string `query:"team"`
},
) (wire.Chargeback, error) {
	report, err := a.Chargeback.Totals(ctx, actor, chargeback.Query(*in))
	out := wire.Chargeback{
		From: report.From.String(), To: report.To.String(), Currency: report.Currency.Code,
		Total: totalOut(report.Total, report.Currency), Teams: []wire.TeamTotal{},
	}
	for _, team := range report.Teams {
		out.Teams = append(out.Teams, wire.TeamTotal{Team: team.Team, CostCenter: team.CostCenter, Total: totalOut(team.Total, report.Currency)})
	}
	return out, err
}

func totalOut(t ledger.Total, currency money.Currency) wire.Total {
	return wire.Total{
		GPUHours:         t.GPUHours().StringFixed(hourPlaces),
		UnpricedGPUHours: hoursOut(t.UnpricedSeconds),
		Amount:           currency.Plain(t.Amount),
		BusyAmount:       currency.Plain(t.BusyAmount),
		IdleAmount:       currency.Plain(t.IdleAmount),
	}
}

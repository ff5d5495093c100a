package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
)

func (a *api) exportRoutes() {
	handleFully(a, route{method: http.MethodGet, path: "/chargeback/export", id: "export-chargeback", summary: "Export what teams owe, a row per line"}, a.exportChargeback)
}

func (a *api) exportChargeback(ctx context.Context, actor access.Actor, in *struct {
	From   string `query:"from" example:"2026-03" doc:"The first month; by default the present one."`
	To     string `query:"to" example:"2026-03" doc:"The last month, included."`
	Team   string `query:"team"`
	Format string `query:"format" enum:"csv,xlsx,focus" default:"csv"`
},
) (*huma.StreamResponse, error) {
	file, err := a.Chargeback.Export(ctx, actor, chargeback.Query{From: in.From, To: in.To, Team: in.Team}, in.Format)
	if err != nil {
		return nil, err
	}
	return a.stream(ctx, file.ContentType, file.Disposition(), file.Write), nil
}

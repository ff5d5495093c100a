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

// download is an answer that is a file.
type download struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

func (a *api) exportChargeback(ctx context.Context, actor access.Actor, in *struct {
	From   string `query:"from" example:"2026-03" doc:"The first month; by default the present one."`
	To     string `query:"to" example:"2026-03" doc:"The last month, included."`
	Team   string `query:"team"`
	Format string `query:"format" enum:"csv,xlsx,focus" default:"csv"`
},
) (*huma.StreamResponse, error) {
	file, err := a.Chargeback.Export(ctx, actor, chargeback.Query{From: in.From, To: in.To, Team: in.Team}, in.Format)
	return &huma.StreamResponse{Body: func(out huma.Context) {
		out.SetHeader("Content-Type", file.ContentType)
		out.SetHeader("Content-Disposition", file.Disposition())
		out.SetStatus(http.StatusOK)
		if err := file.Write(out.BodyWriter()); err != nil {
			a.log.WarnContext(ctx, "an export of charges broke off", "error", err)
			// Breaking the connection keeps a part from passing for the whole.
			panic(http.ErrAbortHandler)
		}
	}}, err
}

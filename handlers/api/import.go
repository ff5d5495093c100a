package api

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// ImportsPath is where, under Root, the routes stand whose bodies are large files.
const ImportsPath = "/imports/"

func (a *api) importRoutes() {
	a.importRoute(importer.Usage, "Import past use from a CSV file")
	a.importRoute(importer.Sacct, "Import past use from Slurm's sacct --parsable2")
}

func (a *api) importRoute(kind importer.Kind, summary string) {
	path := ImportsPath + string(kind)
	handle(a, route{method: http.MethodPost, path: path, id: "import-" + string(kind), summary: summary},
		func(ctx context.Context, actor access.Actor, in *upload) (wire.Imported, error) {
			done, err := a.Importer.Import(ctx, actor, importer.Input{
				Kind: kind, File: in.file, Size: in.size, CreateMissing: in.CreateMissing, HistoryOnly: in.HistoryOnly, DryRun: in.DryRun,
				Timezone: in.Timezone, DateOrder: in.DateOrder, DecimalMark: in.DecimalMark, RepeatedHour: in.RepeatedHour,
			})
			return importedOut(done), err
		})
	// Huma would read a body that it knew of into memory.
	a.huma.OpenAPI().Paths[path].Post.RequestBody = &huma.RequestBody{
		Required: true, Description: "The file, of at most 1 GB.",
		Content: map[string]*huma.MediaType{"application/octet-stream": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}},
	}
}

// upload is a request whose body has not been read yet.
type upload struct {
	wire.ImportOptions
	file io.Reader
	size int64
}

// Resolve is how huma hands over the request.
func (u *upload) Resolve(ctx huma.Context) []error {
	r, _ := humachi.Unwrap(ctx)
	u.file, u.size = r.Body, r.ContentLength
	return nil
}

func importedOut(s importer.Summary) wire.Imported {
	out := wire.Imported{
		DryRun: s.DryRun, HistoryOnly: s.HistoryOnly, Rows: s.Rows, New: s.New, Updated: s.Updated, Known: s.Known, Skipped: s.Skipped,
		GPUHours: hoursOut(s.GPUSeconds), LateGPUHours: hoursOut(s.LateSeconds),
		NewTeams: s.NewTeams, NewPools: s.NewPools,
	}
	if !s.First.IsZero() {
		out.First, out.Last = s.First.Format(time.DateOnly), s.Last.Format(time.DateOnly)
	}
	return out
}

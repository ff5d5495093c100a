package api

import (
	"context"
	"net/http"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) verifyRoutes() {
	handle(a, route{method: http.MethodGet, path: "/system/verification", id: "verify-database", summary: "Check the database against itself"}, a.verify)
}

func (a *api) verify(ctx context.Context, actor access.Actor, _ *struct{}) (wire.Verification, error) {
	return a.Ops.Verify(ctx, actor)
}

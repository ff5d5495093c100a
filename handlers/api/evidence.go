package api

import (
	"context"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func (a *api) evidence(ctx context.Context, actor access.Actor, in *struct {
	ByStatement
	Line string `path:"line" doc:"Its key."`
},
) (wire.Evidence, error) {
	e, err := a.Chargeback.Evidence(ctx, actor, in.Team, in.Month, in.Line)
	if err != nil {
		return wire.Evidence{}, err
	}
	return wire.Evidence{Line: lineOut(e.Line, e.Currency), Uses: eachOut(e.Uses, func(use chargeback.Use) wire.LineUse {
		return wire.LineUse{
			Node: use.Node, GPUUUID: use.UUID, GPUs: use.GPUs, From: use.From.UTC(), To: use.To.UTC(),
			GPUHours: hoursOut(use.GPUSeconds),
		}
	})}, nil
}

package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/planning/whatif"
)

// whatIfWorker is a type of its own for the sake of its timeout, which also keeps River from taking it to be stuck.
type whatIfWorker struct {
	river.WorkerDefaults[task.WhatIf]
	whatIfs *whatif.WhatIfs
}

func (w *whatIfWorker) Work(ctx context.Context, job *river.Job[task.WhatIf]) error {
	return w.whatIfs.Run(ctx, access.AsSystem(), job.Args.ID)
}

// Timeout leaves a what-if that has run out of time a minute in which to say so.
func (*whatIfWorker) Timeout(*river.Job[task.WhatIf]) time.Duration {
	return whatif.Longest + time.Minute
}

package demo

import (
	"context"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/features"
)

// seedWhatIf asks what one more node would have done in the last month. The portal's own worker answers.
func seedWhatIf(ctx context.Context, f *features.All) error {
	offer, err := f.WhatIfs.Offer(ctx, access.AsSystem(), "h100")
	if err != nil {
		return err
	}
	offer.Question.AddNodes = 1
	_, err = f.WhatIfs.Start(ctx, access.AsSystem(), offer.Question)
	return err
}

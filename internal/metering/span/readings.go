package span

import (
	"context"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/spandb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/org"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// SumHours brings the hourly sums up to the last Rebuild.
func (s *Spans) SumHours(ctx context.Context, actor access.Actor) error {
	hours, err := usage.DirtyHours(ctx, s.db)
	for i := 0; i < len(hours) && err == nil; i++ {
		err = s.locked(ctx, actor, "reading.sum", func(tx *change.Tx, settings org.Settings) error {
			if err := usage.SumHour(ctx, tx, hours[i]); err != nil {
				return err
			}
			// A day's energy is added up once, after the last of its hours.
			day := period.DateOf(hours[i].Hour, settings.Zone)
			if i+1 < len(hours) && period.DateOf(hours[i+1].Hour, settings.Zone).Equal(day) {
				return nil
			}
			during := period.Day(day, settings.Zone)
			return spandb.New(tx).SumEnergy(ctx, day, during.To, during.From)
		})
	}
	return err
}

// PackReadings gathers the readings that have come in one by one into packs, which take far less room.
func (s *Spans) PackReadings(ctx context.Context, actor access.Actor) error {
	batches, err := usage.Unpacked(ctx, s.db, s.db.Now())
	for i := 0; i < len(batches) && err == nil; i++ {
		err = s.locked(ctx, actor, "reading.pack", func(tx *change.Tx, _ org.Settings) error { return batches[i].Pack(ctx, tx) })
	}
	return err
}

// Prune drops the readings that are no longer kept, once all that follows from them is stored, and packs old hourly sums.
func (s *Spans) Prune(ctx context.Context, actor access.Actor) error {
	if err := s.Rebuild(ctx, actor); err != nil {
		return err
	}
	if err := s.SumHours(ctx, actor); err != nil {
		return err
	}
	if err := s.PackReadings(ctx, actor); err != nil {
		return err
	}
	if err := s.locked(ctx, actor, "reading.prune", func(tx *change.Tx, settings org.Settings) error {
		return usage.Prune(ctx, tx, tx.Now().Add(-settings.KeepReadings))
	}); err != nil {
		return err
	}
	before, err := usage.PackableBefore(ctx, s.db)
	for more := true; more && err == nil; {
		err = s.locked(ctx, actor, "reading.pack", func(tx *change.Tx, _ org.Settings) (err error) {
			more, err = usage.PackOldestDay(ctx, tx, before)
			return err
		})
	}
	return err
}

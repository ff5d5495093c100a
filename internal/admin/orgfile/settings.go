package orgfile

import (
	"context"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/site/ledger"
	"github.com/berth-gpu/berth/internal/site/org"
)

// SetSettings changes the settings that are not nil, as a file would. Time already charged is corrected.
func (o *OrgFile) SetSettings(ctx context.Context, actor access.Actor, in org.SettingsInput) error {
	return o.db.Do(ctx, actor, "settings.update", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		if outcome, err := putSettings(ctx, tx, in); err != nil || outcome == change.Unchanged {
			return err
		}
		return tx.Enqueue(ctx, task.Replan{}, time.Time{})
	})
}

// SetBilling sets the currency and the date from which billing starts. Without a date all use is billed.
func (o *OrgFile) SetBilling(ctx context.Context, actor access.Actor, currency, from string) error {
	return o.SetSettings(ctx, actor, org.SettingsInput{Currency: &currency, BillingFrom: &from})
}

func (a *applying) settings(ctx context.Context, s settings) error {
	outcome, err := putSettings(ctx, a.tx, org.SettingsInput{
		Currency: s.Currency, Timezone: s.Timezone, WaitingPromises: s.WaitingPromises, WorkingPercent: s.WorkingPercent,
		Notice: s.Notice, HalfLife: s.HalfLife, Horizon: s.Horizon, KeepReadings: s.KeepReadings, BorrowBan: s.BorrowBan,
		BillingFrom: s.BillingFrom, WithoutRates: s.WithoutRates,
	})
	return a.note(s.place, "settings", outcome, err)
}

func exportSettings(stored org.Settings) *settings {
	in := stored.Input()
	s := &settings{
		Currency: in.Currency, Timezone: in.Timezone, WaitingPromises: in.WaitingPromises, WorkingPercent: in.WorkingPercent,
		Notice: in.Notice, HalfLife: in.HalfLife, Horizon: in.Horizon, KeepReadings: in.KeepReadings, BorrowBan: in.BorrowBan,
	}
	if *in.BillingFrom != "" {
		s.BillingFrom = in.BillingFrom
	}
	if stored.WithoutRates {
		s.WithoutRates = in.WithoutRates
	}
	return s
}

func putSettings(ctx context.Context, tx *change.Tx, in org.SettingsInput) (change.Outcome, error) {
	if err := checkCurrency(ctx, tx, in.Currency); err != nil {
		return change.Unchanged, err
	}
	if changed, err := org.PutSettings(ctx, tx, in); err != nil || !changed {
		return change.Unchanged, err
	}
	// Another zone moves the ends of days and months.
	return change.Updated, ledger.MarkCharged(ctx, tx, 0)
}

// checkCurrency keeps amounts in the ledger, which have no currency of their own, from changing their meaning.
func checkCurrency(ctx context.Context, tx *change.Tx, code *string) error {
	if code == nil {
		return nil
	}
	wanted, err := money.ParseCurrency(*code)
	if err != nil {
		return problem.Field("currency", "%v", err)
	}
	present, err := org.LoadSettings(ctx, tx)
	if err != nil || present.Currency.Code == wanted.Code {
		return err
	}
	if charged, err := ledger.HasMoney(ctx, tx); err != nil || !charged {
		return err
	}
	return problem.Field("currency", "cannot change from %s to %s, since charges have been posted in %[1]s and would not be converted",
		present.Currency.Code, wanted.Code)
}

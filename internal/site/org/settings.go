package org

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/orgdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
)

const (
	maxWaitingPromises = 100_000
	leastKeepReadings  = 8 * 24 * time.Hour

	// NoBan is the borrow ban that bans nobody.
	NoBan = "none"
)

// Settings hold for the whole organisation.
type Settings struct {
	Currency money.Currency
	// Zone decides where days and months begin.
	Zone *time.Location
	// WaitingPromises is how many promises one principal may have waiting.
	WaitingPromises int
	// WorkingPercent is the least utilisation that counts as working.
	WorkingPercent int
	// Notice is the warning before an interruption; HalfLife, how fast fair share forgets.
	Notice, HalfLife time.Duration
	// Horizon is how far ahead a fixed start may lie; zero for any distance.
	Horizon time.Duration
	// KeepReadings is how long detailed readings are kept.
	KeepReadings time.Duration
	// BorrowBan is how long a borrower who ignores a notice may not borrow; zero for not at all.
	BorrowBan time.Duration
	// BillingFrom is the date before which use is shown, and costs nothing; zero if there is none.
	BillingFrom time.Time
	// WithoutRates says that the site means to set none, and is not reminded to.
	WithoutRates bool
}

// SettingsInput changes the settings that are not nil.
type SettingsInput struct {
	Currency, Timezone              *string
	WaitingPromises, WorkingPercent *int
	// These are durations. A Horizon of "open" is none.
	Notice, HalfLife, Horizon *string
	// These are durations too. A BorrowBan of "none" is none.
	KeepReadings, BorrowBan *string
	// BillingFrom is a date, or empty for none.
	BillingFrom  *string
	WithoutRates *bool
}

// Input is the settings as they are typed. None of its fields is nil.
func (s Settings) Input() SettingsInput {
	duration := func(d time.Duration) *string { return new(period.FormatDuration(cmp.Or(d, period.Open))) }
	in := SettingsInput{
		Currency: &s.Currency.Code, Timezone: new(s.Zone.String()), WaitingPromises: &s.WaitingPromises, WorkingPercent: &s.WorkingPercent,
		Notice: duration(s.Notice), HalfLife: duration(s.HalfLife), Horizon: duration(s.Horizon), KeepReadings: duration(s.KeepReadings),
		BorrowBan: new(NoBan), BillingFrom: new(""), WithoutRates: &s.WithoutRates,
	}
	if s.BorrowBan > 0 {
		in.BorrowBan = duration(s.BorrowBan)
	}
	if !s.BillingFrom.IsZero() {
		in.BillingFrom = new(s.BillingFrom.Format(time.DateOnly))
	}
	return in
}

// storedSettings is the row, with the names that it has in the audit log.
type storedSettings struct {
	Currency        string `json:"currency"`
	Timezone        string `json:"timezone"`
	WaitingPromises int    `json:"waiting_promises"`
	WorkingPercent  int    `json:"working_percent"`
	NoticeS         int64  `json:"notice_s"`
	HalfLifeS       int64  `json:"half_life_s"`
	HorizonS        int64  `json:"horizon_s"`
	KeepReadingsS   int64  `json:"keep_readings_s"`
	BorrowBanS      int64  `json:"borrow_ban_s"`
	BillingFrom     string `json:"billing_from"`
	WithoutRates    bool   `json:"without_rates"`
}

// Settings gives the organisation's settings to anyone signed in.
func (o *Org) Settings(ctx context.Context, actor access.Actor) (Settings, error) {
	if err := actor.RequireViewer(); err != nil {
		return Settings{}, err
	}
	return LoadSettings(ctx, o.db)
}

// LoadSettings reads the organisation's settings.
func LoadSettings(ctx context.Context, q orgdb.DBTX) (Settings, error) {
	row, err := orgdb.New(q).GetSettings(ctx)
	if err != nil {
		return Settings{}, fmt.Errorf("load the settings: %w", err)
	}
	settings := Settings{
		WaitingPromises: row.WaitingPromises, WorkingPercent: row.WorkingPercent, Notice: time.Duration(row.NoticeS) * time.Second,
		HalfLife: time.Duration(row.HalfLifeS) * time.Second, Horizon: time.Duration(row.HorizonS) * time.Second,
		KeepReadings: time.Duration(row.KeepReadingsS) * time.Second, BorrowBan: time.Duration(row.BorrowBanS) * time.Second,
		WithoutRates: row.WithoutRates,
	}
	if settings.Currency, err = money.ParseCurrency(row.Currency); err != nil {
		return Settings{}, fmt.Errorf("the stored currency: %w", err)
	}
	if row.BillingFrom != "" {
		if settings.BillingFrom, err = period.ParseDate(row.BillingFrom); err != nil {
			return Settings{}, fmt.Errorf("the stored start of billing: %w", err)
		}
	}
	if settings.Zone, err = period.LoadZone(row.Timezone); err != nil {
		return Settings{}, fmt.Errorf("the stored time zone: %w", err)
	}
	return settings, nil
}

// PutSettings changes settings, for an admin.
func PutSettings(ctx context.Context, tx *change.Tx, in SettingsInput) (changed bool, err error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return false, err
	}
	q := orgdb.New(tx)
	row, err := q.LockSettings(ctx)
	if err != nil {
		return false, fmt.Errorf("lock the settings: %w", err)
	}
	before := storedSettings(row)
	after, err := in.applyTo(before)
	if err != nil || after == before {
		return false, err
	}
	if err := q.UpdateSettings(ctx, orgdb.UpdateSettingsParams(after)); err != nil {
		return false, fmt.Errorf("store the settings: %w", err)
	}
	currency, err := money.ParseCurrency(after.Currency)
	if err == nil {
		err = q.SetCurrencyDigits(ctx, int(currency.Digits))
	}
	if err != nil {
		return false, fmt.Errorf("store the currency's digits: %w", err)
	}
	return true, tx.Audit(ctx, change.Event{Action: "settings.update", Subject: "settings", Before: before, After: after})
}

func (in SettingsInput) applyTo(s storedSettings) (storedSettings, error) {
	if in.Currency != nil {
		currency, err := money.ParseCurrency(*in.Currency)
		if err != nil {
			return s, problem.Field("currency", "%v", err)
		}
		s.Currency = currency.Code
	}
	if in.Timezone != nil {
		if _, err := period.LoadZone(*in.Timezone); err != nil {
			return s, problem.Field("timezone", "%v", err)
		}
		s.Timezone = *in.Timezone
	}
	if n := in.WaitingPromises; n != nil {
		if *n < 1 || *n > maxWaitingPromises {
			return s, problem.Field("waiting_promises", "must be from 1 to %d", maxWaitingPromises)
		}
		s.WaitingPromises = *n
	}
	if n := in.WorkingPercent; n != nil {
		if *n < 1 || *n > 100 {
			return s, problem.Field("working_percent", "must be from 1 to 100")
		}
		s.WorkingPercent = *n
	}
	if in.BillingFrom != nil {
		if _, err := period.ParseDate(*in.BillingFrom); err != nil && *in.BillingFrom != "" {
			return s, problem.Field("billing_from", "%v", err)
		}
		s.BillingFrom = *in.BillingFrom
	}
	s.WithoutRates = *cmp.Or(in.WithoutRates, &s.WithoutRates)
	if in.BorrowBan != nil && *in.BorrowBan == NoBan {
		s.BorrowBanS, in.BorrowBan = 0, nil
	}
	err := cmp.Or(
		SetSeconds(&s.KeepReadingsS, "keep_readings", in.KeepReadings, 365*24*time.Hour),
		SetSeconds(&s.BorrowBanS, "borrow_ban", in.BorrowBan, 365*24*time.Hour),
		SetSeconds(&s.NoticeS, "notice", in.Notice, 24*time.Hour),
		SetSeconds(&s.HalfLifeS, "fair_share_half_life", in.HalfLife, 365*24*time.Hour),
		SetSeconds(&s.HorizonS, "horizon", in.Horizon, period.Open))
	if err == nil && time.Duration(s.KeepReadingsS)*time.Second < leastKeepReadings {
		err = problem.Field("keep_readings", "must be at least %s, since a report may come a week late", period.Spoken(leastKeepReadings))
	}
	return s, err
}

// SetSeconds reads a duration of at most longest into a column, unless text is
// nil. Where "open" is allowed, it is stored as zero.
func SetSeconds(column *int64, field string, text *string, longest time.Duration) error {
	if text == nil {
		return nil
	}
	switch d, err := period.ParseDuration(*text); {
	case err != nil:
		return problem.Field(field, "%v", err)
	case d > longest:
		return problem.Field(field, "must be at most %s", period.Spoken(longest))
	case d == period.Open:
		*column = 0
	default:
		*column = int64(d / time.Second)
	}
	return nil
}

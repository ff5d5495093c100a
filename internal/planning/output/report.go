package output

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/shopspring/decimal"

	"github.com/berth-gpu/berth/db/outputdb"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

// DefaultDays is how far a report looks back, unless it is told.
const DefaultDays = 90

const (
	maxDays = 3660
	// shownIntervals is how many of a service's reports stand with its booking.
	shownIntervals = 24
)

// Report is what finished work cost in an interval.
type Report struct {
	period.Interval
	Currency money.Currency
	// Workloads come by the GPU time that they held, most first.
	Workloads []Workload
	// Unmatched are the failed bookings that reported nothing, and belong to no workload.
	Unmatched []Effort
	// AllUnmatched counts them, also where a Summary lists fewer.
	AllUnmatched int
}

// Key is what makes bookings the same workload.
type Key struct {
	Team        string
	Kind        booking.Workload
	Label, Unit string
}

// Workload is the bookings whose work can be compared.
type Workload struct {
	Key
	Tally
	// Models come by their cost per million, cheapest first.
	Models  []Model
	Efforts []Effort
}

// Model is a workload on one GPU model.
type Model struct {
	Name string
	Tally
	// Sizes have finished work, and come by their GPUs, fewest first.
	Sizes []Size
}

// Size is a workload on some number of GPUs of a model.
type Size struct {
	GPUs int
	Tally
	// Efficiency is its throughput per GPU over that of the fewest GPUs.
	Efficiency float64
}

// Saving is the share that the cheapest model saves against the dearest. It is zero unless two have a known cost.
func (w Workload) Saving() (share float64, cheapest, dearest Model) {
	known := slices.DeleteFunc(slices.Clone(w.Models), func(m Model) bool { return m.PerMillion() == nil })
	if len(known) < 2 || !known[len(known)-1].PerMillion().IsPositive() {
		return 0, cheapest, dearest
	}
	cheapest, dearest = known[0], known[len(known)-1]
	return 1 - cheapest.PerMillion().Div(*dearest.PerMillion()).InexactFloat64(), cheapest, dearest
}

// Report compares the work of the last days. Other teams' money is hidden from a lead.
func (o *Output) Report(ctx context.Context, actor access.Actor, days int) (Report, error) {
	if err := o.check(ctx, actor, days); err != nil {
		return Report{}, err
	}
	r, err := o.report(ctx, days)
	r.hideFrom(actor)
	return r, err
}

func (o *Output) check(ctx context.Context, actor access.Actor, days int) error {
	if err := o.db.Check(ctx, actor, "output.read", actor.RequirePlanner()); err != nil {
		return err
	}
	if days < 1 || days > maxDays {
		return problem.Field("days", "must be from 1 to %d", maxDays)
	}
	return nil
}

// report has every team's money.
func (o *Output) report(ctx context.Context, days int) (Report, error) {
	now := o.db.Now()
	report := Report{Interval: period.Interval{From: now.AddDate(0, 0, -days), To: now}}
	rows, currency, err := o.efforts(ctx, 0, report.Interval)
	if err != nil {
		return Report{}, err
	}
	report.Currency = currency
	efforts, homes := map[Key][]Effort{}, homesOf(rows)
	for _, row := range rows {
		effort := effortFrom(row, currency.Digits)
		if key, found := homes.of(row); found {
			efforts[key] = append(efforts[key], effort)
		} else {
			report.Unmatched, report.AllUnmatched = append(report.Unmatched, effort), report.AllUnmatched+1
		}
	}
	for key, group := range efforts {
		report.Workloads = append(report.Workloads, workloadOf(key, group))
	}
	slices.SortFunc(report.Workloads, func(a, b Workload) int {
		return cmp.Or(cmp.Compare(b.GPUSeconds+b.FailedGPUSeconds, a.GPUSeconds+a.FailedGPUSeconds), cmp.Compare(a.Efforts[0].BookingID, b.Efforts[0].BookingID))
	})
	return report, nil
}

func (o *Output) efforts(ctx context.Context, bookingID int64, during period.Interval) ([]outputdb.EffortsRow, money.Currency, error) {
	settings, err := org.LoadSettings(ctx, o.db)
	if err != nil {
		return nil, money.Currency{}, err
	}
	var rows []outputdb.EffortsRow
	err = o.db.Survey(ctx, func(tx pgx.Tx) error {
		rows, err = outputdb.New(tx).Efforts(ctx, outputdb.EffortsParams{
			BookingID: bookingID, FromAt: during.From, ToAt: during.To, FromDay: period.DateOf(during.From, settings.Zone), Digits: int(settings.Currency.Digits),
		})
		return err
	})
	if err != nil {
		return nil, money.Currency{}, fmt.Errorf("add up the work done: %w", err)
	}
	return rows, settings.Currency, nil
}

// homes find the workload of a booking that failed before it could report.
type homes struct {
	// named has the newest report for a team, a kind and, as the label, a booking's name.
	named map[Key]Key
	// unlabelled has the workloads without a label, for a team and a kind.
	unlabelled map[Key][]Key
}

func keyOf(row outputdb.EffortsRow) Key {
	return Key{Team: row.Team, Kind: booking.Workload(row.Workload), Label: row.Label, Unit: row.Unit}
}

func homesOf(rows []outputdb.EffortsRow) homes {
	h := homes{named: map[Key]Key{}, unlabelled: map[Key][]Key{}}
	for _, row := range rows {
		key := keyOf(row)
		if key.Unit == "" {
			continue
		}
		if row.Name != "" {
			h.named[Key{Team: key.Team, Kind: key.Kind, Label: row.Name}] = key
		}
		if kind := (Key{Team: key.Team, Kind: key.Kind}); key.Label == "" && !slices.Contains(h.unlabelled[kind], key) {
			h.unlabelled[kind] = append(h.unlabelled[kind], key)
		}
	}
	return h
}

func (h homes) of(row outputdb.EffortsRow) (Key, bool) {
	key := keyOf(row)
	if key.Unit != "" {
		return key, true
	}
	if namesake, found := h.named[Key{Team: key.Team, Kind: key.Kind, Label: row.Name}]; found {
		return namesake, true
	}
	if only := h.unlabelled[key]; len(only) == 1 {
		return only[0], true
	}
	return Key{}, false
}

func workloadOf(key Key, efforts []Effort) Workload {
	w, byModel := Workload{Key: key, Efforts: efforts}, map[string][]Effort{}
	for _, e := range efforts {
		w.add(e.Tally)
		byModel[e.Model] = append(byModel[e.Model], e)
	}
	for _, name := range slices.Sorted(maps.Keys(byModel)) {
		w.Models = append(w.Models, modelOf(name, byModel[name]))
	}
	unknownLast := new(decimal.New(1, 30))
	slices.SortStableFunc(w.Models, func(a, b Model) int {
		return cmp.Or(a.PerMillion(), unknownLast).Cmp(*cmp.Or(b.PerMillion(), unknownLast))
	})
	return w
}

func modelOf(name string, efforts []Effort) Model {
	m, byGPUs := Model{Name: name}, map[int]Tally{}
	for _, e := range efforts {
		m.add(e.Tally)
		size := byGPUs[e.GPUs]
		size.add(e.Tally)
		byGPUs[e.GPUs] = size
	}
	for _, gpus := range slices.Sorted(maps.Keys(byGPUs)) {
		if t := byGPUs[gpus]; t.GPUSeconds > 0 && t.Count.IsPositive() {
			m.Sizes = append(m.Sizes, Size{GPUs: gpus, Tally: t})
		}
	}
	for i, size := range m.Sizes {
		m.Sizes[i].Efficiency = *size.Throughput() / *m.Sizes[0].Throughput()
	}
	return m
}

// Done is the work that one booking has reported.
type Done struct {
	Key
	Tally
	Currency money.Currency
	// Reported is its count, whether or not that is finished work.
	Reported decimal.Decimal
	// Intervals is zero unless it is a service. Newest then has the last few.
	Intervals int
	Newest    []Work
}

// OfBooking returns what a booking has done, or nil if it has reported nothing. Only its team sees the cost.
func (o *Output) OfBooking(ctx context.Context, actor access.Actor, bookingID int64) (done *Done, err error) {
	if err := o.db.Check(ctx, actor, "output.read", actor.RequireViewer()); err != nil {
		return nil, err
	}
	newest, err := outputdb.New(o.db).NewestWork(ctx, bookingID, shownIntervals)
	if err != nil || len(newest) == 0 {
		return nil, err
	}
	rows, currency, err := o.efforts(ctx, bookingID, period.Interval{From: time.Unix(0, 0), To: o.db.Now()})
	if err != nil {
		return nil, err
	}
	row := rows[0]
	effort := effortFrom(row, currency.Digits)
	effort.hideFrom(actor)
	done = &Done{Key: keyOf(row), Tally: effort.Tally, Currency: currency, Reported: row.Count, Intervals: row.Intervals}
	for _, work := range newest {
		done.Newest = append(done.Newest, workFrom(work))
	}
	return done, nil
}

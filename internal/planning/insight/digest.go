package insight

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/efficiencydb"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/money"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/site/org"
)

// digestDelay lets a week's last reports arrive before it is summed up.
const digestDelay = time.Hour

// SendDigests tells each team's leads of the last whole week, once. Weeks before it are never caught up on.
func (i *Insight) SendDigests(ctx context.Context, actor access.Actor) error {
	if err := i.db.Check(ctx, actor, "digest.send", actor.RequireAdmin()); err != nil {
		return err
	}
	settings, err := org.LoadSettings(ctx, i.db)
	if err != nil {
		return err
	}
	today := period.DateOf(i.db.Now().Add(-digestDelay), settings.Zone)
	monday := today.AddDate(0, 0, -sinceMonday(today)-7)
	teams, err := efficiencydb.New(i.db).TeamsWithoutDigest(ctx, monday)
	if err != nil || len(teams) == 0 {
		return err
	}
	// After a pause the spans may not have reached the week's end.
	if err := i.spans.Rebuild(ctx, actor); err != nil {
		return err
	}
	during := period.Interval{From: period.Midnight(monday, settings.Zone), To: period.Midnight(monday.AddDate(0, 0, 7), settings.Zone)}
	for _, team := range teams {
		e, err := i.Efficiency(ctx, actor, EfficiencyQuery{Interval: during, Team: team.Name})
		if err != nil {
			return err
		}
		if err := i.db.Do(ctx, actor, "digest.send", func(tx *change.Tx) error {
			claimed, err := efficiencydb.New(tx).ClaimDigest(ctx, team.ID, monday)
			if err != nil || claimed == 0 || e.Step(Booked).GPUSeconds == 0 {
				return err
			}
			return notify.SendToLeads(ctx, tx, team.ID, e.digest(monday, tx.Now()))
		}); err != nil {
			return fmt.Errorf("send the digest of %s: %w", team.Name, err)
		}
	}
	return nil
}

func (e Efficiency) digest(monday, now time.Time) notify.Message {
	sunday := monday.AddDate(0, 0, 6)
	query := url.Values{"team": {e.Team}, "from": {monday.Format(time.DateOnly)}, "to": {sunday.Format(time.DateOnly)}}
	text := []string{"Booked: " + e.spoken(e.Step(Booked).Worth) + ".", "Busy: " + e.spoken(e.Step(Busy).Worth) + "."}
	if len(e.IdleCauses) > 0 {
		cause := strings.ReplaceAll(string(e.IdleCauses[0].Cause), "_", " ")
		text = append(text, fmt.Sprintf("Idle: %s; the largest cause was “%s”.", e.spoken(e.Step(string(span.Idle)).Worth), cause))
	}
	if unknown := e.Step(string(span.Unknown)); unknown.GPUSeconds > 0 {
		text = append(text, "Unknown: "+e.spoken(unknown.Worth)+".")
	}
	if len(e.Wastes) > 0 {
		w := e.Wastes[0]
		text = append(text, fmt.Sprintf("The largest waste now is %s, with %d of its %d GPUs %s.", nameOf(w.BookingName, w.BookingID), w.GPUs, w.Booked, w.State))
	}
	for _, service := range e.LightServices[:min(len(e.LightServices), 3)] {
		text = append(text, "The service "+nameOf(service.BookingName, service.BookingID)+" could probably share a GPU.")
	}
	return notify.Message{
		At: now, Kind: "digest", Body: strings.Join(text, " "), Link: "/efficiency?" + query.Encode(),
		Title: fmt.Sprintf("The week of %s, %s to %s", e.Team, monday.Format("2 Jan"), sunday.Format("2 Jan")),
	}
}

func nameOf(name string, bookingID int64) string {
	return "“" + schedule.Title(bookingID, name) + "”"
}

func (e Efficiency) spoken(w Worth) string {
	hours := money.GPUHours(w.GPUSeconds).Round(2).String() + " GPU-hours"
	switch {
	case w.GPUSeconds == 0:
		return "none"
	case w.UnpricedSeconds == w.GPUSeconds:
		return hours + " (unpriced)"
	case w.UnpricedSeconds > 0:
		return hours + " (" + e.Currency.Format(w.Amount) + ", and some unpriced)"
	}
	return hours + " (" + e.Currency.Format(w.Amount) + ")"
}

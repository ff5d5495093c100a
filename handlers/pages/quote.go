package pages

import (
	"errors"
	"net/url"
	"strconv"
	"time"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// quote is the part of the booking form that is fetched again as its fields change.
func (p *portal) quote(v *visit) error {
	answer, err := p.answer(v, v.URL.Query())
	if err != nil {
		return err
	}
	return v.show(views.Quote(v.Frame, answer))
}

// answer says what the booking form would get. Only a fault of the portal is an error.
func (p *portal) answer(v *visit, values url.Values) (views.Answer, error) {
	in, note, err := readBooking(values, v.Actor.Zone)
	answer := views.Answer{Input: in, Note: note}
	var quote booking.Quote
	if err == nil {
		quote, err = p.Bookings.Quote(v.ctx, v.Actor, in)
	}
	switch refusal, refused := errors.AsType[*booking.Refusal](err); {
	case err == nil:
		answer.Quote = &quote
	case refused:
		answer.Refusal = &refusal.Reason
		answer.Offers, err = p.offers(v, refusal.Alternatives, values.Get("key"))
	case !problem.Is(err, problem.Internal):
		answer.Problem, err = problem.From(err), nil
	}
	return answer, err
}

// offers prices alternatives, so that the cost stands before each one's button.
func (p *portal) offers(v *visit, alternatives []booking.Alternative, key string) ([]views.Offer, error) {
	var offers []views.Offer
	for _, alternative := range alternatives {
		if alternative.Interruptible {
			continue // The form has no way to choose that, or to say what it means.
		}
		switch quote, err := p.Bookings.Quote(v.ctx, v.Actor, alternative.Input); {
		case err == nil:
			offers = append(offers, views.Offer{Alternative: alternative, Quote: quote, Values: bookingValues(v.Frame, alternative.Input, key)})
		case !mendable(err):
			return nil, err
		}
	}
	return offers, nil
}

// bookingValues is the form that readBooking reads as in.
func bookingValues(f ui.Frame, in booking.Input, key string) url.Values {
	values := url.Values{
		"key": {key}, "team": {in.Team}, "pool": {in.Pool}, "gpus": {strconv.Itoa(in.GPUs)}, "duration": {in.Duration},
		"when": {"asap"}, "start_early": {string(in.StartEarly)}, "name": {in.Name}, "project": {in.Project},
	}
	if in.Start != nil {
		values.Set("when", "fixed")
		values.Set("start", f.Local(*in.Start))
		// The start field can hold neither seconds, nor the later of two times that the clocks show twice.
		values.Set("instant", in.Start.UTC().Format(time.RFC3339))
	}
	return values
}

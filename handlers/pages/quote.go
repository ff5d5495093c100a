package pages

import (
	"cmp"
	"errors"
	"maps"
	"net/url"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/views"
)

// quote is the part of the booking form that is fetched again as its fields change.
func (p *portal) quote(v *visit) error {
	answer, err := p.answer(v, v.URL.Query())
	if err != nil {
		return err
	}
	return v.show(views.FreshQuote(v.Frame, answer))
}

// answer says what the booking form would get. Only a fault of the portal is an error.
func (p *portal) answer(v *visit, values url.Values) (views.Answer, error) {
	in, note, err := readBooking(values, v.Actor.Zone)
	answer := views.Answer{Input: in, Note: note}
	switch repeat, repeats := readRepeat(values); {
	case err != nil:
	case in.Pool == views.AnyPool:
		err = p.answerNeed(v, values, &answer)
	case repeats:
		err = p.answerSeries(v, values, repeat, &answer)
	default:
		err = p.answerOne(v, values, &answer)
	}
	switch refusal, refused := errors.AsType[*booking.Refusal](err); {
	case refused:
		answer.Refusal, answer.Clashes = &refusal.Reason, refusal.Clashes
		answer.Offers, err = p.offers(v, values, refusal.Alternatives...)
	case err != nil && !problem.Is(err, problem.Internal):
		return views.Answer{Problem: problem.From(err)}, nil
	}
	return answer, err
}

// answerOne quotes one booking, with what would do better.
func (p *portal) answerOne(v *visit, values url.Values, answer *views.Answer) error {
	advice, err := p.Bookings.Advise(v.ctx, v.Actor, answer.Input)
	if err != nil {
		return err
	}
	offer := func(c *booking.Choice) *views.Offer {
		if c == nil {
			return nil
		}
		return &views.Offer{Choice: *c, Values: amended(v.Frame, values, c.Input)}
	}
	answer.Quote, answer.Sooner, answer.Cheaper, answer.Borrowing = &advice.Quote, offer(advice.Sooner), offer(advice.Cheaper), offer(advice.Interruptible)
	return nil
}

func (p *portal) answerNeed(v *visit, values url.Values, answer *views.Answer) error {
	memory, err := parseCount("min_memory_gb", cmp.Or(values.Get("min_memory_gb"), "0"))
	if err != nil {
		return err
	}
	offers, err := p.Bookings.Offers(v.ctx, v.Actor, answer.Input, memory)
	answer.ByNeed = true
	for _, offer := range offers {
		if offer.Refusal != nil {
			answer.Passed = append(answer.Passed, offer)
			continue
		}
		answer.Offers = append(answer.Offers, views.Offer{
			Choice: booking.Choice{Alternative: booking.Alternative{Differs: booking.OtherPool, Input: offer.Request}, Quote: offer.Quote, MemoryMiB: offer.Pool.MemoryMiB},
			Values: amended(v.Frame, values, offer.Request),
		})
	}
	return err
}

func (p *portal) answerSeries(v *visit, values url.Values, repeat booking.Repeat, answer *views.Answer) error {
	series, err := p.Bookings.PreviewSeries(v.ctx, v.Actor, answer.Input, repeat)
	if err != nil {
		return err
	}
	first := answer.Input
	first.Start = series.Bookings[0].Start
	quote, err := p.Bookings.Quote(v.ctx, v.Actor, first)
	if err != nil {
		return err
	}
	quote.Budget, quote.Approval = series.Budget, series.Approval
	answer.Quote, answer.Occurrences, answer.Clashes, answer.Rest = &quote, len(series.Bookings), series.Skipped, maps.Clone(values)
	answer.Rest.Set("skip_clashes", "on")
	return nil
}

// offers prices alternatives, so that the cost stands before each one's button.
func (p *portal) offers(v *visit, values url.Values, alternatives ...booking.Alternative) ([]views.Offer, error) {
	var offers []views.Offer
	for _, alternative := range alternatives {
		switch quote, err := p.Bookings.Quote(v.ctx, v.Actor, alternative.Input); {
		case err == nil:
			offers = append(offers, views.Offer{Choice: booking.Choice{Alternative: alternative, Quote: quote}, Values: amended(v.Frame, values, alternative.Input)})
		case !mendable(err):
			return nil, err
		}
	}
	return offers, nil
}

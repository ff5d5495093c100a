package forecast

import "math"

// Score sums up forecasts whose outcomes are known.
type Score struct {
	// Trials counts them, and Held those whose outcome lay in the range.
	Trials, Held int
	// These are sums: of the outcomes, of the absolute errors, and of those of repeating the last known month.
	outcomes, errors, repeatErrors float64
}

// Error is the absolute errors as a share of the outcomes, which a quiet month cannot blow up.
func (s Score) Error() float64 { return share(s.errors, s.outcomes) }

// RepeatError is Error for repeating the last known month.
func (s Score) RepeatError() float64 { return share(s.repeatErrors, s.outcomes) }

// Plus is the score of both sets of trials.
func (s Score) Plus(o Score) Score {
	return Score{s.Trials + o.Trials, s.Held + o.Held, s.outcomes + o.outcomes, s.errors + o.errors, s.repeatErrors + o.repeatErrors}
}

func share(part, whole float64) float64 {
	if whole == 0 {
		return min(math.Ceil(part), 1)
	}
	return part / whole
}

// BackTest forecasts from the start of each of a series' last months, with only what was
// known then, up to ahead months on. The first score is of one month ahead, and so on.
func BackTest(s Series, lastMonths, ahead int) []Score {
	scores := make([]Score, ahead)
	for origin := max(0, len(s)-lastMonths); origin < len(s); origin++ {
		past := s[:origin].points()
		for i, r := range Predict(s[:origin], min(ahead, len(s)-origin)) {
			outcome := s[origin+i]
			if math.IsNaN(outcome) {
				continue
			}
			trial := Score{Trials: 1, outcomes: outcome, errors: math.Abs(r.Mid - outcome), repeatErrors: math.Abs(past[len(past)-1].value - outcome)}
			if r.Low <= outcome && outcome <= r.High {
				trial.Held = 1
			}
			scores[i] = scores[i].Plus(trial)
		}
	}
	return scores
}

// Total adds scores.
func Total(scores []Score) (total Score) {
	for _, s := range scores {
		total = total.Plus(s)
	}
	return total
}

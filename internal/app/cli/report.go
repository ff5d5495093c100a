package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

var (
	workUnits    = []string{"tokens", "images", "requests", "predictions"}
	workOutcomes = []string{"completed", "failed", "interrupted", "stopped"}
)

type reportFlags struct {
	work    wire.Work
	per     time.Duration
	outcome string
}

// reported is what berth report has recorded.
type reported struct {
	BookingID string     `json:"booking_id"`
	Work      *wire.Work `json:"work,omitempty"`
	Outcome   string     `json:"outcome,omitempty"`
}

func reportCommand(env Env) *cobra.Command {
	var flags reportFlags
	cmd := &cobra.Command{
		Use:   "report [ID]",
		Short: "Record the work that a booking has done, and its outcome",
		Long: `Record the work that a booking has done, and its outcome. The count is all that
it has done so far, and replaces the one before. A service that is always on
gives each interval's count instead. A repeat changes nothing.` + whichHelp,
		Example: `  berth report --tokens 48000000
  berth report 42 --images 90000 --label resnet --outcome completed
  berth report --requests 5200 --latency 180ms --per 1h`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeBookings(env),
	}
	flags.add(cmd)
	return withPortal(cmd, env, flags.run)
}

func (f *reportFlags) add(cmd *cobra.Command) {
	set := cmd.Flags()
	for _, unit := range workUnits {
		set.Func(unit, "the `number` of "+unit+" done", func(text string) (err error) {
			f.work.Unit = unit
			if f.work.Count, err = strconv.ParseInt(text, 10, 64); err != nil {
				return fmt.Errorf("must be a whole number of %s, in digits", unit)
			}
			return nil
		})
	}
	set.StringVar(&f.work.Label, "label", "", "tells this workload from the team's others of its kind")
	set.Func("latency", "the `time` that one unit took, such as 180ms", func(text string) error {
		latency, err := time.ParseDuration(text)
		f.work.LatencyMS = new(float64(latency) / float64(time.Millisecond))
		return err
	})
	set.Func("per", "report the last whole interval of this `length` by UTC, such as 1h", func(text string) (err error) {
		f.per, err = period.ParseDuration(text)
		return err
	})
	for name, bound := range map[string]**time.Time{"from": &f.work.From, "to": &f.work.To} {
		set.Func(name, "the `time` "+name+" which the count is, such as 2026-03-02T10:00:00Z", func(text string) error {
			*bound = new(time.Time)
			return (*bound).UnmarshalText([]byte(text))
		})
	}
	set.Func("outcome", "the `word` for how it ended: "+strings.Join(workOutcomes, ", "), func(text string) error {
		// The portal checks this too, but only once the work is recorded.
		if f.outcome = text; !slices.Contains(workOutcomes, text) {
			return fmt.Errorf("must be one of %s", strings.Join(workOutcomes, ", "))
		}
		return nil
	})
	cmd.MarkFlagsMutuallyExclusive(workUnits...)
	cmd.MarkFlagsOneRequired(append([]string{"outcome"}, workUnits...)...)
	cmd.MarkFlagsRequiredTogether("from", "to")
	cmd.MarkFlagsMutuallyExclusive("per", "from")
}

func (f *reportFlags) run(ctx context.Context, t *terminal, args []string) error {
	if f.per > 0 {
		to := t.me.Now.Truncate(f.per)
		f.work.From, f.work.To = new(to.Add(-f.per)), &to
	}
	if f.work.Unit == "" && f.work != (wire.Work{}) {
		return exitf(exitUsage, "a label, a latency or an interval needs a count, such as --tokens 1000")
	}
	b, err := t.which(ctx, args)
	if err != nil {
		return err
	}
	done, words := reported{BookingID: b.ID, Outcome: f.outcome}, []string{}
	if f.work.Unit != "" {
		work, err := retry(ctx, func() (wire.Work, error) { return t.portal.RecordWork(ctx, b.ID, f.work) })
		if err != nil {
			return err
		}
		text := fmt.Sprintf("%d %s", work.Count, work.Unit)
		if work.From != nil {
			text += " from " + t.moment(work.From) + " to " + t.moment(work.To)
		}
		done.Work, words = &work, append(words, text)
	}
	if f.outcome != "" {
		if _, err := retry(ctx, func() (wire.Booking, error) {
			return t.portal.RecordOutcome(ctx, b.ID, wire.Result{Outcome: f.outcome})
		}); err != nil {
			return err
		}
		words = append(words, f.outcome)
	}
	return t.line(done, "Recorded for booking %s: %s.", b.ID, strings.Join(words, ", "))
}

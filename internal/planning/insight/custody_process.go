package insight

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/berth-gpu/berth/db/custodydb"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/usage"
)

// usedSpan is a span in which someone whom the question is about had a process.
type usedSpan = custodydb.SpansWithProcessesRow

func (c *Custody) addProcesses(ctx context.Context, tx pgx.Tx, scope custodyScope) error {
	kept, err := usage.KeptFrom(ctx, tx)
	if err != nil {
		return err
	}
	if c.From.Before(kept) {
		if c.PrunedBefore = &kept; !kept.Before(c.To) {
			return nil
		}
	}
	rows, err := custodydb.New(tx).SpansWithProcesses(ctx, custodydb.SpansWithProcessesParams{
		FromAt: *cmp.Or(c.PrunedBefore, &c.From), ToAt: scope.ToAt, GPUID: scope.GPUID, NodeID: scope.NodeID, TeamID: scope.TeamID,
		PersonID: scope.PersonID, UnixNames: scope.UnixNames, GPUIDs: scope.GPUIDs,
	})
	if err != nil {
		return fmt.Errorf("list the spans with processes: %w", err)
	}
	var wants []usage.Want
	var spans [][]usedSpan
	for _, row := range rows {
		if len(wants) == 0 || wants[len(wants)-1].GPUID != row.GPUID {
			wants, spans = append(wants, usage.Want{GPUID: row.GPUID, Interval: period.Interval{From: row.FromAt}}), append(spans, nil)
		}
		last := len(wants) - 1
		wants[last].To, spans[last] = row.ToAt, append(spans[last], row)
	}
	var seen []CustodyProcess
	err = usage.Each(ctx, tx, wants, func(i int, readings []usage.Reading) {
		seen = append(seen, processesIn(spans[i], readings, scope.UnixNames)...)
		slices.SortStableFunc(seen, func(a, b CustodyProcess) int {
			return cmp.Or(b.From.Compare(a.From), cmp.Compare(a.Node, b.Node), cmp.Compare(a.GPUIndex, b.GPUIndex))
		})
		seen = seen[:min(int64(len(seen)), scope.RowLimit)]
	})
	c.Processes = withinLimit(c, seen, scope)
	return err
}

// processesIn lists the processes in one GPU's spans, once for each holder. In a span that is not theirs, only the Unix names count.
func processesIn(spans []usedSpan, readings []usage.Reading, unixNames []string) (seen []CustodyProcess) {
	type holderAndPID struct{ bookingID, pid int64 }
	places := map[holderAndPID][]int{}
	for _, r := range readings {
		for len(spans) > 0 && !spans[0].ToAt.After(r.From) {
			spans = spans[1:]
		}
		for n := 0; n < len(spans) && spans[n].FromAt.Before(r.To); n++ {
			s := &spans[n]
			during := period.Interval{From: r.From, To: r.To}.Intersect(period.Interval{From: s.FromAt, To: s.ToAt})
			for _, p := range r.Processes {
				// A report may cover the end of one span and a process that began in the next.
				later := p.StartedAt != nil && !p.StartedAt.Before(during.To) && p.StartedAt.Before(r.To)
				if later || !fleet.IsUsers(p) || !s.Theirs && !slices.Contains(unixNames, p.User) {
					continue
				}
				key := holderAndPID{s.BookingID, p.PID}
				known := places[key]
				if i := slices.IndexFunc(known, func(i int) bool { return usage.SameProcess(&seen[i].Process, &p) }); i < 0 {
					p.MemoryMiB, places[key] = nil, append(known, len(seen))
					seen = append(seen, CustodyProcess{Presence{during, s.Node, s.UUID, s.Index, s.RetiredAt != nil, s.BookingID}, p})
				} else if was := &seen[known[i]]; during.To.After(was.To) {
					was.To = during.To
				}
			}
		}
	}
	return seen
}

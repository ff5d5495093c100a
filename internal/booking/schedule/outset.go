package schedule

import (
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/core/planner"
)

// Outset is how a new booking stands that waits for its promise. A row that is
// inserted with it is written once, where Save would else update it twice.
type Outset struct {
	PromisedStart, EndsAt, ExpectedStart *time.Time
	Reason                               []byte
}

// Outsets has those of the bookings that have just entered, and are queued with a promise. The caller must store them.
func (p *Plan) Outsets(ids []int64) (map[int64]Outset, error) {
	queued := slices.DeleteFunc(IDs[planner.BookingID](ids), func(id planner.BookingID) bool {
		b, _ := p.Booking(id)
		return p.entered[id].state != Queued || b.Run != nil || b.Promise == nil
	})
	if len(queued) == 0 {
		return nil, nil
	}
	waiting, expected, reasons, err := waitColumns(p.Waits(queued...))
	if err != nil {
		return nil, err
	}
	outsets := make(map[int64]Outset, len(waiting))
	for i, id := range IDs[planner.BookingID](waiting) {
		b, _ := p.Booking(id)
		row, err := (&update{stored: p.entered[id], now: &b}).row(id)
		if err != nil {
			return nil, err
		}
		p.entered[id].inserted = &row
		outsets[int64(id)] = Outset{row.PromisedStart, row.EndsAt, &expected[i], []byte(reasons[i])}
	}
	return outsets, nil
}

package planner

// Prospect is the start that Book would promise r, with the reason if that is
// not now. It is Forever if r would get no promise. It changes nothing.
func (p *Plan) Prospect(r Request) (start Time, reason *Reason) {
	start = Forever
	p.could(func() bool {
		b := p.candidate(r)
		if _, reason = p.admit(b); reason != nil {
			return false
		}
		if b.promise != nil {
			start = b.promise.start
		}
		if start > p.now {
			reason = new(p.wait(b, start, p.stockNow()).Reason)
		}
		return true
	})
	return start, reason
}

// Allowance is a limit on promised GPUs, and the least that is left of it during some interval.
type Allowance struct{ GPUs, Left int }

// Allowances says how the quota and the personal cap stand while a booking has
// its promise. Each is nil if it does not bind, and both if there is no promise.
func (p *Plan) Allowances(id BookingID) (quota, personal *Allowance) {
	b := p.bookings[id]
	if b == nil {
		return nil, nil
	}
	c, t := b.promise, b.team
	if b.run != nil && !b.isBorrowing() {
		c = b.run
	}
	if c == nil {
		return nil, nil
	}
	if t.Quota != Unlimited {
		quota = &Allowance{GPUs: t.quotaThroughout(c.start, c.end), Left: max(0, t.Quota-t.promised.peak(c.start, c.end))}
		quota.GPUs = max(quota.GPUs, quota.Left+b.GPUs)
	}
	if own := t.personal(b); own != nil {
		personal = &Allowance{GPUs: t.PersonCap, Left: max(0, t.PersonCap-own.peak(c.start, c.end))}
	}
	return quota, personal
}

// quotaThroughout is the quota with the boosts that last for all of an interval.
func (t *team) quotaThroughout(start, end Time) int {
	limit := t.Quota
	for _, boost := range t.Boosts {
		if boost.Start <= start && end <= boost.End {
			limit += boost.GPUs
		}
	}
	return limit
}

package constraint_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/planning/constraint"
	"github.com/berth-gpu/berth/internal/planning/level"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

type hours = map[constraint.Cause]float64

type site struct {
	*sitetest.Site
	t    *testing.T
	rita access.Actor
}

func newSite(t *testing.T) site {
	s := sitetest.New(t, sitetest.Basic)
	return site{s, t, s.Person("rita", "vision")}
}

// hold books GPUs of a node for the day, and leaves them idle.
func (s site) hold(n *sitetest.Node, gpus int) booking.Booking {
	return s.Book(s.rita, booking.Input{GPUs: gpus, Duration: "12h", Wish: schedule.Wish{Nodes: []string{n.Name}}})
}

func (s site) work(n *sitetest.Node, gpus int) {
	b := s.hold(n, gpus)
	for _, gpu := range b.Placement[0].GPUs {
		n.Run(gpu.Index, "rita", 90)
	}
}

func (s site) queue(bookings, gpus int, wish schedule.Wish) {
	for range bookings {
		require.Equal(s.t, schedule.Queued, s.Book(s.rita, booking.Input{GPUs: gpus, Duration: "4h", Wish: wish}).State)
	}
}

func (s site) report(q level.Query) (constraint.Report, hours) {
	r, err := s.Constraint.Report(s.t.Context(), s.Admin, q)
	require.NoError(s.t, err)
	split := hours{}
	for _, share := range r.Shares {
		if share.GPUSeconds > 0 {
			split[share.Cause] = float64(share.GPUSeconds) / 3600
		}
	}
	return r, split
}

func TestThePlantedConstraintIsNamedFirst(t *testing.T) {
	t.Parallel()
	const smallQuota = "teams: [{name: vision, quotas: [{pool: h100, gpus: 2}]}]"
	for _, c := range []struct {
		name  string
		plant func(site)
		first constraint.Cause
		split hours
	}{
		{"a quota wins no more than the free GPUs", func(s site) {
			s.Apply(smallQuota)
			s.work(s.Node("n1", 8), 2)
			s.queue(4, 2, schedule.Wish{})
		}, constraint.Quota, hours{constraint.Quota: 6, constraint.TooFewGPUs: 2}},
		{"a quota in a full pool is not the constraint", func(s site) {
			s.Apply(smallQuota)
			n := s.Node("n1", 4)
			s.work(n, 2)
			for _, gpu := range s.Book(s.Person("omar", "language"), booking.Input{GPUs: 2, Duration: "12h"}).Placement[0].GPUs {
				n.Run(gpu.Index, "omar", 90)
			}
			s.queue(3, 2, schedule.Wish{})
		}, constraint.TooFewGPUs, hours{constraint.TooFewGPUs: 6}},
		{"shape", func(s site) {
			for i := range 4 {
				s.work(s.Node(fmt.Sprint("n", i), 4), 1)
			}
			s.queue(3, 4, schedule.Wish{})
		}, constraint.Shape, hours{constraint.Shape: 12}},
		{"idle holding", func(s site) {
			n := s.Node("n1", 8)
			s.work(n, 2)
			s.hold(n, 6)
			s.queue(4, 2, schedule.Wish{})
		}, constraint.HeldIdle, hours{constraint.HeldIdle: 6, constraint.TooFewGPUs: 2}},
		{"too few GPUs, with a little idling", func(s site) {
			n := s.Node("n1", 8)
			s.work(n, 6)
			s.hold(n, 2)
			s.queue(4, 2, schedule.Wish{})
		}, constraint.TooFewGPUs, hours{constraint.TooFewGPUs: 6, constraint.HeldIdle: 2}},
		{"an old driver", func(s site) {
			newer, older := s.Node("new", 2), s.Node("old", 8)
			newer.Driver, older.Driver = &wire.Driver{State: "ok", CUDA: "12.8"}, &wire.Driver{State: "ok", CUDA: "12.2"}
			s.Pass(time.Minute)
			s.work(newer, 2)
			s.queue(3, 2, schedule.Wish{MinCUDA: "12.4"})
		}, constraint.CUDA, hours{constraint.CUDA: 6}},
		{"one failed GPU in each whole node", func(s site) {
			s.work(s.Node("sound", 4), 4)
			for i := range 3 {
				s.Node(fmt.Sprint("n", i), 4).GPUs[0].Health = "failed"
			}
			s.Pass(time.Minute)
			s.queue(3, 4, schedule.Wish{})
		}, constraint.Failed, hours{constraint.Failed: 12}},
		{"a silent node", func(s site) {
			s.work(s.Node("sound", 2), 2)
			s.Node("dead", 8).Down = true
			s.Pass(5 * time.Minute)
			s.queue(3, 2, schedule.Wish{})
		}, constraint.Failed, hours{constraint.Failed: 6}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			c.plant(s)
			s.Pass(time.Hour)
			r, split := s.report(level.Query{})
			assert.Equal(t, c.split, split)
			require.NotEmpty(t, r.Remedies())
			assert.Equal(t, c.first, r.Remedies()[0].Cause)
		})
	}
}

func TestAWaitChangesItsCauseAndEndsAtItsStartHoweverLateTheSweep(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Apply("teams: [{name: vision, quotas: [{pool: h100, gpus: 2}]}]")
	n := s.Node("n1", 4)
	for _, gpu := range s.Book(s.rita, booking.Input{GPUs: 2, Duration: "3h"}).Placement[0].GPUs {
		n.Run(gpu.Index, "rita", 90)
	}
	s.queue(1, 2, schedule.Wish{})
	s.PassTo("09:00")
	s.Book(s.Person("omar", "language"), booking.Input{GPUs: 2, Duration: "8h"})
	s.PassTo("11:30")

	r, split := s.report(level.Query{})
	assert.Equal(t, hours{constraint.Quota: 2, constraint.HeldIdle: 4}, split)
	assert.Empty(t, r.Remedies(), "one booking is too little history")
	require.Len(t, r.Longest, 1)
	assert.Equal(t, constraint.HeldIdle, r.Longest[0].Cause)

	_, split = s.report(level.Query{Range: "1h", Pool: "h100"})
	assert.Equal(t, hours{constraint.HeldIdle: 1}, split)
}

func TestStarvedTimeIsToldApartByInputAndIsNotIdleHolding(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	hosts := map[*sitetest.Node]*wire.Host{
		s.Node("disk", 1):  {IOWaitPercent: new(40.0), DiskReadBPS: new(5e8), NetReceiveBPS: new(1e3)},
		s.Node("nfs", 2):   {IOWaitPercent: new(40.0), DiskReadBPS: new(0.0), NetReceiveBPS: new(5e7)},
		s.Node("cpu", 3):   {CPUPercent: new(99.0)},
		s.Node("quiet", 4): {CPUPercent: new(3.0)},
	}
	for n := range hosts {
		s.hold(n, len(n.GPUs))
		for gpu := range n.GPUs {
			n.Run(gpu, "rita", 0)
		}
	}
	s.queue(6, 2, schedule.Wish{})
	s.Clock.Advance(time.Hour)
	for n, host := range hosts {
		report := n.Covering(*s.At("08:00"), *s.At("09:00"))
		report.Host = host
		_, err := n.Send(report)
		require.NoError(t, err)
	}
	s.Sweep()

	r, split := s.report(level.Query{})
	assert.Equal(t, []constraint.StarvedTime{
		{Input: "storage", GPUSeconds: 3600, Bookings: 1}, {Input: "network", GPUSeconds: 2 * 3600, Bookings: 1}, {Input: "cpu", GPUSeconds: 3 * 3600, Bookings: 1},
	}, r.Starved)
	assert.Equal(t, hours{constraint.HeldIdle: 4, constraint.Starved: 6, constraint.TooFewGPUs: 2}, split)
}

func TestImportedWaitsHaveNoKnownCauseAndRankNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, err := s.Importer.Import(t.Context(), s.Admin, importer.Input{Kind: importer.Usage, File: strings.NewReader(`team,pool,gpus,submit,start,end
vision,h100,4,2026-02-20 08:00,2026-02-20 10:00,2026-02-20 12:00
vision,h100,4,,2026-02-21 10:00,2026-02-21 12:00
`)})
	require.NoError(t, err)

	r, split := s.report(level.Query{})
	assert.Empty(t, split)
	assert.Empty(t, r.Remedies())
	assert.EqualValues(t, 8*3600, r.Unknown)
	assert.Equal(t, 1, r.UnknownJobs)
}

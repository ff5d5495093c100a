package booking_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func wishing(gpus int, wish schedule.Wish) booking.Input {
	return booking.Input{GPUs: gpus, Duration: "1h", Wish: wish}
}

// stock lists the installed GPUs as "pool uuid state".
func (s site) stock() (lines []string) {
	s.t.Helper()
	gpus, err := s.Spans.Now(s.t.Context(), s.Admin, span.Where{})
	require.NoError(s.t, err)
	for _, gpu := range gpus {
		lines = append(lines, fmt.Sprint(gpu.Pool, " ", gpu.UUID, " ", gpu.State))
	}
	return lines
}

func TestAWishDecidesWhereABookingRuns(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.node.Driver, s.Node("n2", 2).Driver = &wire.Driver{CUDA: "12.9"}, &wire.Driver{CUDA: "12.10"}
	s.Apply("nodes: [{name: n2, labels: {fabric: ib}}]")
	s.Book(s.omar, booking.Input{GPUs: 1, Duration: "9h"})
	s.Pass(time.Minute)

	for _, c := range []struct {
		wish schedule.Wish
		want []string
	}{
		{schedule.Wish{}, []string{"GPU-n1-1"}},
		{schedule.Wish{Nodes: []string{"N2"}}, []string{"GPU-n2-0"}},
		{schedule.Wish{GPUUUIDs: []string{"gpu-n2-1"}}, []string{"GPU-n2-1"}},
		{schedule.Wish{Labels: planner.Labels{"fabric": "ib"}}, []string{"GPU-n2-0"}},
		{schedule.Wish{MinCUDA: "12.10"}, []string{"GPU-n2-0"}},
		{schedule.Wish{WholeNodes: true}, []string{"GPU-n2-0", "GPU-n2-1"}},
	} {
		b := s.Book(s.rita, wishing(len(c.want), c.wish))
		assert.Equal(t, c.want, sitetest.UUIDs(b), "%+v", c.wish)
		s.Release(b)
	}
	for _, wish := range []schedule.Wish{{MinCUDA: "13"}, {Labels: planner.Labels{"fabric": "eth"}}, {WholeNodes: true}} {
		_, err := s.Try(s.rita, wishing(1, wish))
		requireRefusal(t, err, problem.Shape)
	}
}

func TestABadWishNamesItsField(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.NodeOf("small", 2, "NVIDIA L40S", 46068)
	for field, wishes := range map[string][]schedule.Wish{
		"nodes": {{Nodes: []string{"n9"}}, {Nodes: []string{""}}},
		"gpu_uuids": {
			{GPUUUIDs: []string{"GPU-n1-0"}}, {GPUUUIDs: []string{"GPU-n1-0", "gpu-n1-0"}},
			{GPUUUIDs: []string{"GPU-n1-0", "GPU-small-0"}}, {GPUUUIDs: []string{"GPU-n1-0", "\x00"}},
		},
		"whole_nodes": {{WholeNodes: true, GPUUUIDs: []string{"GPU-n1-0", "GPU-n1-1"}}},
		"min_cuda":    {{MinCUDA: "newest"}},
		"labels":      {{Labels: planner.Labels{"a b": "c"}}, {Labels: planner.Labels{"a": "\x00"}}},
	} {
		for _, wish := range wishes {
			_, err := s.Try(s.rita, wishing(2, wish))
			assertBadField(t, err, field)
		}
	}
}

func TestABookingOfNamedGPUsCannotChangeTheirNumber(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	in := onDay(5, 2, "1h")
	in.GPUUUIDs = []string{"GPU-n1-1", "GPU-n1-3"}
	b := s.Book(s.rita, in)

	for _, gpus := range []int{1, 3} {
		_, err := s.edit(s.rita, b, booking.EditInput{GPUs: &gpus})
		assertBadField(t, err, "gpus")
	}
	assert.Equal(t, in.GPUUUIDs, sitetest.UUIDs(s.Reload(b)))
}

func TestGPUsThatNVLinkJoinsAreGivenTogether(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	for i, group := range []int{1, 2, 1, 2} {
		s.node.GPUs[i].NVLinkGroup = group
	}
	s.Pass(time.Minute)

	assert.Equal(t, []string{"GPU-n1-0", "GPU-n1-2"}, sitetest.UUIDs(s.Book(s.rita, soon(2, "1h"))))
}

func TestACardInMIGModeIsOfferedOnlyAsItsSlices(t *testing.T) {
	t.Parallel()
	// Agents may number slices as their card, or after all cards.
	for _, indexes := range [][]int{{1, 1}, {2, 3}} {
		s := newSite(t, 2)
		cards := s.node.GPUs
		promised := s.Book(s.rita, booking.Input{GPUs: 2, Duration: "1h", Start: s.At("12:00")})
		for i, index := range indexes {
			slice := cards[1]
			slice.UUID, slice.Index, slice.MIGProfile, slice.ParentUUID = fmt.Sprint("MIG-", i), index, "3g.40gb", cards[1].UUID
			s.node.GPUs = append(s.node.GPUs, slice)
		}

		s.Pass(time.Minute)

		const pool = "h100-80gb-hbm3-mig-3g.40gb"
		assert.Equal(t, []string{"h100 GPU-n1-0 free", pool + " MIG-0 free", pool + " MIG-1 free"}, s.stock())
		assert.Nil(t, s.Reload(promised).PromisedStart)
		onSlice := s.Book(s.rita, booking.Input{Pool: pool, GPUs: 1, Duration: "1h"})
		assert.Equal(t, []string{"MIG-0"}, sitetest.UUIDs(onSlice))

		s.node.GPUs = cards
		s.Pass(time.Minute)

		assert.Equal(t, []string{"h100 GPU-n1-0 free", "h100 GPU-n1-1 free"}, s.stock())
		assert.Equal(t, schedule.Queued, s.Reload(onSlice).State)
		s.assertIs(promised, schedule.Scheduled, "12:00", "13:00")
	}
}

func TestAPoolCanBeSplitByLabelButNotUnderABooking(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Node("n2", 1)
	b := s.Book(s.rita, wishing(1, schedule.Wish{Nodes: []string{"n2"}}))
	const split = `{nodes: [{name: n2, labels: {site: lab}}, {name: n3, labels: {site: lab}}],
		pools: [{name: lab, match: {model: "*H100*", labels: {site: lab}}}]}`
	_, err := s.OrgFile.Apply(t.Context(), s.Admin, []byte(split), false)
	require.ErrorContains(t, err, fmt.Sprint("ooking ", b.ID))
	s.Release(b)

	s.Apply(split)

	s.Node("n3", 1)
	assert.Equal(t, []string{"h100 GPU-n1-0 free", "lab GPU-n2-0 free", "lab GPU-n3-0 free"}, s.stock())
	s.Apply("nodes: [{name: n2, labels: {}}]")
	assert.Equal(t, "h100 GPU-n2-0 free", s.stock()[1])
}

func TestANeedIsQuotedInEveryPoolThatWouldDoByStartAndPrice(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.Apply(`pools:
  - {name: a100, match: {model: "*A100*"}, rates: [{from: 2020-01-01, per_gpu_hour: "0.50"}]}
  - {name: l40s, match: {model: "*L40S*"}, rates: [{from: 2020-01-01, per_gpu_hour: "1.00"}]}
  - {name: kept, match: {model: "*B200*"}, teams: [language]}`)
	s.NodeOf("a", 2, "NVIDIA A100-SXM4-40GB", 40960)
	s.NodeOf("l", 2, "NVIDIA L40S", 46068)
	s.NodeOf("b", 2, "NVIDIA B200", 183359)
	s.NodeOf("few", 1, "NVIDIA H200", 143771)
	s.NodeOf("small", 2, "NVIDIA L4", 23034)
	s.Book(s.omar, booking.Input{Pool: "a100", GPUs: 2, Duration: "1h"})
	need := booking.Input{Team: "vision", GPUs: 2, Duration: "1h"}

	offers, err := s.Bookings.Offers(t.Context(), s.rita, need, 40)

	require.NoError(t, err)
	var got []string
	for _, o := range offers {
		got = append(got, fmt.Sprint(o.Pool.Name, " ", clock(o.Quote.Start), " refused: ", o.Refusal != nil))
		if o.Refusal == nil {
			assert.Equal(t, o.Quote.Start.UTC(), s.Book(s.rita, o.Request).Start.UTC())
		}
	}
	assert.Equal(t, []string{"l40s 08:00 refused: false", "h100 08:00 refused: false", "a100 09:00 refused: false", "h200  refused: true"}, got)
	_, err = s.Bookings.Offers(t.Context(), s.omar, need, 40)
	sitetest.RequireProblem(t, err, problem.Forbidden)
	offers, err = s.Bookings.Offers(t.Context(), s.rita, need, 1000)
	require.NoError(t, err)
	assert.Empty(t, offers)
}

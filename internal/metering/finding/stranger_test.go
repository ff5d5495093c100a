package finding_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func TestUnbookedUseOfEightGPUsIsToldOnceChargedAndClosesByItself(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	for gpu := range 8 {
		s.node.Start(gpu, "rita")
	}
	s.PassTo("08:30")
	s.PassTo("09:00")
	require.Len(t, s.open(s.Admin), 8)
	assert.Equal(t, "rita", s.open(s.rita)[0].Who)
	assert.Empty(t, s.open(s.omar)[0].Who)

	for gpu := range 8 {
		s.node.Stop(gpu)
	}
	s.PassTo("09:30")

	assert.Empty(t, s.open(s.Admin))
	assert.Equal(t, []string{"unbooked"}, s.Told(s.rita))
	assert.Empty(t, s.Told(s.ada))
	assert.Equal(t, paid{"vision rita": 8 * hour}, s.Paid())
}

func TestBookingTheGPUThatYouAlreadyUseGetsThatGPUAndClosesTheFinding(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.Node("n2", 4).Start(2, "rita")
	s.PassTo("08:30")
	s.only(finding.Unbooked)

	b := s.Book(s.rita, soon(1, "2h"))
	s.PassTo("09:00")

	assert.Equal(t, []string{"GPU-n2-2"}, sitetest.UUIDs(b))
	assert.Empty(t, s.open(s.Admin))
	assert.Equal(t, paid{"vision rita": hour / 2, "vision rita #1": hour / 2}, s.Paid())
}

func TestANewBookingKeepsClearOfSomeoneElsesProcess(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.node.Start(0, "omar")
	s.Pass(time.Minute)

	assert.Equal(t, []string{"GPU-n1-1"}, sitetest.UUIDs(s.Book(s.rita, soon(1, "2h"))))
}

func TestOneClickBooksAllOfYourOwnUseOfANodeAndNobodyElses(t *testing.T) {
	t.Parallel()
	s := newSite(t, 4)
	s.node.Start(1, "rita")
	s.node.Start(3, "rita")
	s.Pass(time.Minute)
	id := s.open(s.rita)[0].ID

	_, err := s.Findings.Book(t.Context(), s.omar, id, finding.BookInput{})
	sitetest.RequireProblem(t, err, problem.Forbidden)
	b, err := s.Findings.Book(t.Context(), s.rita, id, finding.BookInput{})

	require.NoError(t, err)
	assert.Equal(t, []string{"GPU-n1-1", "GPU-n1-3"}, sitetest.UUIDs(b))
	assert.Equal(t, s.At("12:01"), b.End)
	_, err = s.Findings.Book(t.Context(), s.rita, id, finding.BookInput{})
	sitetest.RequireProblem(t, err, problem.Conflict)
	s.Pass(time.Minute)
	assert.Empty(t, s.open(s.Admin))
}

func TestBookingAContainerWithoutAnOwnerMakesItYours(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.node.Start(0, "root")
	s.PassTo("08:30")
	assert.Equal(t, []string{"unbooked"}, s.Told(s.ada))

	_, err := s.Findings.Book(t.Context(), s.omar, s.only(finding.Unbooked).ID, finding.BookInput{Duration: "1h"})
	require.NoError(t, err)
	s.PassTo("09:00")

	assert.Equal(t, "busy/", s.is())
	assert.Equal(t, paid{"unattributed": hour / 2, "language omar #1": hour / 2}, s.Paid())
}

func TestAContainerFromBeforeTheRunIsAnIntruderUntilTheHolderClaimsIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.node.Start(0, "root")
	s.PassTo("08:30")
	b := s.Book(s.rita, soon(1, "2h"))
	s.PassTo("09:00")
	assert.Equal(t, paid{"unattributed": hour}, s.Paid())
	id := s.only(finding.Intruder).ID

	sitetest.RequireProblem(t, s.Findings.Claim(t.Context(), s.omar, id), problem.Forbidden)
	require.NoError(t, s.Findings.Claim(t.Context(), s.rita, id))
	s.Sweep()

	assert.Empty(t, s.open(s.Admin))
	assert.Equal(t, paid{"unattributed": hour / 2, "vision rita #1": hour / 2}, s.Paid())
	assert.Equal(t, s.At("10:30"), s.Reload(b).End, "nothing is made up")
}

func TestRootsContainerIsItsLaunchersOrElseItsLabelsOrElseThatOfTheRunItBeganIn(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		launcher, label string
		before          bool
		want            string
	}{
		"launched by a stranger":     {launcher: "omar", want: "language omar"},
		"labelled, and begun before": {label: "1", before: true, want: "vision rita #1"},
		"begun in the run":           {want: "vision rita #1"},
		"begun before the run":       {before: true, want: "unattributed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 1)
			s.Book(s.rita, soon(1, "2h"))
			p := s.node.Start(0, "root")
			if p.Booking = c.label; c.launcher != "" {
				p.User, p.Method = c.launcher, wire.ByLoginUID
			}
			if c.before {
				p.StartedAt = s.At("07:00")
			}

			s.PassTo("09:00")

			assert.Equal(t, paid{c.want: hour}, s.Paid())
		})
	}
}

func TestAStrangerBesideTheHolderIsAFindingAndMovesNoMoney(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Book(s.rita, soon(1, "2h"))
	s.node.Start(0, "rita")
	s.node.Start(0, "omar")
	s.PassTo("08:30")
	assert.Equal(t, "omar", s.only(finding.Intruder).Who)
	s.PassTo("09:00")

	s.node.GPUs[0].Processes = s.node.GPUs[0].Processes[:1]
	s.PassTo("09:30")

	assert.Empty(t, s.open(s.Admin))
	assert.Equal(t, []string{"intruder"}, s.Told(s.rita))
	assert.Equal(t, []string{"intruder"}, s.Told(s.omar))
	assert.Equal(t, paid{"vision rita #1": 1.5 * hour}, s.Paid())
}

func TestANamedColleagueIsNoFindingAndOneCharge(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Book(s.rita, booking.Input{GPUs: 1, Duration: "2h", Colleagues: []string{"Omar@example.org"}})
	s.node.Start(0, "omar")

	s.PassTo("09:00")

	assert.Zero(t, s.Count("findings"))
	assert.Equal(t, paid{"vision rita #1": hour}, s.Paid())
	assert.Equal(t, []string{"rita", "omar"}, s.node.Report().Holders[0].Holder.UnixUsers)
}

func TestNamingAColleagueAfterwardsCorrectsThePast(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	b := s.Book(s.rita, soon(1, "2h"))
	s.node.Start(0, "omar")
	s.PassTo("09:00")
	assert.Equal(t, paid{"language omar": hour}, s.Paid())

	_, err := s.Bookings.Edit(t.Context(), s.rita, b.ID, booking.EditInput{Colleagues: &[]string{"nobody"}})
	assert.Equal(t, "colleagues", sitetest.RequireProblem(t, err, problem.Invalid).Field)
	_, err = s.Bookings.Edit(t.Context(), s.omar, b.ID, booking.EditInput{Colleagues: &[]string{"omar"}})
	sitetest.RequireProblem(t, err, problem.Forbidden)
	_, err = s.Bookings.Edit(t.Context(), s.rita, b.ID, booking.EditInput{Colleagues: &[]string{"omar"}})
	require.NoError(t, err)
	s.Sweep()

	assert.Empty(t, s.open(s.Admin))
	assert.Equal(t, paid{"vision rita #1": hour}, s.Paid())
}

func TestAPIDThatTheHostCannotFindIsInUseAndNobodyIsBlamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.node.Enforcing = true
	s.Book(s.rita, soon(1, "1h"))
	s.Book(s.omar, soon(1, "2h"))
	s.node.GPUs[0].Processes = []wire.Process{{PID: 77, MemoryMiB: new(int64(32 << 10))}}
	s.PassTo("08:20")
	s.PassTo("09:00")

	s.PassTo("10:00")

	assert.Equal(t, "occupied/intruder", s.is())
	assert.Empty(t, s.only(finding.Intruder).Who)
	assert.Empty(t, s.Told(s.rita))
	assert.Empty(t, s.node.Report().Orders)
	assert.Equal(t, paid{"vision rita #1": hour, "unattributed": hour}, s.Paid())
}

func TestOnlyTheDesktopOnAGPUIsFreeAndNoFinding(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	for _, exe := range []string{"/usr/lib/xorg/Xorg", "/usr/bin/gnome-shell", "/usr/bin/kwin_wayland"} {
		s.node.Start(0, "rita").Exe = exe
	}

	s.PassTo("09:00")

	assert.Equal(t, "free/no_demand", s.is())
	assert.Zero(t, s.Count("findings")+s.Count("charges"))
}

func TestAWalkUpPoolIsSplitAmongThoseOnTheGPUAndIsNeverAFinding(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1, "pools: [{name: h100, walk_up: true}]")
	s.node.Start(0, "rita")
	s.PassTo("09:00")
	for _, user := range []string{"omar", "omar", "u1003"} {
		s.node.Start(0, user)
	}
	s.PassTo("10:00")

	assert.Equal(t, "unbooked/walk_up", s.is())
	assert.Equal(t, paid{"vision rita": hour + hour/3, "language omar": hour / 3, "unattributed u1003": hour / 3}, s.Paid())
	assert.Zero(t, s.Count("findings"))
	_, err := s.Try(s.rita, soon(1, "1h"))
	sitetest.RequireProblem(t, err, problem.Forbidden)
}

func TestAFailedGPUOfEightIsToldToAdminsOnceAndClosesWhenItIsBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, 8)
	all := s.node.GPUs
	s.node.GPUs = slices.Delete(slices.Clone(all), 5, 6)
	s.PassTo("08:30")
	s.PassTo("09:00")
	assert.Equal(t, "GPU-n1-5", s.only(finding.FailingGPU).GPUUUID)
	assert.Equal(t, 1, s.Count("spans WHERE state = 'failed'"))

	s.node.GPUs = all
	s.Pass(time.Minute)

	assert.Empty(t, s.open(s.Admin))
	assert.Equal(t, []string{"failing_gpu"}, s.Told(s.ada))
}

func TestAGapInTheReportsDoesNotTellAFindingTwice(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.node.Start(0, "rita")
	for i := range 5 {
		s.node.Down = i == 1 || i == 2
		s.Pass(5 * time.Minute)
	}

	assert.Equal(t, []string{"unbooked"}, s.Told(s.rita))
}

func TestUseStaysUnbookedUntilItsBookingIsApproved(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.Apply("approval_rules: [{name: all}]")
	s.node.Start(0, "rita")
	s.PassTo("08:30")
	b, err := s.Findings.Book(t.Context(), s.rita, s.only(finding.Unbooked).ID, finding.BookInput{Duration: "1h"})
	require.NoError(t, err)
	s.PassTo("09:00")
	s.only(finding.Unbooked)

	_, err = s.Bookings.Decide(t.Context(), s.Admin, b.Approval.ID, approval.Decision{Approve: true})
	require.NoError(t, err)
	s.PassTo("09:30")
	assert.Equal(t, paid{"vision rita": hour, "vision rita #1": hour / 2}, s.Paid())
}

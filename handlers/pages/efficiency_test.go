package pages_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/site/policy"
)

func TestTheEfficiencyPageShowsHoursToAllAndMoneyToTheTeam(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Book(p.Person("yuki", "vision"), booking.Input{GPUs: 2, Duration: "8h", Name: markup})
	p.PassTo("10:00")
	const vision = "/efficiency?team=vision&from=2026-03-02&to=2026-03-02"

	own, omar := p.as("rita").get(vision), p.as("omar")
	assert.Contains(t, own.Text, "Booked 100% 4.00 €8.00")
	assert.Contains(t, own.Text, markup+" Idle Never started vision 2 × h100 2 h 4.00 €8.00")
	assert.NotContains(t, own.HTML, "<img src=x")
	for _, path := range []string{vision, "/efficiency?range=24h"} {
		assert.Contains(t, omar.get(path).Text, "Idle 4.00 GPU-hours")
		assert.NotContains(t, omar.get(path).Text, "€")
	}
	assert.Contains(t, omar.get("/efficiency?team=language").Text, "No GPU time fits these filters")
	for _, query := range []string{"from=soon", "range=x", "pool=tpu", "from=2026-03-02&to=2026-02-01"} {
		assert.Equal(t, http.StatusUnprocessableEntity, omar.get("/efficiency?"+query).Status, query)
	}
}

func TestAnAdminPreviewsAnIdlePolicyAndThenTurnsItOn(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	p.Book(p.Person("yuki", "vision"), booking.Input{GPUs: 4, Duration: "8h", Name: "forgotten"})
	p.Book(p.Person("priya", "language"), booking.Input{GPUs: 1, Duration: "1h"})
	p.PassTo("10:00")
	ada, leo := p.as("ada"), p.as("leo")

	assert.Empty(t, ada.get("/admin/idle").hidden("/admin/idle")[0], "nothing can be turned on before a preview")
	assert.Contains(t, ada.get("/admin/idle").HTML, `value="warn" checked`)
	assert.Contains(t, ada.get("/admin/idle?action=warn&after=soon").errorOf("after"), "Idle for")
	preview := ada.get("/admin/idle?action=reclaim&pool=h100&after=2h&grace=30m&keeps=1")
	assert.Contains(t, preview.Text, "Warnings 1 Reclaims 1 GPU-hours won 4.00", "a no-show is warned at 08:30, and reclaimed at 09:00")
	previewed := preview.hidden("/admin/idle")[1]
	assert.Equal(t, http.StatusForbidden, leo.get("/admin/idle").Status)
	assert.Equal(t, http.StatusForbidden, leo.post("/admin/idle", previewed).Status)
	assert.Zero(t, p.Count("idle_policies"))
	assert.Contains(t, ada.post("/admin/idle", previewed).Text, "h100 Any Reclaim Warns after 2 h idle")

	p.Apply(`idle_policies: [{action: observe, after: 3h}]`)
	opened := ada.get("/admin/idle")
	assert.Contains(t, opened.HTML, `value="observe" checked`)
	assert.Equal(t, "3h", opened.value("after"))
}

func TestUnattributedUseIsShownAndMappedInBulk(t *testing.T) {
	t.Parallel()
	p, node := newPortal(t)
	node.Run(0, "u1", 50)
	node.Run(1, "u2", 50)
	p.PassTo("09:00")
	node.Stop(0)
	node.Stop(1)
	p.PassTo("10:00")
	ada := p.as("ada")

	charges := ada.get("/chargeback")
	assert.Contains(t, charges.Text, "Unattributed €4.00 2.00 GPU-hours")
	assert.NotContains(t, charges.HTML, "/unattributed")

	assert.Contains(t, ada.get("/admin").Text, "Unmapped Unix users 2 2.00 GPU-hours")
	mapping := form("email:u1", "new@example.org", "team:u1", "vision", "email:u2", "nonsense")
	assert.Equal(t, http.StatusForbidden, p.as("leo").post("/admin/unix-users", mapping).Status)
	refused := ada.post("/admin/unix-users", mapping)
	assert.Contains(t, refused.Text, "Nobody was mapped, because of u2. Email must be an email address")
	assert.Contains(t, refused.HTML, "new@example.org")
	assert.Contains(t, ada.post("/admin/unix-users", with(mapping, "email:u2", "yuki@example.org")).Text, "All clear")
}

func TestALeadGivesAndTakesAMembersUnixNames(t *testing.T) {
	t.Parallel()
	p, _ := newPortal(t)
	yuki, leo, rita := p.Person("yuki", "vision"), p.as("leo"), p.as("rita")
	add := form("principal_id", fmt.Sprint(yuki.ID), "unix_user", "ytanaka")

	assert.NotContains(t, rita.get("/teams/vision").Text, "Add a Unix name")
	assert.Equal(t, http.StatusForbidden, rita.post("/teams/vision/unix-names", add).Status)
	assert.NotEmpty(t, leo.post("/teams/vision/unix-names", form("principal_id", fmt.Sprint(yuki.ID), "unix_user", "")).errorOf("unix_user"))
	remove := leo.post("/teams/vision/unix-names", add).find(`action="([^"]*unix_user=ytanaka)"`)
	assert.Equal(t, http.StatusForbidden, rita.post(remove, nil).Status)
	assert.Equal(t, 1, p.Count("unix_users WHERE name = 'ytanaka'"))
	assert.NotContains(t, leo.post(remove, nil).Text, "ytanaka")
}

func TestAdminsSeeAClockThatIsOffAndLiftABan(t *testing.T) {
	t.Parallel()
	p, node := newPortal(t)
	yuki, now := p.Person("yuki", "vision"), p.Clock.Now()
	require.NoError(t, p.Fleet.NoteClock(t.Context(), node.Actor, now.Add(-5*time.Minute)))
	require.NoError(t, p.DB.Do(t.Context(), p.Admin, "test.ban", func(tx *change.Tx) error {
		_, err := policy.Impose(t.Context(), tx, yuki.ID, now, now.Add(time.Hour))
		return err
	}))
	ada := p.as("ada")

	admin := ada.get("/admin")
	assert.Contains(t, admin.Text, "Its clock is 5 min behind")
	lift := admin.find(`action="(/admin/bans/[^"]*)"`)
	assert.Equal(t, http.StatusForbidden, p.as("leo").post(lift, nil).Status)
	lifted := ada.post(lift, nil).Text
	assert.Contains(t, lifted, "The ban is lifted.")
	assert.NotContains(t, lifted, "Borrow bans")
}

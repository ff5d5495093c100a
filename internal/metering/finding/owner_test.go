package finding_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/internal/site/org"
)

func TestMappingUnixNamesInBulkMovesTheirPastByCorrectingEntries(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	// The second is a directory's user, whose uid no local file names.
	for gpu, user := range []string{"u1003", `CORP\lena`, `CORP\lena`} {
		s.node.Start(gpu, user)
	}
	s.PassTo("09:00")
	unmapped, err := s.Findings.Unmapped(t.Context(), s.Admin)
	require.NoError(t, err)
	assert.Equal(t, []finding.UnmappedUser{
		{UnixUser: `CORP\lena`, GPUSeconds: 2 * hour, LastSeen: *s.At("09:00")}, {UnixUser: "u1003", GPUSeconds: hour, LastSeen: *s.At("09:00")},
	}, unmapped)
	before := s.Paid()

	require.NoError(t, s.Org.MapUnixUsers(t.Context(), s.Admin, []org.Mapping{
		{UnixUser: "u1003", Email: "rita@example.org"}, {UnixUser: `CORP\lena`, Email: "lena@example.org", Team: "language"},
	}))
	s.Reattribute()

	assert.Equal(t, paid{"vision rita": hour, "language lena@example.org": 2 * hour}, s.Paid())
	assert.Equal(t, 2, s.Count("charges WHERE gpu_seconds < 0"))
	unmapped, err = s.Findings.Unmapped(t.Context(), s.Admin)
	require.NoError(t, err)
	assert.Empty(t, unmapped)
	assert.Equal(t, "rita", s.open(s.rita)[0].Who, "the open finding is hers now")
	assert.False(t, s.open(s.omar)[0].MayBook)

	require.NoError(t, s.Org.UnmapUnixUser(t.Context(), s.Admin, "u1003"))
	require.NoError(t, s.Org.UnmapUnixUser(t.Context(), s.Admin, `CORP\lena`))
	s.Reattribute()
	assert.Equal(t, before, s.Paid())
}

func TestAnExpectedPersonArrivesByEmailUnlessItIsUnverified(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	require.NoError(t, s.Org.MapUnixUsers(t.Context(), s.Admin, []org.Mapping{{UnixUser: "lk", Email: "lena@example.org"}}))
	owners, err := org.Owners(t.Context(), s.DB, []string{"lk"})
	require.NoError(t, err)
	signIn := func(subject string, unverified bool) (id int64) {
		require.NoError(t, s.DB.Do(t.Context(), access.AsSystem(), "test.person", func(tx *change.Tx) (err error) {
			id, err = org.PutPerson(t.Context(), tx, org.Identity{Issuer: "https://login.example.org", Subject: subject, Email: "Lena@example.org", EmailUnverified: unverified})
			return err
		}))
		return id
	}

	assert.NotEqual(t, owners["lk"].ID, signIn("a", true))
	assert.Equal(t, owners["lk"].ID, signIn("b", false))
	assert.NotEqual(t, owners["lk"].ID, signIn("c", false))
}

func TestAnUnverifiedEmailDoesNotGetWhatIsMeantForItsRealOwner(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	var unverified int64
	require.NoError(t, s.DB.Do(t.Context(), access.AsSystem(), "test.person", func(tx *change.Tx) (err error) {
		unverified, err = org.PutPerson(t.Context(), tx, org.Identity{Issuer: "https://login.example.org", Subject: "a", Email: "lena@example.org", EmailUnverified: true})
		return err
	}))

	require.NoError(t, s.Org.MapUnixUsers(t.Context(), s.Admin, []org.Mapping{{UnixUser: "lk", Email: "lena@example.org"}}))

	owners, err := org.Owners(t.Context(), s.DB, []string{"lk"})
	require.NoError(t, err)
	assert.NotEqual(t, unverified, owners["lk"].ID)
}

func TestNobodyCanDeclareAUnixNameTheirs(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	leo := s.Person("leo", "vision-leads")
	try := func(actor access.Actor, name, person string) error {
		return s.Org.MapUnixUsers(t.Context(), actor, []org.Mapping{{UnixUser: name, Email: person + "@example.org"}})
	}

	for _, err := range []error{try(s.rita, "x", "rita"), try(s.rita, "x", "leo"), try(leo, "x", "leo"), try(leo, "x", "omar"), try(leo, "x", "new")} {
		sitetest.RequireProblem(t, err, problem.Forbidden)
	}
	sitetest.RequireProblem(t, s.Org.UnmapUnixUser(t.Context(), leo, "omar"), problem.Forbidden)
	sitetest.RequireProblem(t, try(leo, "omar", "rita"), problem.Conflict)
	err := s.Org.MapUnixUsers(t.Context(), s.Admin, []org.Mapping{{UnixUser: "x", Email: "omar@example.org"}, {UnixUser: "root", Email: "rita@example.org"}})
	assert.Equal(t, "mappings[1].unix_user", sitetest.RequireProblem(t, err, problem.Invalid).Field)
	assert.NoError(t, try(leo, "x", "rita"), "none of the others has taken it")
}

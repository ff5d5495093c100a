package importer_test

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/admin/importer"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/tabular"
	"github.com/berth-gpu/berth/internal/metering/chargeback"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

const (
	usageHeader = "team,pool,gpus,start,end,id\n"
	twoHours    = "vision,h100,1,2026-02-10 10:00,2026-02-10 12:00,"
	oslo        = "settings: {timezone: Europe/Oslo}"
)

type site struct {
	*sitetest.Site
	t *testing.T
}

func newSite(t *testing.T, orgFiles ...string) site {
	t.Helper()
	return site{sitetest.New(t, append([]string{sitetest.Basic}, orgFiles...)...), t}
}

func (s site) try(file string, in importer.Input) (importer.Summary, error) {
	if in.File = strings.NewReader(file); in.Kind == "" {
		in.Kind = importer.Usage
	}
	return s.Importer.Import(s.t.Context(), s.Admin, in)
}

func (s site) take(file string, in importer.Input) importer.Summary {
	s.t.Helper()
	summary, err := s.try(file, in)
	require.NoError(s.t, err)
	return summary
}

func (s site) owed(month string) string {
	s.t.Helper()
	report, err := s.Chargeback.Report(s.t.Context(), s.Admin, chargeback.Query{From: month})
	require.NoError(s.t, err)
	return fmt.Sprintf("%s h for %s", report.GPUHours(), report.Currency.Plain(report.Amount))
}

func TestTimeIsSplitAtTheOrganisationsMidnightsAndBilledAtOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, oslo)

	summary := s.take(usageHeader+"VISION,H100,2,2026-01-31 22:00,2026-02-02 00:00\n"+
		"vision,h100,1,2025-10-26,2025-10-27\nvision,h100,0,2025-10-26,2025-10-27\n", importer.Input{})

	assert.Equal(t, importer.Summary{
		Rows: 3, New: 2, Skipped: 1, GPUSeconds: 77 * 3600, NewTeams: []string{}, NewPools: []string{},
		First: time.Date(2025, 10, 26, 0, 0, 0, 0, time.UTC), Last: time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC),
	}, summary)
	assert.Equal(t, "25 h for 50.00", s.owed("2025-10"))
	assert.Equal(t, "4 h for 8.00", s.owed("2026-01"))
	assert.Equal(t, "48 h for 96.00", s.owed("2026-02"))
	assert.Equal(t, 3, s.Count("imported_days"))
}

func TestRowsWithoutIDsAreKnownByContentAndRepeat(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.take(usageHeader+strings.Repeat(twoHours+"\n", 2), importer.Input{})
	charges := s.Count("charges")

	again := s.take("\ufeffMy export\r\nEnd;Start;GPUs;Pool;Team\r\n"+strings.Repeat("10 Feb 2026 12:00;2026-02-10T11:00:00+01:00;1,0;H100; Vision\r\n", 2), importer.Input{})
	assert.Equal(t, 2, again.Known)
	assert.Equal(t, charges, s.Count("charges"))

	more := s.take(usageHeader+strings.Replace(twoHours, "vision", "language", 1)+"\n"+strings.Repeat(twoHours+"\n", 3), importer.Input{})
	assert.Equal(t, []int{2, 2}, []int{more.New, more.Known})
	assert.Equal(t, "8 h for 16.00", s.owed("2026-02"))
}

func TestImportsAtTheSameTimeCountARowOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var imports sync.WaitGroup
	for range 3 {
		imports.Go(func() {
			_, err := s.try(usageHeader+strings.Repeat("new,other,1,2026-02-10,2026-02-11,a\n", 2), importer.Input{CreateMissing: true})
			assert.NoError(t, err)
		})
	}
	imports.Wait()
	assert.Equal(t, "24 h for 0.00", s.owed("2026-02"))
}

func TestHistoryOnlyHasHoursAndStaysUnbilled(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.take(usageHeader+twoHours, importer.Input{HistoryOnly: true})
	s.take(usageHeader+twoHours, importer.Input{})
	assert.Equal(t, "2 h for 0.00", s.owed("2026-02"))
}

func TestADryRunTellsTheSameAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const file = usageHeader + "robots,*H100*,1,2026-02-10,2026-02-11\n"
	_, err := s.try(file, importer.Input{CreateMissing: true})
	require.ErrorContains(t, err, "cannot name a pool")
	fit := strings.Replace(file, "*H100*", "a100", 1)

	preview := s.take(fit, importer.Input{CreateMissing: true, DryRun: true})
	assert.Equal(t, [][]string{{"robots"}, {"a100"}}, [][]string{preview.NewTeams, preview.NewPools})
	assert.Equal(t, []int{2, 1, 0}, []int{s.Count("teams"), s.Count("pools"), s.Count("imported_jobs")})

	preview.DryRun = false
	assert.Equal(t, preview, s.take(fit, importer.Input{CreateMissing: true}))
}

func TestAPoolThatAnImportMadeTakesNoRealGPUs(t *testing.T) {
	t.Parallel()
	s := site{sitetest.New(t), t}
	s.take(usageHeader+twoHours, importer.Input{CreateMissing: true})
	s.Node("n1", 2)
	assert.Equal(t, 2, s.Count("gpus JOIN pools ON pools.id = pool_id WHERE pools.name <> 'h100'"))
}

func TestABadRowIsNamedAndNothingGoesIn(t *testing.T) {
	t.Parallel()
	s := newSite(t, oslo)
	s.take(usageHeader+twoHours+"old", importer.Input{})
	for row, want := range map[string]string{
		"robots,h100,1,2026-02-10,2026-02-11":               "line 3, column team: \"robots\" is not a known team: give --create-missing",
		"vision,a100,1,2026-02-10,2026-02-11":               "line 3, column pool",
		"vision,h100,1.5,2026-02-10,2026-02-11":             "line 3, column gpus: \"1.5\" is not a whole number",
		"vision,h100,-1,2026-02-10,2026-02-11":              "is negative",
		"vision,h100,1,2026-02-11,2026-02-10":               "line 3, column end: \"2026-02-10\" is before the start",
		"vision,h100,1,2026-03-03,2026-03-04":               "line 3, column start: \"2026-03-03\" lies in the future",
		"vision,h100,1,2026-03-01,2026-03-04":               "line 3, column end: \"2026-03-04\" ends the job in the future",
		"vision,h100,1,1970-01-02,2026-02-10":               "more than 10 years",
		"vision,h100,1,01/02/2026,2026-02-10":               "--date-order",
		"vision,h100,1,2025-10-26 02:30,2026-02-10":         "--repeated-hour",
		"vision,h100,1,2026-02-10":                          "line 3, column end: the cell is empty",
		"vision,h100,1,2026-02-10 10:00,2026-02-11,old":     `line 3: the job "old" was imported before with another end`,
		strings.Replace(twoHours, ",1,", ",2,", 1) + "new":  `line 3: the job "new" is on line 2 too, with another number of GPUs`,
		"language" + twoHours[len("vision"):] + "old":       `line 3: the job "old" was imported before with another team`,
		"vision,h100,1,2026-02-10,2026-02-11,\"never ended": "line 3: a quotation mark",
	} {
		_, err := s.try(usageHeader+twoHours+"new\n"+row, importer.Input{})
		assert.Contains(t, sitetest.RequireProblem(t, err, problem.Invalid).Message, want)
	}
	broken := io.MultiReader(strings.NewReader(usageHeader+strings.Repeat(twoHours+"\n", 5000)), iotest.ErrReader(io.ErrUnexpectedEOF))
	_, err := s.Importer.Import(t.Context(), s.Admin, importer.Input{Kind: importer.Usage, File: broken})
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)

	assert.Equal(t, 1, s.Count("imported_jobs"))
	assert.Equal(t, "2 h for 4.00", s.owed("2026-02"))
}

func TestNothingIsReadForAMemberOrOfAFileThatIsTooLarge(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	in := importer.Input{Kind: importer.Usage, File: iotest.ErrReader(io.ErrClosedPipe)}
	_, err := s.Importer.Import(t.Context(), s.Person("lea", "vision-leads"), in)
	sitetest.RequireProblem(t, err, problem.Forbidden)
	in.Size = tabular.MaxBytes + 1
	_, err = s.Importer.Import(t.Context(), s.Admin, in)
	sitetest.RequireProblem(t, err, problem.TooLarge)
}

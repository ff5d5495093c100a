package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/e2e/browser"
	"github.com/berth-gpu/berth/internal/app/cli"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/testneed"
	"github.com/berth-gpu/berth/web"
)

// importer runs "berth import" against the whole portal, in this process.
func importer(tb testing.TB, orgFiles ...string) (portal *httptest.Server, run func(args ...string) string) {
	tb.Helper()
	handler, err := web.New(sitetest.New(tb, orgFiles...).All, web.Config{PublicURL: "http://127.0.0.1", Log: slog.Default()})
	require.NoError(tb, err)
	portal = httptest.NewServer(handler)
	tb.Cleanup(portal.Close)
	settings := map[string]string{"BERTH_URL": portal.URL, "BERTH_TOKEN": sitetest.BootstrapToken}
	return portal, func(args ...string) string {
		var out strings.Builder
		env := cli.Env{Getenv: func(name string) string { return settings[name] }, Stdout: &out, Stderr: &out}
		require.Zero(tb, cli.Run(tb.Context(), append([]string{"import"}, args...), env), "%s", &out)
		return out.String()
	}
}

func hoursOf2025(tb testing.TB, portal *httptest.Server) string {
	tb.Helper()
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodGet, portal.URL+"/api/v1/chargeback?from=2025-01&to=2026-01", nil)
	require.NoError(tb, err)
	request.Header.Set("Authorization", "Bearer "+sitetest.BootstrapToken)
	response, err := portal.Client().Do(request)
	require.NoError(tb, err)
	defer response.Body.Close()
	var owed wire.Chargeback
	require.NoError(tb, json.NewDecoder(response.Body).Decode(&owed))
	return owed.GPUHours
}

func TestARealSacctExportGivesItsHoursOnce(t *testing.T) {
	t.Parallel()
	file := testneed.Data(t, "sacct/fox-2025.txt")
	portal, run := importer(t)
	for _, added := range []string{"933.3425 added", " 0.0000 added"} {
		assert.Contains(t, run("sacct", "--create-missing", file), added)
		assert.Equal(t, "933.3425", hoursOf2025(t, portal))
	}
}

func TestAnAdminPreviewsAFileAndImportsIt(t *testing.T) {
	t.Parallel()
	s, page := serve(t, false), openBrowser(t)
	take := func(name string) {
		if dir := os.Getenv("BERTH_SCREENSHOTS"); dir != "" {
			album{t, page, dir}.take(name)
		}
	}
	s.signIn(page, admin, "/admin/import")
	// The file is larger than other forms may be.
	browser.Eval[bool](page, `{
		const row = "vision,a100,1,2025-02-10 10:00,2025-02-10 11:00," + "x".repeat(1000) + "\n";
		const chosen = new DataTransfer();
		chosen.items.add(new File(["team,pool,gpus,start,end,note\n" + row.repeat(1500)], "usage.csv"));
		document.getElementById("file").files = chosen.files;
		true }`)

	page.Click("#import .button.primary")
	page.WaitText("tick “Make missing teams and pools”")
	take("import-refused")
	page.TakeErrors()
	page.Click("#create_missing")
	page.Click("#import .button.primary")
	page.WaitText("Would add 1,500")
	take("import-preview")
	page.Click("text=Import this file")
	page.WaitText("Imported 1,500")
	page.Follow("text=See it in chargeback")
	page.WaitText("1,500")
	assert.Contains(t, browser.Eval[string](page, `{
		const request = new XMLHttpRequest();
		request.open("GET", "/chargeback/export?from=2025-02", false);
		request.send();
		request.responseText }`), ",1500.0000,")
}

// BenchmarkImportAMillionRows imports a year of 20 teams, 200 users and 4 pools, without ids.
// Its memory is the peak of this process, which is both the portal and the command.
func BenchmarkImportAMillionRows(b *testing.B) {
	path := filepath.Join(b.TempDir(), "usage.csv")
	file, err := os.Create(path)
	require.NoError(b, err)
	out, random, year := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2)), time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	fmt.Fprintln(out, "team,pool,user,gpus,start,end")
	var seconds int64
	for i := range 1_000_000 {
		user, gpus, length := random.IntN(200), 1<<random.IntN(4), 60+random.Int64N(4*3600)
		start := year.Add(time.Duration(i) * 31 * time.Second)
		seconds += int64(gpus) * length
		fmt.Fprintf(out, "team-%d,pool-%d,user-%d,%d,%s,%s\n", user%20, random.IntN(4), user, gpus,
			start.Format(time.DateTime), start.Add(time.Duration(length)*time.Second).Format(time.DateTime))
	}
	require.NoError(b, out.Flush())
	require.NoError(b, file.Close())
	for b.Loop() {
		b.StopTimer()
		portal, run := importer(b)
		b.StartTimer()
		run("usage", "--create-missing", path)
		b.StopTimer()
		if status, err := os.ReadFile("/proc/self/status"); err == nil {
			kB, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
			require.NoError(b, err)
			b.ReportMetric(kB*1024/1e6, "peak-MB")
		}
		require.Equal(b, fmt.Sprintf("%.4f", float64(seconds)/3600), hoursOf2025(b, portal))
		b.StartTimer()
	}
}

package floors_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/e2e/floors"
)

const root = "../.."

func TestEveryPackageKeepsToItsFloor(t *testing.T) {
	t.Parallel()
	require.FileExists(t, root+"/go.mod")
	breaches, err := floors.Check(os.DirFS(root))
	require.NoError(t, err)
	assert.Empty(t, strings.Join(breaches, "\n"))
}

func TestThePortalNeedsNoCgo(t *testing.T) {
	t.Parallel()
	const withCgo = "{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}"
	var complaints strings.Builder
	list := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-deps", "-f", withCgo, "./cmd/berth")
	list.Dir, list.Stderr = root, &complaints
	list.Env = append(os.Environ(), "CGO_ENABLED=1", "GOOS=linux")
	packages, err := list.Output()
	require.NoError(t, err, complaints.String())
	assert.Empty(t, strings.Fields(string(packages)))
}

func TestEachRuleCatchesItsBreach(t *testing.T) {
	t.Parallel()
	ours := func(pkg string) string { return `import "github.com/berth-gpu/berth/` + pkg + `"` }
	for _, c := range []struct{ file, source, want string }{
		{"internal/booking/a.go", ours("internal/site/org"), ""},
		{"internal/site/org/a.go", ours("internal/booking"), "does not stand below it"},
		{"internal/site/org/a_test.go", ours("internal/booking"), ""},
		{"internal/site/org/a.go", ours("internal/site/auth"), "does not stand below it"},
		{"internal/utils/a.go", "", "internal/utils is not in the table"},
		{"db/orgdb/a.go", ours("db/authdb"), "does not stand below it"},
		{"db/change/a.go", ours("db/auditdb"), ""},
		{"handlers/api/a.go", ours("db/change"), "only through operations"},
		{"jobs/a.go", ours("db"), "only through operations"},
		{"views/a.go", ours("db/orgdb"), "no I/O"},
		{"views/ui/a.go", `import "os"`, "no I/O"},
		{"views/ui/a.go", ours("web/static"), ""},
		{"internal/booking/a.go", ours("web/static"), "for pages"},
		{"agent/a.go", ours("agent/spool"), ""},
		{"agent/spool/a.go", ours("agent"), "does not stand below it"},
		{"agent/sim/a.go", ours("db/localpg"), "only protocol and core"},
		{"internal/app/demo/a.go", ours("agent/nvml"), "only cmd/berth-agent"},
		{"cmd/berth-agent/a.go", ours("agent/nvml"), ""},
		{"agent/a.go", `import "C"`, "cgo stays"},
		{"internal/app/cli/a.go", ours("internal/app/sitetest"), "for tests only"},
		{"e2e/a.go", ours("internal/app/server/servertest"), ""},
		{"internal/core/money/a.go", `import "github.com/jackc/pgx/v5/pgtype"`, "no database"},
		{"internal/core/planner/a.go", `import t "time"; var clock = t.Now`, "no clock"},
		{"internal/core/planner/a.go", `import "time"; var late = time.Time{}.After`, ""},
	} {
		breaches, err := floors.Check(fstest.MapFS{c.file: {Data: []byte("package p\n" + c.source)}})
		require.NoError(t, err)
		if c.want == "" {
			assert.Empty(t, breaches, "%s: %s", c.file, c.source)
		} else {
			assert.Contains(t, strings.Join(breaches, "\n"), c.want, "%s: %s", c.file, c.source)
		}
	}
}

// Package floors holds the repository's packages to their import order. The
// tree shows the architecture: a package imports only what stands after it in
// the table here. Test files may import anything.
package floors

import (
	"path"
	"slices"
	"strings"
)

// table lists every package, present or planned, from the top floor down.
// The packages that one pattern matches share a floor; an exact entry wins
// over a pattern. "x/..." is everything below x.
var table = []string{
	"e2e", "e2e/...",
	"cmd/berth", "cmd/berth-agent",

	"internal/app/server/servertest",
	"internal/app/cli", "internal/app/help", "internal/app/supervise", "internal/app/demo", "internal/app/demo/...", "internal/app/server",
	"web",
	"handlers/pages", "handlers/api", "jobs",
	"views", "views/timeline", "views/ui", "views/chart",
	"internal/app/sitetest", "internal/features",

	"internal/admin/ops", "internal/admin/orgfile", "internal/admin/importer", "internal/admin/impact",
	"internal/admin/people",
	"internal/planning/elastic", "internal/planning/whatif", "internal/planning/capacity", "internal/planning/experiment",
	"internal/planning/output", "internal/planning/constraint", "internal/planning/level", "internal/planning/insight", "internal/planning/answer",
	"internal/metering/chargeback", "internal/metering/checkin", "internal/metering/finding", "internal/metering/span",
	"internal/booking", "internal/booking/schedule", "internal/booking/approval",
	"internal/site/budget", "internal/site/ledger", "internal/site/pricing", "internal/site/usage",
	"internal/site/policy", "internal/site/fleet", "internal/site/notify", "internal/site/auth", "internal/site/org",

	"db/dbtest", "db/backup", "db", "db/change", queries, "db/localpg", "migrations",

	"agent/nvml/nvmltest", "agent/nvml", "agent/sim", "agent", "agent/...",
	"internal/protocol/client", "internal/protocol/wire",
	"internal/core/replay", "internal/core/planner/plannertest", "internal/core/planner", "internal/core/forecast", "internal/core/access",
	"internal/core/tabular", "internal/core/task", "internal/core/money", "internal/core/period", "internal/core/prose", "internal/core/problem",

	"internal/released", "internal/reference", "internal/testneed", "internal/testnet",
	static,
}

const (
	// queries are sqlc's packages. Unlike others that share a floor, they do
	// not import each other.
	queries = "db/*db"
	// static is a leaf that only the pages' side uses.
	static = "web/static"
)

// testSupport is imported only by test files, by e2e, and by other test support.
var testSupport = []string{
	"internal/released", "internal/reference",
	"e2e", "e2e/...", "internal/app/server/servertest", "internal/app/sitetest",
	"db/dbtest", "agent/nvml/nvmltest", "internal/core/planner/plannertest", "internal/testneed", "internal/testnet",
}

// floorOf is a package's place in the table, or -1.
func floorOf(pkg string) int {
	if exact := slices.Index(table, pkg); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(table, func(pattern string) bool { return matches(pkg, pattern) })
}

func matches(pkg string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		if parent, below := strings.CutSuffix(pattern, "..."); below {
			return strings.HasPrefix(pkg, parent)
		}
		matched, err := path.Match(pattern, pkg)
		return err == nil && matched
	})
}

// within reports whether pkg is one of the roots, or below one.
func within(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/testneed"
)

// routesFile lists every route; a test holds the router to it.
const routesFile = "web/testdata/routes.txt"

// examples find what to put for a route's id, by what stands before it.
var examples = map[string]string{
	"/bookings/":                      "SELECT booking_id FROM runs WHERE NOT finished ORDER BY ends_at DESC LIMIT 1",
	"/series/":                        "SELECT max(id) FROM series",
	"/teams/team01/service-accounts/": "SELECT min(id) FROM service_accounts",
	"/approvals/":                     "SELECT max(id) FROM approval_requests",
	"/planning/experiments/":          "SELECT max(id) FROM experiments",
	"/planning/forecast/saved/":       "SELECT max(id) FROM saved_forecasts",
	"/planning/forecast/deployments/": "SELECT max(id) FROM planned_deployments",
	"/planning/what-if/":              "SELECT max(id) FROM what_ifs",
}

var idParameter = regexp.MustCompile(`\{id[^}]*\}`)

type page struct {
	path, role string
	who        caller
}

// measurePages asks for every page as an admin, who sees most, and for the everyday ones as others too.
func measurePages(ctx context.Context, h *harness) error {
	pages, err := h.listPages(ctx)
	if err != nil {
		return err
	}
	h.table("Pages", "Page", "As", "First", "Then", "p50", "p95", "Size", "Portal's CPU", "Postgres's CPU")
	for _, p := range pages {
		if h.match.MatchString(p.path) && ctx.Err() == nil {
			err = errors.Join(err, h.measurePage(ctx, p))
		}
	}
	fmt.Fprintln(h.out, "\nOne client. CPU time is for each request after the first, and includes the reports and sweeps that ran meanwhile.")
	return err
}

func (h *harness) measurePage(ctx context.Context, p page) error {
	if strings.Contains(p.path, "{") {
		h.row("`"+p.path+"`", p.role, "the site has none", "", "", "", "", "", "")
		return nil
	}
	first, err := h.get(ctx, p.who, p.path)
	if err != nil {
		return err
	}
	var times []time.Duration
	began, before := time.Now(), h.cpu()
	for len(times) == 0 || len(times) < h.samples && time.Since(began) < h.patience {
		r, err := h.get(ctx, p.who, p.path)
		if err != nil {
			return err
		}
		times = append(times, r.took)
	}
	used, n := h.cpu().since(before), time.Duration(len(times))
	h.row("`"+p.path+"`", p.role, ms(first.took), strconv.Itoa(len(times)), ms(percentile(times, 50)), ms(percentile(times, 95)),
		fmt.Sprintf("%d kB", (len(first.body)+999)/1000), ms(used.portal/n), ms(used.postgres/n))
	return nil
}

func (h *harness) listPages(ctx context.Context) (pages []page, err error) {
	routes, err := readRoutes()
	if err != nil {
		return nil, err
	}
	names := strings.NewReplacer("{name}", "team01", "{team}", "team01", "vision", "team01", "{pool}", poolName, "{node}", nodeName(0),
		"node=n1", "node="+nodeName(0), "{uuid}", gpuUUID(nodeName(0), 0), "{class=spot}", "spot")
	for line := range strings.Lines(routes) {
		words := strings.Fields(line)
		if len(words) < 3 || words[0] == "public" || words[1] != "GET" || strings.HasPrefix(words[2], "/api/") || words[2] == "/metrics" {
			continue
		}
		paths, err := h.fillIn(ctx, names.Replace(words[2]))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", words[2], err)
		}
		for _, path := range paths {
			pages = append(pages, page{path, "admin", h.admin})
		}
	}
	for _, path := range []string{"/", "/bookings", "/queue", "/timeline", "/chargeback"} {
		pages = append(pages, page{path, "researcher", h.researcher})
	}
	for _, path := range []string{"/", "/teams/team01", "/chargeback", "/efficiency"} {
		pages = append(pages, page{path, "lead", h.lead})
	}
	return append(pages, h.moreViews()...), nil
}

// fillIn gives a route's addresses. One with a month has two: the open month, and a closed one.
func (h *harness) fillIn(ctx context.Context, route string) (paths []string, err error) {
	if at := idParameter.FindStringIndex(route); at != nil && examples[route[:at[0]]] != "" {
		var id *int64
		if err := h.db.QueryRow(ctx, examples[route[:at[0]]]).Scan(&id); err != nil || id == nil {
			return []string{route}, err
		}
		route = route[:at[0]] + strconv.FormatInt(*id, 10) + route[at[1]:]
	}
	if !strings.Contains(route, "{month}") {
		return []string{route}, nil
	}
	open := period.MonthOf(h.BuiltAt.Add(-time.Second), time.UTC)
	for _, month := range []period.Month{open, open.Add(-1)} {
		path := strings.Replace(route, "{month}", month.String(), 1)
		if strings.Contains(path, "{line}") {
			key, err := h.lineKey(ctx, month)
			if err != nil {
				return nil, err
			}
			path = strings.Replace(path, "{line}", key, 1)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func readRoutes() (string, error) {
	root, err := testneed.Root()
	if err != nil {
		return "", fmt.Errorf("run this inside the repository: %w", err)
	}
	text, err := os.ReadFile(filepath.Join(root, routesFile))
	return string(text), err
}

var lineLink = regexp.MustCompile(`/lines/([^"/?]+)"`)

// lineKey is that of a line on the first team's statement.
func (h *harness) lineKey(ctx context.Context, month period.Month) (string, error) {
	if !h.match.MatchString("/chargeback/" + month.String() + "/team01/lines/") {
		return "{line}", nil
	}
	r, err := h.get(ctx, h.admin, "/chargeback/"+month.String()+"/team01")
	if found := lineLink.FindSubmatch(r.body); found != nil {
		return string(found[1]), err
	}
	return "{line}", err
}

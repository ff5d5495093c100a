package e2e

import (
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/e2e/browser"
	"github.com/berth-gpu/berth/internal/testneed"
)

// axeFaults runs axe-core with some options, and lists the serious and critical faults.
const axeFaults = `(options) => axe.run(document, {resultTypes: ["violations"], ...options}).then((found) => found.violations
	.filter((fault) => ["serious", "critical"].includes(fault.impact))
	.map((fault) => fault.id + ": " + fault.nodes[0].html.slice(0, 200) + ": " + fault.nodes[0].failureSummary))`

// axeGrave leaves out the rules whose faults would not count, some of which are the slowest.
const axeGrave = `{rules: Object.fromEntries(axe._audit.rules
	.filter((rule) => ["minor", "moderate"].includes(rule.impact)).map((rule) => [rule.id, {enabled: false}]))}`

// auditor checks one page of each kind that links lead to, so that a new page is checked without being listed.
type auditor struct {
	t    *testing.T
	page *browser.Page
	axe  string
	seen map[string]bool
}

func newAuditor(t *testing.T) auditor {
	t.Helper()
	axe, err := os.ReadFile("node_modules/axe-core/axe.min.js")
	if err != nil {
		testneed.Missing(t, "npm's axe-core", "npm ci --prefix e2e")
	}
	return auditor{t, openBrowser(t), string(axe), map[string]bool{}}
}

// check looks at the open page in both themes, and as wide as a phone. Only colours differ between the themes.
func (a auditor) check() {
	a.t.Helper()
	at := a.page.URL()
	browser.Eval[bool](a.page, a.axe+"; true")
	a.page.SetScheme(browser.Dark)
	assert.Empty(a.t, browser.Eval[[]string](a.page, "("+axeFaults+`)({runOnly: ["color-contrast", "link-in-text-block"]})`), "dark: %s", at)
	a.page.SetScheme(browser.Light)
	assert.Empty(a.t, browser.Eval[[]string](a.page, "("+axeFaults+")("+axeGrave+")"), "light: %s", at)
	a.page.SetViewport(390, 800)
	assert.LessOrEqual(a.t, browser.Eval[int](a.page, "document.documentElement.scrollWidth"), 390, "%s scrolls sideways on a phone", at)
	a.page.SetViewport(1280, 800)
}

var (
	// named matches the parts of a path that name one of many alike, and numbered those that count them.
	named    = regexp.MustCompile(`(/fleet|/teams|/rates|/pools|/nodes|/chargeback/[\d-]+)/[^/]+`)
	numbered = regexp.MustCompile(`/[^/]*\d[^/]*`)
)

func kindOfPage(link *url.URL) string {
	return numbered.ReplaceAllString(named.ReplaceAllString(link.Path, "$1/_"), "/0")
}

// crawl checks the open page, and then those of its links whose kind has not been seen.
func (a auditor) crawl() {
	a.t.Helper()
	a.check()
	for _, text := range browser.Eval[[]string](a.page, `[...document.querySelectorAll("a[href^='/']:not([download])")].map((a) => new URL(a.getAttribute("href"), location).href)`) {
		link, err := url.Parse(text)
		require.NoError(a.t, err)
		if kind := kindOfPage(link); !a.seen[kind] && !strings.HasSuffix(kind, "/export") && !strings.HasPrefix(kind, "/api/") {
			a.seen[kind] = true
			assert.Less(a.t, a.page.Go(text), 400, text)
			a.crawl()
		}
	}
}

func TestEveryPageOfTheDemoIsAccessibleInBothThemesAndFitsAPhone(t *testing.T) {
	t.Parallel()
	a, url := newAuditor(t), demo(t)
	become := func(persona string) {
		a.page.Go(url)
		a.check()
		a.page.Follow("text=Sign in with your organisation")
		a.page.Follow("button[value=" + persona + "]")
	}
	become("rita")
	for _, path := range []string{"/", "/admin", "/book?pool=a100&gpus=16&duration=1d", "/book?pool=*&min_memory_gb=40&gpus=4", "/search?q=s"} {
		a.page.Go(url + path)
		a.check()
	}
	a.page.Click("[data-jump]")
	a.check()
	a.page.Go(url + "/book?pool=h100&gpus=8&duration=1d")
	a.page.Follow("button[form=book]")
	a.check()
	a.page.Follow("text=Sign out")

	become("ada")
	a.page.Go(url + "/chargeback")
	a.page.ReloadUntil("Cost centres")
	a.crawl()
	assert.Subset(t, slices.Collect(maps.Keys(a.seen)), []string{"/", "/book", "/bookings/0", "/fleet/_/0", "/chargeback/0/_/lines/0", "/admin/rates/_"})
}

func TestEveryPageOfANewSiteIsAccessibleInBothThemesAndFitsAPhone(t *testing.T) {
	t.Parallel()
	a, s := newAuditor(t), serve(t, false)
	s.signIn(a.page, admin, "/")
	a.crawl()
	assert.Contains(t, a.seen, "/admin/import")
}

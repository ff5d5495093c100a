package e2e

import (
	_ "embed"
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

//go:embed audit.js
var auditScript string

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

// faults are those of the open page in both themes. Only colours differ between them.
func (a auditor) faults() (dark, light []string) {
	a.t.Helper()
	browser.Eval[bool](a.page, a.axe+"; true")
	browser.Eval[bool](a.page, auditScript+"; true")
	a.page.SetScheme(browser.Dark)
	dark = browser.Eval[[]string](a.page, "graveFaults(true)")
	a.page.SetScheme(browser.Light)
	return dark, browser.Eval[[]string](a.page, "graveFaults(false)")
}

// check looks at the open page in both themes, and as wide as a phone.
func (a auditor) check() {
	a.t.Helper()
	at := a.page.URL()
	dark, light := a.faults()
	assert.Empty(a.t, dark, "dark: %s", at)
	assert.Empty(a.t, light, "light: %s", at)
	a.page.SetViewport(390, 800)
	assert.LessOrEqual(a.t, browser.Eval[int](a.page, "document.documentElement.scrollWidth"), 390, "%s scrolls sideways on a phone", at)
	a.page.SetViewport(1280, 800)
}

var (
	// named matches the parts of a path that name one of many alike, and numbered those that count them.
	named    = regexp.MustCompile(`(/fleet|/teams|/rates|/pools|/nodes|/classes|/chargeback/[\d-]+)/[^/]+`)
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

func auditTheDemo(t *testing.T, url string) {
	a := newAuditor(t)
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

	// Every look has passed by now, which must not hide a heading that is too faint on a new backdrop, in one theme.
	a.page.Go(s.url + "/admin")
	browser.Eval[bool](a.page, `document.querySelector("h1").parentElement.style.background = "#eee", true`)
	dark, light := a.faults()
	assert.Regexp(t, "^color-contrast: <h1", strings.Join(dark, "\n"))
	assert.Empty(t, light)
}

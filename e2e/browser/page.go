package browser

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

const (
	pollInterval = 50 * time.Millisecond
	// A reload takes a quarter of a second of CPU.
	reloadInterval = 1500 * time.Millisecond
)

var errNotShown = errors.New("it is not on the page")

//go:embed locate.js
var locateScript string

// Go loads a URL, following redirects, and returns the HTTP status.
func (p *Page) Go(url string) int {
	p.tb.Helper()
	return int(Run(p, chromedp.NavigateResponse(url)).Status)
}

// URL is the address of the page that is shown.
func (p *Page) URL() string {
	p.tb.Helper()
	return onElement[string](p, "html", "return location.href")
}

// Click clicks with the mouse, and returns at once. If that loads another
// page, use Follow.
func (p *Page) Click(locator string) {
	p.tb.Helper()
	Run(p, p.click(locator))
}

// Follow clicks a link or a form's button, waits for the page that it leads
// to, and returns the HTTP status.
func (p *Page) Follow(locator string) int {
	p.tb.Helper()
	response, err := tryResponse(p, p.click(locator))
	require.NoError(p.tb, err, "load the page behind %q", locator)
	return int(response.Status)
}

func (p *Page) click(locator string) chromedp.Action[chromedp.Void] {
	p.tb.Helper()
	p.awaitFrame()
	point := onElement[[2]float64](p, locator, `
		if (element.disabled) throw new Error("it is disabled");
		element.scrollIntoView({block: "center", inline: "center", behavior: "instant"});
		const box = element.getClientRects()[0], point = [box.x + box.width / 2, box.y + box.height / 2];
		const top = document.elementFromPoint(...point);
		if (!element.contains(top) && top?.closest("label")?.control !== element) throw new Error("it is covered by " + top?.tagName);
		return point`)
	return chromedp.MouseClickXY(point[0], point[1])
}

// awaitFrame waits until a loaded page has been drawn. Before that the browser
// drops input, and has yet to scroll to a fragment or to what has autofocus.
func (p *Page) awaitFrame() {
	p.tb.Helper()
	if p.scriptsOff {
		// No callback runs then, so the first paint has to do.
		onElement[bool](p, "body", `if (!performance.getEntriesByType("paint").length) throw new Error("it is not drawn"); return true`)
		return
	}
	onElement[bool](p, "body", `
		if (document.drawn) return true;
		requestAnimationFrame(() => requestAnimationFrame(() => (document.drawn = true)));
		throw new Error("it is not drawn")`)
}

// Fill replaces a field's value, or picks a select's option by its value or
// its text, and fires the events that a person's input would.
func (p *Page) Fill(locator, value string) {
	p.tb.Helper()
	onElement[bool](p, locator, `
		let value = `+quote(value)+`;
		if (!element.matches("input, textarea, select")) throw new Error("it is not a field");
		if (element.disabled || element.readOnly) throw new Error("it cannot be changed");
		value = [...element.options ?? []].find((o) => o.value === value || o.text === value)?.value ?? value;
		element.focus();
		element.value = value;
		if (element.value !== value) throw new Error("it does not take that value");
		for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, {bubbles: true}));
		return true`)
}

// Value is what a field holds.
func (p *Page) Value(locator string) string {
	p.tb.Helper()
	return onElement[string](p, locator, "return element.value")
}

// Text is an element's visible text, with each run of white space as one space.
func (p *Page) Text(locator string) string {
	p.tb.Helper()
	return onElement[string](p, locator, readText)
}

const readText = `return (element.innerText ?? element.textContent).replace(/\s+/g, " ").trim()`

// WaitText waits until the page shows text.
func (p *Page) WaitText(text string) {
	p.tb.Helper()
	p.await(fmt.Sprintf("wait for %q", text), pollInterval, func() error { return p.shows(text) })
}

// ReloadUntil is WaitText for a page that does not refresh itself.
func (p *Page) ReloadUntil(text string) {
	p.tb.Helper()
	p.await(fmt.Sprintf("reload until %q", text), reloadInterval, func() error {
		if _, err := tryResponse(p, chromedp.Reload()); err != nil {
			return err
		}
		return p.shows(text)
	})
}

func (p *Page) shows(text string) error {
	shown, err := try(p, chromedp.Evaluate[string](script("body", readText)))
	if err == nil && !strings.Contains(shown, text) {
		return errNotShown
	}
	return err
}

// onElement runs the body of a JavaScript function of "element" until it does not throw.
func onElement[T any](p *Page, locator, body string) T {
	p.tb.Helper()
	var result T
	p.await(fmt.Sprintf("use %q", locator), pollInterval, func() (err error) {
		result, err = try(p, chromedp.Evaluate[T](script(locator, body)))
		return err
	})
	return result
}

// await repeats an attempt, which outlasts navigation and swapped elements.
// When patience runs out it fails the test, with what the page shows.
func (p *Page) await(what string, interval time.Duration, attempt func() error) {
	p.tb.Helper()
	deadline := time.Now().Add(p.Patience)
	for err := attempt(); err != nil; err = attempt() {
		if time.Now().After(deadline) {
			shown, _ := try(p, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`))
			p.tb.Fatalf("%s: gave up after %s: %v\nThe browser shows %s", what, p.Patience, err, shown)
		}
		time.Sleep(interval)
	}
}

func script(locator, body string) string {
	return fmt.Sprintf(`{
		if (document.readyState !== "complete") throw new Error("the page is still loading");
		((element) => { %s })((%s)(%s))
	}`, body, locateScript, quote(locator))
}

func quote(text string) string {
	// A string always encodes.
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

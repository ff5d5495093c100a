package browser

import (
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
)

// mostTabStops is more than any page has before its last control.
const mostTabStops = 120

// Type presses keys, which go to whatever has the focus.
func (p *Page) Type(keys string) {
	p.tb.Helper()
	p.awaitFrame()
	Run(p, chromedp.KeyEvent(keys))
}

// TabTo presses Tab until an element has the focus, and fails the test if it never has.
func (p *Page) TabTo(locator string) {
	p.tb.Helper()
	for range mostTabStops {
		if onElement[bool](p, locator, "return element === document.activeElement") {
			return
		}
		p.Type(kb.Tab)
	}
	p.tb.Fatalf("%d presses of Tab do not reach %q", mostTabStops, locator)
}

// Enter presses Enter, waits for the page that it leads to, and returns the HTTP status.
func (p *Page) Enter() int {
	p.tb.Helper()
	response, err := tryResponse(p, chromedp.KeyEvent(kb.Enter))
	require.NoError(p.tb, err, "load the page behind Enter")
	return int(response.Status)
}

// TurnOffScripts holds for the pages that are loaded from now on. The test's own scripts still run.
func (p *Page) TurnOffScripts() {
	p.tb.Helper()
	p.scriptsOff = true
	ctx, cancel := p.step()
	defer cancel()
	_, err := chromedp.Call(ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	require.NoError(p.tb, err)
}

// Package browser drives a real Chromium from a test.
//
// Methods find their element by a locator: a CSS selector, "text=Book" for the
// link or button with that text, or "label=GPUs" for the field with that label.
// They wait until it is visible, and fail the test if it never is. The test
// also fails if a page logs an error, throws, or breaks its content security
// policy.
package browser

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/testneed"
)

// defaultPatience is long enough for a busy machine under the race detector.
const defaultPatience = time.Minute

// shell has Chromium's engine without a window around it, and takes far less CPU.
const shell = "chromium-headless-shell"

// Page is the one tab of a browser with a fresh profile, and so its own cookies.
type Page struct {
	// Patience is how long each step may take.
	Patience time.Duration

	tb         testing.TB
	tab        context.Context
	console    *console
	scriptsOff bool
}

// Open starts a browser, light and 1280 by 800, that ends with the test.
// It reaches 127.0.0.1 and no other host.
func Open(tb testing.TB) *Page {
	tb.Helper()
	path := program(tb)
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path),
		chromedp.DisableGPU,
		// Chromium refuses to run as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("lang", "en-GB"),
		// These save CPU. Only the shell is steady as one process, and no page lives long enough to repay optimising its scripts.
		chromedp.Flag("single-process", filepath.Base(path) == shell),
		chromedp.Flag("js-flags", "--no-opt --no-maglev --min-semi-space-size=32 --single-threaded --no-flush-bytecode"),
		chromedp.Flag("disable-features", "Translate,RenderDocument,BackForwardCache,PaintHolding"),
	)
	// The test's context ends before its clean-up, which still needs the browser.
	allocator, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(tb.Context()), options...)
	tb.Cleanup(stopBrowser)
	p := &Page{Patience: defaultPatience, tb: tb, console: &console{}}
	var closeTab context.CancelFunc
	p.tab, closeTab = chromedp.NewContext(allocator, chromedp.WithListener(p.console.hear))
	tb.Cleanup(closeTab)
	require.NoError(tb, chromedp.Do(p.tab), "start the browser")
	tb.Cleanup(func() {
		for _, complaint := range p.TakeErrors() {
			tb.Errorf("the browser's console has an error: %s", complaint)
		}
	})
	p.SetViewport(1280, 800)
	p.SetScheme(Light)
	return p
}

func program(tb testing.TB) string {
	tb.Helper()
	if path := os.Getenv("BERTH_TEST_BROWSER"); path != "" {
		return path
	}
	return testneed.Program(tb, "Chromium", "install chromium and a font, or set BERTH_TEST_BROWSER to Chrome's path",
		shell, "chromium", "chromium-browser", "google-chrome", "google-chrome-stable",
		"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
}

// Run does anything that chromedp can and Page has no method for.
func Run[T any](p *Page, action chromedp.Action[T]) T {
	p.tb.Helper()
	result, err := try(p, action)
	require.NoError(p.tb, err)
	return result
}

// Eval returns the value of a JavaScript expression, waiting for it if it is a promise.
func Eval[T any](p *Page, expression string) T {
	p.tb.Helper()
	return Run(p, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

func try[T any](p *Page, action chromedp.Action[T]) (T, error) {
	ctx, cancel := p.step()
	defer cancel()
	return chromedp.Run(ctx, action)
}

// tryResponse runs an action that loads a page, and waits for that.
func tryResponse(p *Page, action chromedp.Action[chromedp.Void]) (*network.Response, error) {
	ctx, cancel := p.step()
	defer cancel()
	response, err := chromedp.RunResponse(ctx, action)
	if err == nil && response == nil {
		err = errors.New("no page was loaded")
	}
	return response, err
}

// step bounds one exchange with the browser, which little patience must not cut short.
func (p *Page) step() (context.Context, context.CancelFunc) {
	return context.WithTimeout(p.tab, max(p.Patience, defaultPatience))
}

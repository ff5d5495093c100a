package browser

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// TakeErrors returns the console's errors so far, for a test that expects
// some. Those that are left at the end fail the test.
func (p *Page) TakeErrors() []string {
	// Events that the page sent before this round trip arrive before its answer.
	_, _ = try(p, chromedp.Evaluate[bool]("true"))
	return p.console.take()
}

// console collects a tab's errors.
type console struct {
	mu      sync.Mutex
	entries []entry
	// refusals are pages and form posts answered with a 4xx status. Chromium
	// logs them as errors, but they are how a site says no.
	refusals []network.RequestID
}

type entry struct {
	text    string
	request network.RequestID
}

func (c *console) hear(event any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e := event.(type) {
	case *network.EventResponseReceived:
		asked := e.Type == network.ResourceTypeDocument || e.Type == network.ResourceTypeXHR || e.Type == network.ResourceTypeFetch
		if asked && e.Response.Status >= http.StatusBadRequest && e.Response.Status < http.StatusInternalServerError {
			c.refusals = append(c.refusals, e.RequestID)
		}
	case *log.EventEntryAdded:
		// The browser asks for /favicon.ico of its own accord.
		if e.Entry.Level == log.EntryLevelError && !strings.HasSuffix(e.Entry.URL, "/favicon.ico") {
			c.entries = append(c.entries, entry{text: e.Entry.Text + " (" + e.Entry.URL + ")", request: e.Entry.NetworkRequestID})
		}
	case *runtime.EventExceptionThrown:
		c.entries = append(c.entries, entry{text: e.ExceptionDetails.Text + " " + describe(e.ExceptionDetails.Exception)})
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" || e.Type == "assert" {
			c.entries = append(c.entries, entry{text: describe(e.Args...)})
		}
	}
}

func (c *console) take() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var texts []string
	for _, e := range c.entries {
		if !slices.Contains(c.refusals, e.request) {
			texts = append(texts, e.text)
		}
	}
	c.entries = nil
	return texts
}

func describe(values ...*runtime.RemoteObject) string {
	var words []string
	for _, value := range values {
		if value != nil {
			words = append(words, cmp.Or(value.Description, string(value.Value)))
		}
	}
	return strings.Join(words, " ")
}

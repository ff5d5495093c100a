// Package ui has the parts that pages are made of. Their styles are in web/static.
package ui

import (
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/berth-gpu/berth/internal/booking/approval"
	"github.com/berth-gpu/berth/internal/core/access"
)

// Frame is what every page knows: who reads it, when, and where it is.
type Frame struct {
	// Actor is zero before sign-in.
	Actor access.Actor
	Now   time.Time
	// AsOf is when the page's oldest report was worked out, or zero if all are new.
	AsOf time.Time
	// URL is the page's own path and query.
	URL   url.URL
	Theme Theme
	// Flash says what the form that led here has done.
	Flash     string
	Simulated bool
	// HoursOnly is for a site that does not charge and has no rate. Its pages leave money out.
	HoursOnly bool
	// Unread counts the messages in the reader's inbox.
	Unread    int64
	Approvals approval.Tally
}

// Theme is a person's choice of colours.
type Theme string

// The zero Theme follows the system.
const (
	SystemTheme Theme = ""
	LightTheme  Theme = "light"
	DarkTheme   Theme = "dark"
)

// IfCharging picks between words that speak of money, and those for a site that only counts hours.
func (f Frame) IfCharging(words, otherwise string) string {
	if f.HoursOnly {
		return otherwise
	}
	return words
}

// Param is a value of the page's query.
func (f Frame) Param(name string) string { return f.URL.Query().Get(name) }

// With is the page's URL with one query value changed, or removed by an empty
// one. A change to anything but the position in a list goes back to its top.
func (f Frame) With(name, value string) string {
	query := f.URL.Query()
	query.Del("page")
	query.Del("before")
	query.Set(name, value)
	return Link(f.URL.Path, query)
}

// Link is a path with those of the query's values that are not empty.
func Link(path string, query url.Values) string {
	kept := url.Values{}
	for name := range query {
		if value := query.Get(name); value != "" {
			kept.Set(name, value)
		}
	}
	return (&url.URL{Path: path, RawQuery: kept.Encode()}).String()
}

// BookingURL is a booking's page.
func BookingURL(id int64) string { return "/bookings/" + strconv.FormatInt(id, 10) }

// SeriesURL is a repeating booking's page.
func SeriesURL(id int64) string { return "/series/" + strconv.FormatInt(id, 10) }

// TeamURL is a team's page.
func TeamURL(name string) string { return "/teams/" + url.PathEscape(name) }

type navItem struct {
	path, label string
	icon        Icon
}

var (
	navUse = []navItem{
		{"/", "Home", IconHome}, {"/book", "Book", IconPlus}, {"/timeline", "Timeline", IconBars}, {"/bookings", "Bookings", IconList}, {"/queue", "Queue", IconClock},
	}
	navInbox     = navItem{"/inbox", "Inbox", IconInbox}
	navApprovals = navItem{approval.Path, "Approvals", IconDone}
	navAdmin     = navItem{"/admin", "Admin", IconSliders}
	navPlanning  = navItem{"/planning", "Planning", IconTrend}
)

func (f Frame) navSite() []navItem {
	return []navItem{
		{"/fleet", "Fleet", IconFleet}, {"/teams", "Teams", IconPeople},
		{"/chargeback", f.IfCharging("Chargeback", "Usage"), IconReceipt}, {"/efficiency", "Efficiency", IconSteps},
	}
}

func (f Frame) within(item navItem) bool {
	return f.URL.Path == item.path || strings.HasPrefix(f.URL.Path, item.path+"/")
}

func initials(name string) string {
	var letters []rune
	for word := range strings.FieldsSeq(name) {
		if first := []rune(word)[0]; unicode.IsLetter(first) && len(letters) < 2 {
			letters = append(letters, unicode.ToUpper(first))
		}
	}
	return string(letters)
}

// htmxConfig turns off all that the content security policy forbids, and lets a refused quote be shown.
const htmxConfig = `{"allowEval":false,"allowScriptTags":false,"includeIndicatorStyles":false,"historyCacheSize":0,` +
	`"attributesToSettle":[],"disableInheritance":true,"timeout":30000,"responseHandling":[` +
	`{"code":"204","swap":false},{"code":"2..|409|422","swap":true},{"code":"...","swap":false,"error":true}]}`

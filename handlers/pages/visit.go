package pages

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"github.com/berth-gpu/berth/internal/admin/ops"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

// visit is one request for a page, and the means to answer it.
type visit struct {
	ui.Frame
	ctx     context.Context
	w       http.ResponseWriter
	r       *http.Request
	cookies jar
}

// handler answers a visit. An error that it returns becomes an error page.
type handler func(*visit) error

// public serves anyone. The visit has an actor if its login is good.
func (p *portal) public(serve handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// Pages hold tokens and money, and must not come back after signing out.
		w.Header().Set("Cache-Control", "no-store")
		v := &visit{ctx: ops.WithPath(r.Context(), r.URL.EscapedPath()), w: w, r: r, cookies: p.cookies}
		err := p.prepare(v)
		if err == nil {
			err = serve(v)
		}
		if err != nil {
			p.fail(v, p.Ops.NoteDenial(v.ctx, v.Actor, "page.request", err))
		}
	}
}

// private serves those who are signed in, and sends others to do so.
func (p *portal) private(serve handler) http.HandlerFunc {
	return p.public(func(v *visit) error {
		if !v.signedIn() {
			return v.toSignIn()
		}
		return serve(v)
	})
}

func (p *portal) prepare(v *visit) (err error) {
	v.Frame = ui.Frame{Now: p.Ops.Now(), Simulated: p.Simulated, URL: url.URL{Path: v.r.URL.Path, RawQuery: v.r.URL.RawQuery}}
	if theme := ui.Theme(p.cookies.get(v.r, themeCookie)); theme == ui.LightTheme || theme == ui.DarkTheme {
		v.Theme = theme
	}
	if flash := p.cookies.get(v.r, flashCookie); flash != "" && !v.fromHTMX() {
		v.Flash = flash
		p.cookies.clear(v.w, flashCookie)
	}
	if token := p.cookies.get(v.r, loginCookie); token != "" {
		actor, err := p.Auth.FromLogin(v.ctx, token)
		if err != nil && !problem.Is(err, problem.Unauthenticated) {
			return err
		}
		v.Actor = actor
	}
	if v.signedIn() {
		if v.Unread, err = p.Inbox.Unread(v.ctx, v.Actor); err != nil {
			return err
		}
		if v.Approvals, err = p.Approvals.Tally(v.ctx, v.Actor); err != nil {
			return err
		}
		if v.HoursOnly, err = p.countsHoursOnly(v); err != nil {
			return err
		}
	}
	err = v.r.ParseForm()
	if tooLarge, is := errors.AsType[*http.MaxBytesError](err); is {
		return problem.New(problem.TooLarge, "The form is larger than %d bytes.", tooLarge.Limit)
	} else if err != nil {
		return problem.New(problem.Invalid, "The address or the form cannot be read: %v.", err)
	}
	return nil
}

func (p *portal) fail(v *visit, err error) {
	if v.ctx.Err() != nil {
		return // The browser has gone.
	}
	shown, requestID := problem.From(err), v.w.Header().Get("X-Request-Id")
	if outage := p.Ops.Outage(v.ctx, err); outage != nil {
		p.Log.Log(v.ctx, ops.OutageLevel(err), "page met an outage", "error", err)
		shown = outage
	} else if shown.Code == problem.Internal {
		p.Log.ErrorContext(v.ctx, "page failed", "path", v.r.URL.Path, "error", err)
	}
	v.retryAfter(shown)
	if v.render(shown.Code.Status(), views.Failure(v.Frame, shown, requestID)) != nil {
		http.Error(v.w, shown.Error(), shown.Code.Status())
	}
}

// Refuse answers every request with p, at no cost to the database.
func Refuse(p *problem.Error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{ctx: r.Context(), w: w, r: r}
		v.retryAfter(p)
		if v.render(p.Code.Status(), views.Failure(v.Frame, p, "")) != nil {
			http.Error(w, p.Error(), p.Code.Status())
		}
	})
}

func (v *visit) retryAfter(p *problem.Error) {
	if p.RetryAfter > 0 {
		v.w.Header().Set("Retry-After", strconv.Itoa(int(p.RetryAfter.Seconds())))
	}
}

func (v *visit) signedIn() bool { return v.Actor.Kind != "" }

func (v *visit) fromHTMX() bool { return v.r.Header.Get("HX-Request") == "true" }

// render sends nothing unless the whole view could be made.
func (v *visit) render(status int, view templ.Component) error {
	var page bytes.Buffer
	if err := view.Render(v.ctx, &page); err != nil {
		return fmt.Errorf("render %s: %w", v.URL.Path, err)
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = page.WriteTo(v.w) // Nothing can be told to a browser that has gone.
	return nil
}

func (v *visit) show(view templ.Component) error { return v.render(http.StatusOK, view) }

// redirect leads on to a page, which shows flash if it is not empty.
func (v *visit) redirect(target, flash string) error {
	if flash != "" {
		v.cookies.set(v.w, flashCookie, flash, flashLifetime)
	}
	http.Redirect(v.w, v.r, target, http.StatusSeeOther)
	return nil
}

// standIn notes that the answer to a form is the page at path.
func (v *visit) standIn(path string) { v.URL = url.URL{Path: path} }

// segment is a part of the path. The router leaves it escaped if the browser escaped it unusually.
func (v *visit) segment(name string) string {
	value := chi.URLParam(v.r, name)
	if plain, err := url.PathUnescape(value); err == nil && v.r.URL.RawPath != "" {
		return plain
	}
	return value
}

// id is the number in the path.
func (v *visit) id() (int64, error) {
	id, err := strconv.ParseInt(v.segment("id"), 10, 64)
	if err != nil {
		return 0, errNoPage
	}
	return id, nil
}

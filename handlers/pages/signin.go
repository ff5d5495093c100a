package pages

import (
	"net/http"
	"net/url"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/views"
	"github.com/berth-gpu/berth/views/ui"
)

const (
	signInPath = "/auth/sign-in"
	startPath  = "/auth/start"
)

// toSignIn sends a visitor to the sign-in page, and from there back to where they were.
func (v *visit) toSignIn() error {
	signIn := func(back string) string {
		if back == "/" {
			back = ""
		}
		return ui.Link(signInPath, url.Values{"return": {back}})
	}
	switch {
	case v.fromHTMX():
		// htmx would follow a redirect, and swap the sign-in page into a part of this one.
		v.w.Header().Set("HX-Redirect", signIn(pathOf(v.r.Header.Get("HX-Current-URL"))))
		v.w.WriteHeader(http.StatusUnauthorized)
		return nil
	case v.r.Method != http.MethodPost:
		return v.redirect(signIn(v.URL.String()), "")
	case v.URL.Path == "/book":
		// The booking form fills itself in from its query, so what was typed is not lost.
		return v.redirect(signIn(ui.Link("/book", v.r.PostForm)), "")
	default:
		return v.redirect(signIn(pathOf(v.r.Referer())), "")
	}
}

// pathOf keeps a URL's path and query, and so makes it one of the portal's own.
func pathOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "/"
	}
	return auth.LocalPath(u.RequestURI())
}

func (p *portal) signIn(v *visit) error {
	if v.signedIn() {
		return v.redirect(auth.LocalPath(v.Param("return")), "")
	}
	return p.showSignIn(v, nil)
}

func (p *portal) showSignIn(v *visit, failure error) error {
	page, status := views.SignInPage{CallbackURL: p.PublicURL + auth.CallbackPath}, http.StatusOK
	if p.Auth.Configured() {
		// The state's cookie must be set on the host that the provider sends people back to.
		page.StartURL = p.PublicURL + ui.Link(startPath, url.Values{"return": {v.Param("return")}})
	}
	if failure != nil {
		shown := problem.From(failure)
		if shown.Code == problem.Internal {
			return failure
		}
		v.retryAfter(shown)
		page.Problem, status = shown.Error(), shown.Code.Status()
	}
	return v.render(status, views.SignIn(v.Frame, page))
}

func (p *portal) startSignIn(v *visit) error {
	to, err := p.Auth.Begin(v.ctx, v.Param("return"))
	if err != nil {
		return p.showSignIn(v, err)
	}
	p.cookies.set(v.w, stateCookie, to.State, auth.AttemptLifetime)
	return v.redirect(to.URL, "")
}

func (p *portal) finishSignIn(v *visit) error {
	login, err := p.Auth.Finish(v.ctx, auth.Callback{
		Code: v.Param("code"), State: v.Param("state"), CookieState: p.cookies.get(v.r, stateCookie),
		Error: v.Param("error"), ErrorDescription: v.Param("error_description"),
	})
	if err != nil {
		return p.showSignIn(v, err)
	}
	p.cookies.clear(v.w, stateCookie)
	p.cookies.set(v.w, loginCookie, login.Token, auth.LoginLifetime)
	return v.redirect(login.ReturnTo, "")
}

func (p *portal) signOut(v *visit) error {
	if v.signedIn() {
		if err := p.Auth.SignOut(v.ctx, v.Actor, p.cookies.get(v.r, loginCookie)); err != nil {
			return err
		}
	}
	p.cookies.clear(v.w, loginCookie)
	return v.redirect(signInPath, "You are signed out.")
}

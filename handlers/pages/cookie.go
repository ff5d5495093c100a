package pages

import (
	"net/http"
	"net/url"
	"time"
)

const (
	loginCookie = "berth_login"
	stateCookie = "berth_state"
	flashCookie = "berth_flash"
	themeCookie = "berth_theme"

	flashLifetime = time.Minute
	themeLifetime = 365 * 24 * time.Hour
)

// jar sets cookies that no script can read, and that other sites' forms do not carry.
type jar struct{ secure bool }

// name has, on https, the prefix that keeps sibling hosts from setting the cookie.
func (j jar) name(name string) string {
	if j.secure {
		return "__Host-" + name
	}
	return name
}

func (j jar) set(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: j.name(name), Value: url.QueryEscape(value), Path: "/", MaxAge: int(lifetime / time.Second),
		HttpOnly: true, Secure: j.secure, SameSite: http.SameSiteLaxMode,
	})
}

func (j jar) clear(w http.ResponseWriter, name string) { j.set(w, name, "", -time.Second) }

// get is empty if the cookie is missing or garbled.
func (j jar) get(r *http.Request, name string) string {
	cookie, err := r.Cookie(j.name(name))
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(cookie.Value)
	return value
}

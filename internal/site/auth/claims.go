package auth

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/prose"
	"github.com/berth-gpu/berth/internal/site/org"
)

// claims are looked up by name, since settings choose some of the names.
type claims map[string]json.RawMessage

func (c claims) has(name string) bool {
	return len(c[name]) > 0 && string(c[name]) != "null"
}

// text is empty for a claim that is absent, or not a string.
func (c claims) text(name string) string {
	var text string
	if json.Unmarshal(c[name], &text) != nil {
		return ""
	}
	return text
}

// says reports whether a claim is "true" or "false", as a boolean or as a string.
func (c claims) says(name, value string) bool {
	return string(c[name]) == value || strings.EqualFold(c.text(name), value)
}

// list reads an array of strings, or a single one. Anything else is nil.
func (c claims) list(name string) *[]string {
	if !c.has(name) {
		return nil
	}
	var list []string
	if json.Unmarshal(c[name], &list) != nil {
		var one string
		if json.Unmarshal(c[name], &one) != nil {
			return nil
		}
		list = []string{one}
	}
	list = slices.DeleteFunc(list, func(item string) bool { return item == "" || strings.ContainsRune(item, 0) })
	return &list
}

// overage reports whether Entra left the groups out because there are too many.
func (c claims) overage(groupsClaim string) bool {
	var elsewhere claims
	pointed := json.Unmarshal(c["_claim_names"], &elsewhere) == nil && elsewhere.has(groupsClaim)
	return !c.has(groupsClaim) && (pointed || groupsClaim == "groups" && c.says("hasgroups", "true"))
}

// complete reports whether userinfo has nothing to add.
func (c claims) complete(config Config) bool {
	return c.has("name") && c.has("email") && c.has("email_verified") &&
		(c.has(config.GroupsClaim) || c.overage(config.GroupsClaim)) &&
		(config.UnixClaim == "" || c.has(config.UnixClaim))
}

// fillFrom takes from userinfo only what the ID token lacks.
func (c claims) fillFrom(userinfo claims, config Config) {
	if c.overage(config.GroupsClaim) {
		delete(userinfo, config.GroupsClaim)
	}
	// A verdict counts only for the address that it came with.
	if !c.has("email") {
		delete(c, "email_verified")
	} else if lowerASCII(c.text("email")) != lowerASCII(userinfo.text("email")) {
		delete(userinfo, "email_verified")
	}
	for name, value := range userinfo {
		if !c.has(name) {
			c[name] = value
		}
	}
}

func (a answer) identity(config Config) org.Identity {
	// An odd email is dropped: mended, it might become someone else's.
	email := a.claims.text("email")
	if problem.CheckText("email", email) != nil {
		email = ""
	}
	return org.Identity{
		Issuer: config.Issuer, Subject: a.subject,
		Name:  cmp.Or(storable(a.claims.text("name")), storable(a.claims.text("preferred_username")), email, storable(a.subject)),
		Email: email, EmailUnverified: a.claims.says("email_verified", "false"),
		Groups: a.claims.list(config.GroupsClaim),
	}
}

// storable is a claim as a name or an id may be.
func storable(claim string) string { return prose.Clip(prose.Line(claim), problem.MaxText) }

// Package auth turns sign-ins and bearer tokens into actors. It knows nothing
// of handlers or cookies.
//
// Every secret is random, starts with its kind, and is stored only as a hash.
package auth

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"net/netip"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/db/change"
)

// CallbackPath is where the identity provider sends people back to.
const CallbackPath = "/auth/callback"

// Config has the portal's settings for sign-in.
type Config struct {
	PublicURL string
	// Issuer must be exactly what the provider calls itself, trailing slash included.
	Issuer, ClientID, ClientSecret string
	// Scopes default to openid, email and profile, and groups if the provider offers it.
	Scopes []string
	// HostedDomains, if there are any, admit only those whose ID token has one of them in Google's claim "hd".
	HostedDomains []string
	// GroupsClaim defaults to "groups". Without a UnixClaim, people get no Unix name.
	GroupsClaim, UnixClaim   string
	AdminGroups, AdminEmails []string
	// AuditorGroups and AuditorEmails say who may read everything.
	AuditorGroups, AuditorEmails []string
	BootstrapToken               string
	// TrustedProxies are believed when they say whom they forward for.
	TrustedProxies []netip.Prefix
}

// Auth has the operations on logins and tokens.
type Auth struct {
	db        *change.DB
	config    Config
	discovery *discovery
	keys      *keyring
	// They are apart, so that a crowd of addresses cannot make the portal forget a caller.
	callers, addresses *throttle
}

// New makes an Auth. It does not contact the provider, so that the portal
// starts, and tokens work, while the provider is down.
func New(db *change.DB, config Config) *Auth {
	config.GroupsClaim = cmp.Or(config.GroupsClaim, "groups")
	return &Auth{
		db: db, config: config, discovery: newDiscovery(config, db.Now), keys: newKeyring(db.Now),
		callers: newThrottle(db.Now), addresses: newThrottle(db.Now),
	}
}

// Configured reports whether people can sign in.
func (a *Auth) Configured() bool {
	return a.config.Issuer != "" && a.config.ClientID != ""
}

// rights are what the settings give a person.
type rights struct{ admin, auditor bool }

func (c Config) rightsOf(groups []string, email string, emailUnverified bool) rights {
	named := func(byGroup, byEmail []string) bool {
		inGroup := slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(byGroup, group) })
		return inGroup || listed(byEmail, email) && !emailUnverified
	}
	return rights{admin: named(c.AdminGroups, c.AdminEmails), auditor: named(c.AuditorGroups, c.AuditorEmails)}
}

// listed looks for an email or a domain.
func listed(list []string, name string) bool {
	return name != "" && slices.ContainsFunc(list, func(item string) bool { return lowerASCII(item) == lowerASCII(name) })
}

// lowerASCII leaves other letters alone: Unicode folds the Kelvin sign to "k",
// which would make two mailboxes one.
func lowerASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, text)
}

// A prefix lets people and secret scanners tell what a leaked secret is.
const (
	loginPrefix          = "berth_login_"
	serviceAccountPrefix = "berth_sa_"
	personalPrefix       = "berth_user_"
	terminalPrefix       = "berth_terminal_"
	joinPrefix           = "berth_join_"
	nodePrefix           = "berth_node_"
)

func newSecret(prefix string) string { return prefix + rand.Text() }

// Hash is what is stored of a secret. It needs no salt or stretching, since a secret has at least 128 random bits.
func Hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/notify"
	"github.com/berth-gpu/berth/internal/site/org"
)

const (
	defaultListen     = "127.0.0.1:8080"
	minBootstrapToken = 32
)

// Settings are what the environment says about a portal.
type Settings struct {
	Listen string
	// MetricsListen is where /metrics needs no token; empty for nowhere.
	MetricsListen string
	// TLS is zero for plain HTTP.
	TLS     TLSFiles
	LogJSON bool
	// URL is empty to derive it from the address that the portal listens on.
	URL string
	// DatabaseURL is empty for the embedded server, which keeps its data in DataDir.
	DatabaseURL, DataDir, PostgresBin string
	SignIn                            auth.Config
	Mail                              notify.SMTP
	LogLevel                          slog.Level
	// StopDelay is how long a portal that has been told to stop serves on, while /readyz fails.
	StopDelay time.Duration
}

// ReadSettings reads and checks the settings. Its error names every one that is wrong.
func ReadSettings(getenv func(string) string) (Settings, error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	s := Settings{
		Listen:      cmp.Or(get("BERTH_LISTEN"), defaultListen),
		URL:         strings.TrimRight(get("BERTH_URL"), "/"),
		DatabaseURL: get("BERTH_DATABASE_URL"),
		DataDir:     get("BERTH_DATA_DIR"),
		PostgresBin: get("BERTH_POSTGRES_BIN"),
		SignIn: auth.Config{
			Issuer:         get("BERTH_OIDC_ISSUER"),
			ClientID:       get("BERTH_OIDC_CLIENT_ID"),
			ClientSecret:   get("BERTH_OIDC_CLIENT_SECRET"),
			Scopes:         words(get("BERTH_OIDC_SCOPES")),
			HostedDomains:  words(get("BERTH_OIDC_HOSTED_DOMAINS")),
			GroupsClaim:    get("BERTH_OIDC_GROUPS_CLAIM"),
			UnixClaim:      get("BERTH_OIDC_UNIX_CLAIM"),
			AdminGroups:    commaList(get("BERTH_ADMIN_GROUPS")),
			AuditorGroups:  commaList(get("BERTH_AUDITOR_GROUPS")),
			AuditorEmails:  words(get("BERTH_AUDITOR_EMAILS")),
			AdminEmails:    words(get("BERTH_ADMIN_EMAILS")),
			BootstrapToken: get("BERTH_BOOTSTRAP_TOKEN"),
		},
	}
	var errs []error
	wrong := func(name, format string, args ...any) {
		errs = append(errs, fmt.Errorf("%s: %s", name, fmt.Sprintf(format, args...)))
	}
	if !isAddress(s.Listen) {
		wrong("BERTH_LISTEN", "must be an address and port such as %s, not %q", defaultListen, s.Listen)
	}
	if u := webURL(s.URL); s.URL != "" && (u == nil || u.Path != "") {
		wrong("BERTH_URL", "must be such as https://berth.example.org, without a path")
	}
	s.readOperation(get, wrong)
	if level := get("BERTH_LOG_LEVEL"); level != "" && s.LogLevel.UnmarshalText([]byte(level)) != nil {
		wrong("BERTH_LOG_LEVEL", "must be debug, info, warn or error, not %q", level)
	}
	checkSignIn(s.SignIn, wrong)
	s.SignIn.TrustedProxies = readProxies(get("BERTH_TRUSTED_PROXIES"), wrong)
	s.StopDelay = readStopDelay(get("BERTH_STOP_DELAY"), len(s.SignIn.TrustedProxies) > 0, wrong)
	s.Mail = readMail(get, wrong)
	return s, errors.Join(errs...)
}

// readOperation reads the settings for TLS, logs and metrics.
func (s *Settings) readOperation(get func(string) string, wrong func(name, format string, args ...any)) {
	if s.MetricsListen = get("BERTH_METRICS_LISTEN"); s.MetricsListen != "" && !isAddress(s.MetricsListen) {
		wrong("BERTH_METRICS_LISTEN", "must be an address and port such as 127.0.0.1:9464, not %q", s.MetricsListen)
	}
	format := strings.ToLower(get("BERTH_LOG_FORMAT"))
	if s.LogJSON = format == "json"; format != "" && format != "text" && format != "json" {
		wrong("BERTH_LOG_FORMAT", "must be text or json, not %q", format)
	}
	switch s.TLS = (TLSFiles{Cert: get("BERTH_TLS_CERT"), Key: get("BERTH_TLS_KEY")}); {
	case (s.TLS.Cert == "") != (s.TLS.Key == ""):
		wrong("BERTH_TLS_CERT", "and BERTH_TLS_KEY go together")
	case s.TLS.Cert != "" && !strings.HasPrefix(s.URL, "https://"):
		wrong("BERTH_URL", "must begin with https:// and have the certificate's name, since BERTH_TLS_CERT is set")
	}
}

func isAddress(text string) bool {
	_, port, err := net.SplitHostPort(text)
	_, notPort := strconv.ParseUint(port, 10, 16)
	return err == nil && notPort == nil
}

func readProxies(text string, wrong func(name, format string, args ...any)) (proxies []netip.Prefix) {
	for _, word := range words(text) {
		network, err := netip.ParsePrefix(word)
		if address, notAddress := netip.ParseAddr(word); notAddress == nil {
			network = netip.PrefixFrom(address, address.BitLen())
		} else if err != nil {
			wrong("BERTH_TRUSTED_PROXIES", "%q is not an address, or a network such as 10.0.0.0/24", word)
		}
		proxies = append(proxies, network)
	}
	return proxies
}

func checkSignIn(c auth.Config, wrong func(name, format string, args ...any)) {
	switch {
	case c.Issuer != "" && webURL(c.Issuer) == nil:
		wrong("BERTH_OIDC_ISSUER", "must be a URL such as https://login.example.org")
	case c.Issuer == "" && c.ClientID+c.ClientSecret != "":
		wrong("BERTH_OIDC_ISSUER", "is required with BERTH_OIDC_CLIENT_ID and BERTH_OIDC_CLIENT_SECRET")
	case c.Issuer != "" && c.ClientID == "":
		wrong("BERTH_OIDC_CLIENT_ID", "is required with BERTH_OIDC_ISSUER")
	}
	if slices.Contains(c.AdminGroups, org.Everyone) {
		wrong("BERTH_ADMIN_GROUPS", "may not have %s: only a team's members can be everyone", org.Everyone)
	}
	if slices.Contains(c.AuditorGroups, org.Everyone) {
		wrong("BERTH_AUDITOR_GROUPS", "may not have %s: only a team's members can be everyone", org.Everyone)
	}
	for _, email := range c.AuditorEmails {
		if !strings.Contains(email, "@") {
			wrong("BERTH_AUDITOR_EMAILS", "%q is not an email address", email)
		}
	}
	for _, email := range c.AdminEmails {
		if !strings.Contains(email, "@") {
			wrong("BERTH_ADMIN_EMAILS", "%q is not an email address", email)
		}
	}
	if n := len(c.BootstrapToken); n > 0 && n < minBootstrapToken {
		wrong("BERTH_BOOTSTRAP_TOKEN", "must have at least %d characters, not %d", minBootstrapToken, n)
	}
}

// webURL is nil unless text is a plain http or https URL.
func webURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return nil
	}
	return u
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// commaList keeps the spaces inside an item, which group names may have.
func commaList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

package server

// Topic is some settings that belong together, as help and the docs describe them.
type Topic struct {
	Title string
	// Page is the one in docs that says more.
	Page     string
	Settings []Described
}

// Described is one setting. Default is empty if it has none. Both texts put code in backticks.
type Described struct{ Name, Default, Meaning string }

// Topics has every setting that ReadSettings reads, and a test holds it to that.
var Topics = []Topic{
	{"Serving", "operations.md#set-up-a-portal", []Described{
		{"BERTH_LISTEN", "`" + defaultListen + "`", "Address and port. Port 0 picks a free one, which the log shows"},
		{"BERTH_URL", "`http://` and the address", "Where people reach the portal, without a path. With `https`, cookies are Secure and HSTS is sent"},
		{"BERTH_TLS_CERT", "", "A certificate with its chain, as a PEM file, which is read again when it changes. It needs `BERTH_URL`. Without it the portal speaks plain HTTP"},
		{"BERTH_TLS_KEY", "", "That certificate's key, as a PEM file"},
		{"BERTH_TRUSTED_PROXIES", "", "The addresses or networks of proxies whose `X-Forwarded-For` is believed, for request rates"},
		{"BERTH_STOP_DELAY", "`5s` with trusted proxies, else `0s`", "How long a portal that is told to stop serves on, while `/readyz` fails"},
	}},
	{"Database", "operations.md#the-embedded-postgres", []Described{
		{"BERTH_DATABASE_URL", "the embedded server", "Postgres 15 or later, as `postgres://USER:PASSWORD@HOST/DATABASE`. The user must be able to create the extension `btree_gist`"},
		{"BERTH_DATA_DIR", "`/var/lib/berth/serve` for root, else `berth/serve` in the user's data folder", "The embedded server's folder"},
		{"BERTH_POSTGRES_BIN", "searched for", "The folder with `postgres` and `initdb`, for the embedded server"},
	}},
	{"Sign-in", "sign-in.md", []Described{
		{"BERTH_OIDC_ISSUER", "", "Exactly what the provider calls itself, trailing slash included. Without it, only tokens work"},
		{"BERTH_OIDC_CLIENT_ID", "", "The client that is registered there"},
		{"BERTH_OIDC_CLIENT_SECRET", "", "That client's secret"},
		{"BERTH_OIDC_SCOPES", "`openid email profile`, and `groups` if the provider offers it", "The scopes to ask for"},
		{"BERTH_OIDC_GROUPS_CLAIM", "`groups`", "The top-level claim that has group names, as a list or one string"},
		{"BERTH_OIDC_HOSTED_DOMAINS", "", "For Google: the Workspace domains that may sign in, by the ID token's claim `hd`"},
		{"BERTH_OIDC_UNIX_CLAIM", "", "The claim that has a person's user name on the nodes, which ties processes to them. Choose one that people cannot edit"},
		{"BERTH_ADMIN_GROUPS", "", "The groups whose members are admins, with commas between"},
		{"BERTH_ADMIN_EMAILS", "", "The email addresses of admins"},
		{"BERTH_AUDITOR_GROUPS", "", "The groups whose members are auditors, with commas between"},
		{"BERTH_AUDITOR_EMAILS", "", "The email addresses of auditors"},
		{"BERTH_BOOTSTRAP_TOKEN", "", "An admin's bearer token, of 32 characters or more. It works only while it is set"},
	}},
	{"Email", "messages.md", []Described{
		{"BERTH_SMTP_HOST", "", "The SMTP server's name. Without it, no message goes by email"},
		{"BERTH_SMTP_FROM", "", "The sender, such as `Berth <berth@example.org>`. Required with a host"},
		{"BERTH_SMTP_SECURITY", "`starttls`", "`starttls`, which never falls back to the clear; `tls`; or `none`, without a password. The certificate is checked against the system's authorities"},
		{"BERTH_SMTP_PORT", "587; 465 for `tls`, 25 for `none`", "The server's port"},
		{"BERTH_SMTP_USER", "", "For a server that wants one"},
		{"BERTH_SMTP_PASSWORD", "", "That user's password"},
	}},
	{"Logs and metrics", "operations.md#logs", []Described{
		{"BERTH_LOG_LEVEL", "`info`", "`debug`, `info`, `warn` or `error`. `debug` logs every request"},
		{"BERTH_LOG_FORMAT", "`text`", "`text` or `json`"},
		{"BERTH_METRICS_LISTEN", "", "A second address and port, on which `/metrics` needs no token"},
	}},
}

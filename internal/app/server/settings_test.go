package server_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/app/server"
)

func read(assignments ...string) (server.Settings, error) {
	env := map[string]string{}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		env[name] = value
	}
	return server.ReadSettings(func(name string) string { return env[name] })
}

func TestAWrongSettingIsNamed(t *testing.T) {
	t.Parallel()
	for assignment, name := range map[string]string{
		"BERTH_LISTEN=8080":                           "BERTH_LISTEN",
		"BERTH_LISTEN=127.0.0.1:99999":                "BERTH_LISTEN",
		"BERTH_URL=berth.example.org":                 "BERTH_URL",
		"BERTH_URL=https://example.org/berth":         "BERTH_URL",
		"BERTH_LOG_LEVEL=loud":                        "BERTH_LOG_LEVEL",
		"BERTH_LOG_FORMAT=xml":                        "BERTH_LOG_FORMAT",
		"BERTH_METRICS_LISTEN=9464":                   "BERTH_METRICS_LISTEN",
		"BERTH_TLS_KEY=tls.key":                       "BERTH_TLS_CERT",
		"BERTH_OIDC_ISSUER=login.example.org":         "BERTH_OIDC_ISSUER",
		"BERTH_OIDC_CLIENT_SECRET=hunter2":            "BERTH_OIDC_ISSUER",
		"BERTH_OIDC_ISSUER=https://login.example.org": "BERTH_OIDC_CLIENT_ID",
		"BERTH_ADMIN_GROUPS=ops,*":                    "BERTH_ADMIN_GROUPS",
		"BERTH_AUDITOR_GROUPS=*":                      "BERTH_AUDITOR_GROUPS",
		"BERTH_ADMIN_EMAILS=ada":                      "BERTH_ADMIN_EMAILS",
		"BERTH_BOOTSTRAP_TOKEN=hunter2":               "BERTH_BOOTSTRAP_TOKEN",
	} {
		_, err := read(assignment)
		require.Error(t, err, assignment)
		assert.Regexp(t, "^"+name+": ", err.Error())
		assert.NotContains(t, err.Error(), "hunter2")
	}

	_, err := read("BERTH_LISTEN=8080", "BERTH_LOG_LEVEL=loud")
	assert.ErrorContains(t, err, "BERTH_LISTEN")
	assert.ErrorContains(t, err, "BERTH_LOG_LEVEL")
}

func TestSettingsAreReadAsPeopleWriteThem(t *testing.T) {
	t.Parallel()
	s, err := read("BERTH_URL=https://berth.example.org/\r", "BERTH_ADMIN_GROUPS=GPU Admins, /it/ops,",
		"BERTH_ADMIN_EMAILS=ada@example.org, leo@example.org", "BERTH_OIDC_ISSUER=https://login.example.org/", "BERTH_OIDC_CLIENT_ID=berth")

	require.NoError(t, err)
	assert.Equal(t, "127.0.0.1:8080", s.Listen)
	assert.Equal(t, "https://berth.example.org", s.URL)
	assert.Equal(t, "https://login.example.org/", s.SignIn.Issuer, "an issuer must match exactly")
	assert.Equal(t, []string{"GPU Admins", "/it/ops"}, s.SignIn.AdminGroups)
	assert.Equal(t, []string{"ada@example.org", "leo@example.org"}, s.SignIn.AdminEmails)
}

package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/site/notify"
)

func TestMailSettingsDefaultToStartTLSAndAWrongOneIsNamed(t *testing.T) {
	t.Parallel()
	const host, from = "BERTH_SMTP_HOST=smtp.example.org", "BERTH_SMTP_FROM=berth@example.org"
	s, err := read(host, from)
	require.NoError(t, err)
	assert.Equal(t, notify.SMTP{Host: "smtp.example.org", Port: 587, Security: notify.StartTLS, From: "berth@example.org"}, s.Mail)

	for name, given := range map[string][]string{
		"BERTH_SMTP_HOST:":     {from},
		"BERTH_SMTP_FROM:":     {host},
		"BERTH_SMTP_PORT:":     {host, from, "BERTH_SMTP_PORT=smtp"},
		"BERTH_SMTP_USER:":     {host, from, "BERTH_SMTP_PASSWORD=hunter2"},
		"BERTH_SMTP_SECURITY:": {host, from, "BERTH_SMTP_SECURITY=none", "BERTH_SMTP_USER=berth", "BERTH_SMTP_PASSWORD=hunter2"},
	} {
		_, err := read(given...)
		require.ErrorContains(t, err, name)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

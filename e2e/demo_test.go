package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The demo makes up a year when it starts, so its tests share one.
func TestTheDemo(t *testing.T) {
	t.Parallel()
	url := demo(t)
	t.Run("a refusal leads to a booking, and a window is planned", func(t *testing.T) { bookAndPlanInTheDemo(t, url) })
	t.Run("every page is accessible in both themes, and fits a phone", func(t *testing.T) { auditTheDemo(t, url) })
}

func bookAndPlanInTheDemo(t *testing.T, url string) {
	page := openBrowser(t)
	become := func(persona, path string) {
		page.Go(url + path)
		page.Follow("text=Sign in with your organisation")
		page.Follow("button[value=" + persona + "]")
	}

	become("rita", "/inbox")
	assert.Contains(t, page.Text(".messages"), "paper deadline run")
	page.Go(url + "/queue")
	assert.Contains(t, page.Text("#shares"), "4 by boost")
	assert.Contains(t, page.Text("#unmet"), "Refused")
	for _, pool := range []string{"l40s", "h100", "a100"} {
		page.Go(url + "/book?gpus=2&pool=" + pool)
		assert.Equal(t, "Starts now", page.Text("#quote h2"), "a visitor has room in %s", pool)
	}
	page.Fill("label=Name", "Too large")
	page.Fill("label=GPUs", "16")
	page.WaitText("the quota of vision is 12.")
	require.Equal(t, http.StatusOK, page.Follow("#quote form:has([name=interruptible]) button"))
	assert.Equal(t, "Too large", page.Text("h1"))
	assert.Contains(t, page.Text(".facts"), "Interruptible")
	page.Follow("text=Sign out")

	// The classes follow the team.
	become("ada", "/book?team=vision&class=production")
	assert.Contains(t, page.Text("#classes"), "production")
	page.Fill("label=Team", "language")
	page.WaitText("Overtakes bookings that wait")
	page.WaitText("Cost to language")
	assert.NotContains(t, page.Text("#classes"), "production")

	page.Go(url + "/fleet")
	page.Follow("text=Plan maintenance")
	page.Click("[name=on][value=pool]")
	page.Fill("#pool", "a100")
	page.Fill("label=Reason", "New cooling")
	page.Follow("#plan button:not([type])")
	assert.Contains(t, page.Text("#preview"), "sim-to-real sweep Stopped")
	assert.NotContains(t, page.Text("#standing"), "New cooling")
	page.Fill("label=Duration", "3h")
	page.WaitText("The form has changed: preview it again")
	page.Follow("#plan button:not([type])")
	require.Equal(t, http.StatusOK, page.Follow("text=Plan this window"))
	assert.Regexp(t, "Pool a100 Coming window .* for 3 h New cooling", page.Text("#standing"))
}

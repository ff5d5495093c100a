package e2e

import (
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
	"github.com/berth-gpu/berth/e2e/browser"
)

const (
	firstGPU  = "GPU-5f1c0a52-0000-4000-8000-00000000000a"
	secondGPU = "GPU-5f1c0a52-0000-4000-8000-00000000000b"
)

// One euro a GPU-second, so that a cost can be checked against the seconds held.
const organisation = `
settings: {currency: EUR, timezone: UTC}
pools:
  - name: h100
    match: {model: "*H100*"}
    rates: [{from: 2020-01-01, per_gpu_hour: "3600"}]
teams:
  - name: vision
    oidc_groups: [/research/vision]
`

func TestAResearcherBooksTwoGPUsUsesThemAndTheTeamPays(t *testing.T) {
	t.Parallel()
	nvml := nvmltest.Install(t, nvmltest.NewMachine(nvmltest.H100(0, firstGPU), nvmltest.H100(1, secondGPU)))
	s, page := serve(t, false), openBrowser(t)
	s.apply(organisation)
	s.signIn(page, admin, "/admin")
	s.addNode(page, "dgx-1", nvml)
	page.WaitText("Reporting")
	page.Follow("text=Sign out")

	s.signIn(page, researcher, "/book")
	require.Contains(t, page.Text(".pool"), "2 of 2 free now")
	page.Fill("label=GPUs", "3")
	page.WaitText("Needs 3 h100; the pool has only 2.")
	page.Click("[data-fill=gpus][value='2']")
	page.Fill("label=Duration", "90 min")
	page.Fill("label=Name", "First <run>")
	page.WaitText("€10,800.00")
	require.Contains(t, page.Text("#quote"), "Starts now")
	require.Equal(t, http.StatusOK, page.Follow("button[form=book]"))

	bookingURL := page.URL()
	assert.Equal(t, "First <run>", page.Text("h1"))
	assert.Contains(t, page.Text("#standing"), "Active")
	assert.Equal(t, "export CUDA_VISIBLE_DEVICES="+firstGPU+","+secondGPU, page.Text(".commands dd:nth-of-type(2) code"))
	assert.Equal(t, 2, strings.Count(page.Text("#gpus"), "Idle"))

	// The page follows by itself, and the keyboard stays where it was.
	browser.Eval[bool](page, `document.querySelector("a[href$='/edit']").focus(), true`)
	nvml.SetGPU(nvmltest.LoadedH100(0, firstGPU, os.Getpid()))
	page.WaitText(strconv.Itoa(os.Getpid()))
	assert.Equal(t, "Edit", browser.Eval[string](page, "document.activeElement.textContent"))

	// The process is older than the run and has no owner, so it is a stranger's until it is claimed.
	page.WaitText("That process is mine")
	require.Equal(t, http.StatusOK, page.Follow("text=That process is mine"))
	page.Go(bookingURL)
	page.WaitText("dgx-1 GPU 0 Busy")
	assert.Contains(t, page.Text("#gpus"), "dgx-1 GPU 1 Idle")

	// A process that outlived the booking would be charged as its overrun.
	nvml.SetGPU(nvmltest.H100(0, firstGPU))
	page.WaitText("dgx-1 GPU 0 Idle 0% ")
	page.Click("text=Release")
	require.Equal(t, http.StatusOK, page.Follow("text=Release now"))
	assert.Contains(t, page.Text("#standing"), "Ended")
	held := browser.Eval[[]time.Time](page, `[...document.querySelectorAll(".facts time")].map((e) => e.dateTime)`)
	require.Len(t, held, 2)
	require.True(t, held[1].After(held[0]))
	cost := "€" + strconv.Itoa(2*int(held[1].Sub(held[0])/time.Second)) + ".00"

	page.Go(s.url + "/chargeback?month=" + held[1].Format("2006-01"))
	page.ReloadUntil("Total so far " + cost)
	assert.Regexp(t, "First <run> Rita Researcher .* h100 €3,600.00 .* "+regexp.QuoteMeta(cost)+"$", page.Text("#charges tbody"))
	page.Follow("text=First <run>")
	page.Follow("text=Open the booking and its charts")
	assert.Equal(t, bookingURL, page.URL())
}

// The test above gets groups from userinfo alone; here they are in the ID token.
func TestSigningInAndOutWithClaimsInTheIDToken(t *testing.T) {
	t.Parallel()
	s, page := serve(t, true), openBrowser(t)
	s.apply(organisation)

	page.Go(s.url + "/teams/vision")
	page.Follow("text=Sign in with your organisation")
	assert.Equal(t, http.StatusUnauthorized, s.provider.Deny(page))
	assert.Contains(t, page.Text(".notice"), "access_denied")

	s.signIn(page, researcher, "/teams/vision")
	assert.Contains(t, page.Text("#members"), "Rita Researcher Member")
	assert.Empty(t, browser.Eval[string](page, "document.cookie"))
	assert.Equal(t, http.StatusForbidden, page.Go(s.url+"/admin"))

	// A page that is left open goes to the sign-in by itself once its login has ended.
	page.Go(s.url + "/queue")
	browser.Eval[bool](page, `fetch("/auth/sign-out", {method: "POST"}).then((response) => response.ok)`)
	page.WaitText("Sign in to Berth")
	assert.Equal(t, s.url+"/auth/sign-in?return=%2Fqueue", page.URL())
}

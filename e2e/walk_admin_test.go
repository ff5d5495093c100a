package e2e

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/e2e/browser"
)

const minuteField = "2006-01-02T15:04"

func (w *walk) chooseSettings() {
	assert.Contains(w.t, w.page.Text("#first-start"), "Done Sign-in works")
	w.look("first-start")
	w.follow("Admin", "Settings")
	w.fill("Currency", "EUR", "Notice before an interruption", "3s")
	w.follow("Save the settings")
	w.look("settings")
}

func (w *walk) enrolNodes() {
	w.follow("Home", "Get the command")
	w.look("join-token")
	w.startAgents(w.page, w.nodes)
	for name := range w.nodes {
		w.page.WaitText(name + " Reporting")
	}
	w.look("nodes")
}

func (w *walk) namePool() {
	w.follow("Admin", "Pools", "Change h100-80gb-hbm3")
	w.fill("Name", "h100")
	w.follow("Save the pool")
	w.page.ReloadUntil("h100 NVIDIA H100 80GB HBM3 24")
	w.look("pools")
}

func (w *walk) makeTeam(name, quota string) {
	w.follow("Teams", "Make a team")
	w.fill("Name", name, "Cost centre", "CC-"+quota, "Group of members", "/research/"+name, "Group of leads", "/research/"+name+"/leads")
	w.look("new-team")
	w.follow("Make the team")
	w.look("team")
	w.follow("Settings and quotas", "Change the quota in h100")
	w.fill("GPUs", quota)
	w.follow("Preview")
	w.look("quota")
	w.follow("Set this quota")
	assert.Contains(w.t, w.page.Text("#quotas"), "h100 "+quota+" No limit")
}

// The rate is a cent a GPU-second, so that a cost can be checked against the seconds held.
func (w *walk) setRateAndClass() {
	w.follow("Home", "Set a rate")
	w.look("rates")
	w.follow("h100")
	w.fill("From", w.lastMonth().Format(time.DateOnly), "Per GPU-hour", "36")
	w.follow("Set the rate")
	w.look("rate")

	w.follow("Admin", "Classes", "Change urgent")
	w.page.Click("text=vision")
	w.fill("Price factor", "2")
	w.look("class")
	w.follow("Save the class")
	assert.Regexp(w.t, "urgent 40 [^×]* vision × 2 ", w.page.Text("main table"))
	w.look("classes")
	w.follow("Home")
	assert.NotContains(w.t, w.page.Text("main"), "Set up Berth")
}

func (w *walk) setPolicies() {
	w.follow("Admin", "Approvals Which")
	w.fill("Name", "long", "Longer than", "1d")
	w.follow("Save the rule")
	w.look("approval-rules")

	w.follow("Admin", "Idle policies")
	w.page.Click("[name=action][value=reclaim]")
	w.fill("Idle for", "5s")
	w.follow("Preview")
	w.look("idle-policy")
	w.follow("Turn this policy on")
}

// The year before last month is imported as history on the page, and all since is billed from a terminal.
func (w *walk) importPastUse() {
	month := w.lastMonth()
	w.follow("Admin", "Import")
	w.page.Click("text=History only")
	browser.Eval[bool](w.page, `{
		const chosen = new DataTransfer();
		chosen.items.add(new File([`+strconv.Quote(pastUse(month.AddDate(-1, 0, 0), month))+`], "usage.csv"));
		document.getElementById("file").files = chosen.files;
		true }`)
	w.page.Click("text=Preview")
	w.page.WaitText("Would add")
	w.look("import")
	w.page.Click("text=Import this file")
	w.page.WaitText("Imported")

	run(w.t, w.asBootstrap(), w.berth, "import", "usage", fileOf(w.t, pastUse(month, w.today)))
	w.follow("See it in chargeback")
	assert.Contains(w.t, w.page.Text("#trend"), "Nothing was billed. The highest had ")
	w.look("chargeback")
}

func (w *walk) asBootstrap() []string {
	return []string{"BERTH_URL=" + w.url, "BERTH_TOKEN=" + bootstrapToken}
}

// pastUse is a usage file in which each team has a job every day, and vision's second one waits for its first.
func pastUse(from, until time.Time) string {
	random := rand.New(rand.NewPCG(1, 2))
	var file strings.Builder
	file.WriteString("team,pool,user,project,gpus,submit,start,end\n")
	job := func(who string, gpus int, submit, start time.Time) (end time.Time) {
		end = start.Add(time.Duration(2+random.IntN(6)) * time.Hour)
		fmt.Fprintf(&file, "%s,%d,%s,%s,%s\n", who, gpus, submit.Format(time.DateTime), start.Format(time.DateTime), end.Format(time.DateTime))
		return end
	}
	for day := from; day.Before(until); day = day.AddDate(0, 0, 1) {
		morning := day.Add(8 * time.Hour)
		free := job("vision,h100,rita,atlas", 8, morning, morning)
		job("vision,h100,leo,birch", 4, morning.Add(time.Hour), free)
		job("language,h100,omar,", 8<<random.IntN(2), morning, morning)
	}
	return file.String()
}

func (w *walk) planDriverUpgrade() {
	w.follow("Admin", "Maintenance")
	w.page.Click("text=A pool")
	w.fill("Start", w.saturday().Add(12*time.Hour).Format(minuteField), "Duration", "2h", "Reason", "Driver upgrade")
	w.follow("Preview")
	assert.Contains(w.t, w.page.Text("#preview"), "weekend run")
	w.look("maintenance-clash")

	w.fill("Start", w.saturday().AddDate(0, 0, 2).Add(9*time.Hour).Format(minuteField))
	w.follow("Preview")
	assert.NotContains(w.t, w.page.Text("#preview"), "weekend run")
	w.follow("Plan this window")
	assert.Contains(w.t, w.page.Text("#standing"), "Coming window")
	assert.Contains(w.t, w.page.Text("#standing"), "Driver upgrade")
	w.look("maintenance")
}

func (w *walk) decideWhetherToBuy() {
	w.follow("Planning")
	assert.Contains(w.t, w.page.Text(".capacity-review"), "GPUs now Most needed h100")
	w.look("planning")
	w.follow("Forecast")
	w.look("forecast")
	w.follow("What if")
	w.fill("Nodes to add", "1")
	w.follow("Replay")
	w.page.WaitText("Side by side")
	assert.Contains(w.t, w.page.Text("main"), "GPUs – 24 32")
	w.look("what-if")
}

// The site had no GPU yesterday, so the interval goes on until now.
func (w *walk) findWhoHadAGPU() {
	w.follow("Admin", "Who had this GPU?")
	w.fill("GPU", gpuUUID(1, 0), "From", w.today.AddDate(0, 0, -1).Format(minuteField))
	w.follow("Look it up")
	assert.Regexp(w.t, "Rita Researcher vision First <run> ", w.page.Text("main"))
	w.look("who-had")
}

package e2e

import (
	"encoding/base64"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"github.com/berth-gpu/berth/e2e/browser"
)

func (w *walk) approve(bookingURL string) {
	w.follow("Approvals")
	w.look("approvals")
	w.page.Follow("main tbody a")
	assert.Contains(w.t, w.page.Text("main"), "€13,824.00")
	w.look("request")
	w.follow("Approve")
	w.page.Go(bookingURL)
	assert.Contains(w.t, w.page.Text("#standing"), "Scheduled")
}

func (w *walk) openLastMonth() {
	w.follow("Chargeback", "Previous month")
}

func (w *walk) disputeALine() {
	w.openLastMonth()
	w.look("statement")
	w.page.Follow("#charges tbody a")
	w.fill("Reason to dispute it", "The disk was full for half of these runs.")
	w.look("dispute")
	w.follow("Dispute this line")
	assert.Contains(w.t, w.page.Text("#disputes"), "The disk was full for half of these runs.")
	w.look("disputed")
}

func (w *walk) setABudget() {
	w.follow("Teams", "vision", "Set a budget")
	w.fill("Amount", "60000")
	w.look("budget")
	w.follow("Save the budget")
	assert.Contains(w.t, w.page.Text("main"), "Of a budget of €60,000.00")
	w.look("team-with-budget")
}

func (w *walk) exportForFinance() {
	w.openLastMonth()
	file := browser.Eval[string](w.page, `fetch(document.querySelector(".exports a[href*=xlsx]").href)
		.then((response) => response.arrayBuffer()).then((content) => btoa(String.fromCharCode(...new Uint8Array(content))))`)
	book, err := excelize.OpenReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(file)))
	require.NoError(w.t, err)
	defer book.Close()
	rows, err := book.GetRows("Teams", excelize.Options{RawCellValue: true})
	require.NoError(w.t, err)
	_, total, _ := strings.Cut(w.page.Text("text=Sign off"), "€")
	assert.Subset(w.t, rows[1], []string{"vision", "CC-8", strings.NewReplacer(",", "", ".00", "").Replace(total)})
}

// Imported use is neither busy nor idle, so only this month has a waste to find.
func (w *walk) findLargestWaste() {
	w.openLastMonth()
	assert.Contains(w.t, w.page.Text("main"), "Known only for bookings that an agent saw")
	w.follow("Next month")
	w.page.ReloadUntil("notebook")
	assert.Regexp(w.t, `notebook \d+% [<\d.]+ €\d`, w.page.Text("#wastes"))
	w.look("wastes")
	w.follow("Idle by cause")
	assert.Contains(w.t, w.page.Text("#idle"), "Never started")
	w.look("efficiency")
}

package e2e

import (
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/agent/nvml/nvmltest"
	"github.com/berth-gpu/berth/e2e/browser"
)

func (w *walk) runOnOneGPU() {
	assert.Regexp(w.t, `h100 +24 of 24 +now`, w.typed(0, "status"))
	printed := w.typed(0, "run", "--for", "1h", "--node", "gpu-2", "--", "sh", "-c", "echo on $CUDA_VISIBLE_DEVICES")
	assert.Contains(w.t, printed, "on "+gpuUUID(2, 0)+"\n")
	assert.Contains(w.t, w.typed(0, "list", "--all"), "ended, completed")
}

// endedBooking has the times between which it held two GPUs.
type endedBooking struct {
	url        string
	start, end time.Time
}

func (w *walk) bookUseAndRelease() endedBooking {
	page, nvml := w.page, w.nodes["gpu-1"]
	w.follow("Home")
	w.look("home")
	w.follow("Book")
	require.Contains(w.t, page.Text(".pool"), "24 of 24 free now")
	w.fill("GPUs", "25")
	page.WaitText("Needs 25 h100; the pool has only 24.")
	page.Click("[data-fill=gpus][value='2']")
	page.Click("text=Where it may run")
	w.fill("Nodes", "gpu-1", "Duration", "90 min", "Name", "First <run>")
	page.WaitText("€108.00")
	require.Contains(w.t, page.Text("#quote"), "Starts now")
	w.look("book")
	url := w.book()
	assert.Equal(w.t, "First <run>", page.Text("h1"))
	assert.Contains(w.t, page.Text("#standing"), "Active")
	assert.Equal(w.t, "export CUDA_VISIBLE_DEVICES="+gpuUUID(1, 0)+","+gpuUUID(1, 1), page.Text(".commands dd:nth-of-type(2) code"))
	assert.Equal(w.t, 2, strings.Count(page.Text("#gpus"), "Idle"))

	// The page follows by itself, and the keyboard stays where it was.
	browser.Eval[bool](page, `document.querySelector("a[href$='/edit']").focus(), true`)
	nvml.SetGPU(nvmltest.LoadedH100(0, gpuUUID(1, 0), os.Getpid()))
	page.WaitText(strconv.Itoa(os.Getpid()))
	assert.Equal(w.t, "Edit", browser.Eval[string](page, "document.activeElement.textContent"))

	// The process is older than the run and has no owner, so it is a stranger's until it is claimed.
	page.ReloadUntil("That process is mine")
	w.look("stranger")
	w.follow("That process is mine")
	page.Go(url)
	page.ReloadUntil("gpu-1 GPU 0 Busy")
	assert.Contains(w.t, page.Text("#gpus"), "gpu-1 GPU 1 Idle")

	// A process that outlived the booking would be charged as its overrun.
	nvml.SetGPU(nvmltest.H100(0, gpuUUID(1, 0)))
	page.ReloadUntil("gpu-1 GPU 0 Idle 0% ")
	page.Click("text=Release")
	w.follow("Release now")
	assert.Contains(w.t, page.Text("#standing"), "Ended")
	held := browser.Eval[[]time.Time](page, `[...document.querySelectorAll(".facts time")].map((e) => e.dateTime)`)
	require.Len(w.t, held, 2)
	require.True(w.t, held[1].After(held[0]))
	return endedBooking{url, held[0], held[1]}
}

// bookAndExtend makes the booking that is then left idle.
func (w *walk) bookAndExtend() string {
	w.follow("Book")
	w.fill("GPUs", "4", "Duration", "2h", "Name", "notebook")
	url := w.book()
	w.fill("Extend by", "90 min")
	w.follow("Extend")
	assert.Contains(w.t, w.page.Text("main"), "Extended to 3 h 30 min in all.")
	w.look("extended")
	return url
}

func (w *walk) askForTheWeekend(gpus, name string) {
	w.follow("Book")
	w.page.Click("text=At a set time")
	w.fill("GPUs", gpus, "Duration", "2d", "Start", w.saturday().Format(minuteField), "Name", name)
}

func (w *walk) bookTheWeekend() string {
	w.askForTheWeekend("8", "weekend run")
	w.page.WaitText("€13,824.00")
	assert.Contains(w.t, w.page.Text("#quote"), "if approved")
	w.look("weekend-quote")
	url := w.book()
	assert.Contains(w.t, w.page.Text("#standing"), "Pending approval")
	w.look("weekend")
	return url
}

func (w *walk) beRefused() {
	w.askForTheWeekend("2", "one more")
	require.Equal(w.t, http.StatusConflict, w.page.Follow("button[form=book]"))
	assert.Regexp(w.t, "none of its quota of 8 left. It would fit from Mon .* What you can have Book for ", w.page.Text("#quote"))
	w.look("refused")

	const refused = 3
	printed := w.typed(refused, "book", "--gpus", "2", "--for", "4h", "--at", w.saturday().Format("2006-01-02 15:04"))
	assert.Regexp(w.t, `(?s)quota.*berth book --gpus 2`, printed)
}

func (w *walk) borrowAndBeInterrupted() {
	w.follow("Book")
	w.page.Click("text=At any hour")
	w.fill("GPUs", "16", "Duration", "4h", "Name", "big sweep")
	w.page.WaitText("Book as interruptible")
	w.look("over-quota")
	w.follow("Book as interruptible")
	assert.Contains(w.t, w.page.Text("#standing"), "Active Borrowed")
	w.look("borrowed")

	run(w.t, w.asBootstrap(), w.berth, "book", "--team", "language", "--gpus", "16", "--for", "1h", "--name", "pretraining")
	w.page.ReloadUntil("Queued")
	assert.Contains(w.t, w.page.Text(".history"), "nterrupted")
	w.look("interrupted")
	w.follow("Timeline")
	w.look("timeline")
}

func (w *walk) beToldOfIdleness(url string) {
	w.page.Go(url)
	w.page.ReloadUntil("Nothing has run since the booking started.")
	w.look("idle")
	w.follow("Inbox")
	assert.Regexp(w.t, "notebook", w.page.Text("main"))
	w.look("inbox")
	w.page.Go(url)
	w.page.Click("text=Release")
	w.follow("Release now")
}

func (w *walk) followACharge(b endedBooking) {
	const centsPerSecond = 2
	cost := "€" + decimal.New(centsPerSecond*int64(b.end.Sub(b.start)/time.Second), -2).StringFixed(2)
	w.page.Go(b.url)
	w.page.ReloadUntil("Cost " + cost)
	w.follow(cost)
	assert.Regexp(w.t, "First <run> Rita Researcher .* h100 €36.00 .* "+regexp.QuoteMeta(cost), w.page.Text("#charges tbody"))
	w.page.Follow("#charges a[title*='First <run>']")
	w.look("line")
	w.follow("Open the booking and its charts")
	assert.Equal(w.t, b.url, w.page.URL())
}

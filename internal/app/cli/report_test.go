package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/booking"
)

func TestReportRecordsWorkForTheBookingOfTheEnvironment(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Book(d.rita, booking.Input{GPUs: 1, Duration: "8h"})
	job := d.Book(d.rita, booking.Input{GPUs: 1, Duration: "8h"})
	d.PassTo("10:20")
	d.settings["BERTH_BOOKING"] = "2"

	assert.Equal(t, "Recorded for booking 2: 5000 tokens, completed.\n", d.do(0, "report --tokens 5000 --outcome completed").out)
	assert.Equal(t, booking.Completed, d.Reload(job).Result.Outcome)

	d.loseWrite.Store(true)
	assert.Equal(t, "Recorded for booking 1: 70 requests from Mon 10:00 CET to Mon 11:00 CET.\n", d.do(0, "report 1 --requests 70 --latency 1.5s --per 1h").out)
	d.do(0, "report 1 --requests 70 --latency 1500ms --from 2026-03-02T10:00:00+01:00 --to 2026-03-02T10:00:00Z")
	assert.Equal(t, 1, d.Count("work_done WHERE booking_id = 1 AND latency_ms = 1500"))

	for _, flags := range []string{"", "--tokens 1 --images 1", "--tokens 1e6", "--tokens -1", "--tokens 1 --outcome fine", "--outcome failed --latency 1s"} {
		d.do(exitUsage, "report "+flags)
	}
	assert.Equal(t, 2, d.Count("audit_events WHERE action = 'booking.work'"))
}

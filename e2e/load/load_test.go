package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
)

func TestMain(m *testing.M) {
	if os.Getenv(portalSetting) != "" {
		ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		os.Exit(bePortal(ctx))
	}
	dbtest.Main(m)
}

func TestATinySiteIsBuiltAndEveryPageAnswers(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("The harness reads /proc.")
	}
	dbtest.New(t) // It says so if there is no Postgres.
	o, err := parseOptions([]string{"-gpus", "16", "-samples", "1", "-only", "pages,metrics,memory"})
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, run(t.Context(), o, &out, io.Discard))
	assert.Contains(t, out.String(), "16 GPUs held, 16 bookings waiting with a promise")
	assert.Regexp(t, "`/chargeback/[0-9-]+/team01/lines/\\w+` \\| admin \\| [0-9.]+ ms", out.String())
	assert.NotContains(t, out.String(), "the site has none")
	assert.Regexp(t, "`/metrics` \\| admin \\| [0-9.]+ ms", out.String())
	assert.Regexp(t, `memory.* \| [1-9]\d* MB`, out.String())
}

func TestAPercentileIsATimeThatWasSeen(t *testing.T) {
	times := []time.Duration{40, 10, 30, 20}
	assert.Equal(t, []time.Duration{10, 20, 40}, []time.Duration{percentile(times, 1), percentile(times, 50), percentile(times, 95)})
}

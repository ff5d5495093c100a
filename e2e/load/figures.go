package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// table begins one under a heading.
func (h *harness) table(title string, columns ...string) {
	fmt.Fprintf(h.out, "\n### %s\n\n", title)
	h.row(columns...)
	fmt.Fprintf(h.out, "%s|\n", strings.Repeat("|---", len(columns)))
}

func (h *harness) row(cells ...string) { fmt.Fprintf(h.out, "| %s |\n", strings.Join(cells, " | ")) }

// percentile is by nearest rank, so it is always a time that was seen.
func percentile(times []time.Duration, percent float64) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[max(0, int(math.Ceil(percent*float64(len(times))/100))-1)]
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// cpuTime is user and system time together.
type cpuTime struct{ portal, postgres time.Duration }

func (c cpuTime) since(earlier cpuTime) cpuTime {
	return cpuTime{c.portal - earlier.portal, c.postgres - earlier.postgres}
}

// cpu is what the portal and all of Postgres's processes have used so far, to 10 ms for each process.
func (h *harness) cpu() (c cpuTime) {
	for _, file := range h.statFiles() {
		text, err := os.ReadFile(file)
		if err != nil {
			continue // It has ended.
		}
		// proc(5) numbers the fields from 1. The second is a name, which may have spaces.
		fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
		field := func(n int) int {
			value, _ := strconv.Atoi(fields[n-3])
			return value
		}
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		used := time.Duration(field(14)+field(15)+field(16)+field(17)) * 10 * time.Millisecond
		switch {
		case pid == h.portalPID:
			c.portal += used
		case pid == h.postgresPID || field(4) == h.postgresPID:
			c.postgres += used
		}
	}
	return c
}

// statFiles are those of the portal and of Postgres's processes, or of every process where the kernel lists no children.
func (h *harness) statFiles() (files []string) {
	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", h.postgresPID))
	if err != nil {
		files, _ = filepath.Glob("/proc/[0-9]*/stat")
		return files
	}
	for pid := range strings.FieldsSeq(fmt.Sprintf("%d %d %s", h.portalPID, h.postgresPID, children)) {
		files = append(files, "/proc/"+pid+"/stat")
	}
	return files
}

// procValue is what follows a name and a colon in a file of /proc, or nothing.
func procValue(file, name string) string {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func procBytes(file, name string) (int64, error) {
	kib, err := strconv.ParseInt(strings.TrimSuffix(procValue(file, name), " kB"), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s has no %s", file, name)
	}
	return kib << 10, nil
}

// peakRSS is the most memory that the portal has held, in bytes.
func (h *harness) peakRSS() (int64, error) {
	return procBytes(fmt.Sprintf("/proc/%d/status", h.portalPID), "VmHWM")
}

func measureMemory(_ context.Context, h *harness) error {
	peak, err := h.peakRSS()
	if err != nil {
		return err
	}
	h.table("Memory", "Work", "Figure", "Target")
	h.row("The portal's peak resident memory, over all of the above", fmt.Sprintf("%d MB", peak/1e6), "under 300 MB")
	return nil
}

// describe prints the site and the hardware.
func (h *harness) describe(ctx context.Context) error {
	var version, fsync, buffers, size string
	var held, waiting, past int
	err := h.db.QueryRow(ctx, `SELECT current_setting('server_version'), current_setting('fsync'), current_setting('shared_buffers'),
		pg_size_pretty(pg_database_size(current_database())), (SELECT count(*) FROM runs WHERE NOT finished),
		(SELECT count(*) FROM bookings WHERE state = 'queued' AND promised_start IS NOT NULL), (SELECT count(*) FROM bookings WHERE state = 'ended')`,
	).Scan(&version, &fsync, &buffers, &size, &held, &waiting, &past)
	if err != nil {
		return err
	}
	memory, err := procBytes("/proc/meminfo", "MemTotal")
	if err != nil {
		return err
	}
	fmt.Fprintf(h.out, "\n## %d GPUs\n\nSimulated: %d nodes, %d teams, %d GPUs held, %d bookings waiting with a promise, %d past ones; %s.\n",
		h.GPUs, len(h.Nodes), len(h.Teams), held, waiting, past, size)
	fmt.Fprintf(h.out, "Portal, Postgres and clients share %d cores (%s) and %d GiB. %s, %s/%s; Postgres %s with fsync %s and %s of shared buffers.\n",
		runtime.NumCPU(), procValue("/proc/cpuinfo", "model name"), memory>>30, runtime.Version(), runtime.GOOS, runtime.GOARCH, version, fsync, buffers)
	return nil
}

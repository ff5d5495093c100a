package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

const (
	barWidth = 24
	barPause = 100 * time.Millisecond
)

// progressBar counts finished jobs. Anywhere but on a terminal it writes nothing.
type progressBar struct {
	terminal    io.Writer
	now         func() time.Time
	done, total int
	drawn       time.Time
}

func newProgressBar(out io.Writer, total int, now func() time.Time) *progressBar {
	bar := &progressBar{now: now, total: total}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		bar.terminal = out
	}
	return bar
}

func (b *progressBar) step() {
	b.done++
	if b.terminal == nil || b.now().Sub(b.drawn) < barPause {
		return
	}
	b.drawn = b.now()
	fmt.Fprintf(b.terminal, "\r[%-*s] %3d%%  %s of %s jobs", barWidth, strings.Repeat("=", barWidth*b.done/b.total),
		100*b.done/b.total, grouped(b.done), grouped(b.total))
}

func (b *progressBar) clear() {
	if !b.drawn.IsZero() {
		fmt.Fprint(b.terminal, "\r\x1b[K")
	}
}

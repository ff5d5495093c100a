package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/tabular"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

func importCommand(env Env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "import", Short: "Import past use, for chargeback and forecasts", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		importKindCommand(env, "usage", "Import a CSV file with team, pool, gpus, start and end",
			"  berth import usage --dry-run usage.csv\n  berth import usage --create-missing --history-only usage.csv"),
		importKindCommand(env, "sacct", "Import the output of Slurm's sacct --parsable2",
			"  sacct --allusers --duplicates --parsable2 --starttime 2026-01-01 \\\n"+
				"    --format JobID,User,Account,Partition,Submit,Start,End,ElapsedRaw,AllocTRES > jobs.txt\n  berth import sacct --create-missing jobs.txt"),
	)
	return cmd
}

func importKindCommand(env Env, kind, short, example string) *cobra.Command {
	var options wire.ImportOptions
	var table tabular.Options
	cmd := &cobra.Command{
		Use: kind + " FILE", Short: short, Example: example, Args: cobra.ExactArgs(1),
		Long: short + `.
The file, or with - standard input, goes in whole or not at all, and adds only
what is new. It calls the portal at BERTH_URL with the admin's token in BERTH_TOKEN.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if table.Zone != nil {
				options.Timezone = table.Zone.String()
			}
			options.DateOrder, options.DecimalMark, options.RepeatedHour = string(table.DateOrder), string(table.DecimalMark), string(table.RepeatedHour)
			return env.importFile(cmd, kind, args[0], options)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.CreateMissing, "create-missing", false, "make the teams and pools that the file names")
	flags.BoolVar(&options.HistoryOnly, "history-only", false, "show the hours, and bill nothing")
	flags.BoolVar(&options.DryRun, "dry-run", false, "say what would be imported, and change nothing")
	addTableFlags(cmd, &table)
	flags.Lookup("timezone").DefValue = "the organisation's"
	return cmd
}

func (env Env) importFile(cmd *cobra.Command, kind, path string, options wire.ImportOptions) error {
	source, err := env.open(path)
	if err != nil {
		return err
	}
	defer source.Close()
	size, err := sizeOf(source)
	if err != nil {
		return inFile(path, err)
	}
	portal, err := env.portal()
	if err != nil {
		return err
	}
	progress := &uploadProgress{source: source, size: size, bar: newProgressBar(env.Stderr, 0, time.Now)}
	imported, err := portal.Import(cmd.Context(), kind, progress, size, options)
	progress.finish()
	if p, ok := errors.AsType[*wire.Problem](err); ok && (p.Code == string(problem.Invalid) || p.Code == string(problem.TooLarge)) {
		return fmt.Errorf("nothing was imported from %s: %w", fileName(path), err)
	} else if err != nil {
		return err
	}
	printImported(env.Stdout, imported)
	return nil
}

// sizeOf is -1 for a pipe.
func sizeOf(source io.Reader) (int64, error) {
	file, ok := source.(*os.File)
	if !ok {
		return -1, nil
	}
	switch info, err := file.Stat(); {
	case err != nil:
		return 0, err
	case info.IsDir():
		return 0, problem.New(problem.Invalid, "it is a folder, not a file")
	case !info.Mode().IsRegular():
		return -1, nil
	case info.Size() > tabular.MaxBytes:
		return 0, tabular.TooLarge()
	default:
		return info.Size(), nil
	}
}

// uploadProgress shows how much has been sent, which the portal reads as it comes.
type uploadProgress struct {
	source     io.Reader
	size, sent int64
	// After an early refusal, the transport may still be reading.
	mu  sync.Mutex
	bar *progressBar
}

func (u *uploadProgress) Read(p []byte) (int, error) {
	n, err := u.source.Read(p)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.sent += int64(n)
	ended := err != nil || u.sent == u.size
	if u.bar.terminal == nil || !ended && u.bar.now().Sub(u.bar.drawn) < barPause {
		return n, err
	}
	u.bar.drawn = u.bar.now()
	text := fmt.Sprintf("Read %d MB", u.sent/1e6)
	if ended {
		text = "Matching the rows, and adding up their hours…"
	} else if u.sent < u.size {
		text = fmt.Sprintf("[%-*s] %3d%%  %s", barWidth, strings.Repeat("=", int(barWidth*u.sent/u.size)), 100*u.sent/u.size, text)
	}
	fmt.Fprint(u.bar.terminal, "\r\x1b[K"+text)
	return n, err
}

func (u *uploadProgress) finish() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.bar.clear()
	u.bar.terminal = nil
}

func printImported(out io.Writer, in wire.Imported) {
	row := func(show bool, label, format string, args ...any) {
		if show {
			fmt.Fprintf(out, "%-12s %s\n", label, fmt.Sprintf(format, args...))
		}
	}
	row(true, "Rows", "%s", grouped(in.Rows))
	row(true, "  new", "%s", grouped(in.New))
	row(in.Updated > 0, "  updated", "%s (running when last imported)", grouped(in.Updated))
	row(true, "  known", "%s", grouped(in.Known))
	row(in.Skipped > 0, "  skipped", "%s (job steps, no GPUs, or never started)", grouped(in.Skipped))
	row(in.First != "", "Dates", "%s to %s", in.First, in.Last)
	row(true, "GPU-hours", "%s added", in.GPUHours)
	row(strings.Trim(in.LateGPUHours, "0.") != "", "  late", "%s in closed months, which go on this one as corrections", in.LateGPUHours)
	row(in.HistoryOnly, "Billed", "no: history only")
	row(len(in.NewTeams) > 0, "New teams", "%s", strings.Join(in.NewTeams, ", "))
	row(len(in.NewPools) > 0, "New pools", "%s (no GPUs and no rate yet)", strings.Join(in.NewPools, ", "))
	if in.DryRun {
		fmt.Fprintln(out, "This was a dry run: nothing has changed.")
	}
}

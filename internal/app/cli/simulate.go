package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/replay"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

// simulation is one run of berth simulate.
type simulation struct {
	Env
	jobsPath, quotasPath, runsPath string
	asJSON                         bool
	config                         replay.Config
	options                        tabular.Options
}

func simulateCommand(env Env) *cobra.Command {
	s := simulation{Env: env, config: replay.Config{RestartCost: replay.DefaultRestartCost}}
	cmd := &cobra.Command{
		Use:   "simulate --jobs FILE --nodes 99x8",
		Short: "Replay a job log through the planner",
		Long: `Replay a job log through the portal's planner, on a virtual clock, and print
how long each team would have waited. It needs no server.

The jobs file is a table with the columns id, team, submit, duration (seconds)
and gpus, and optionally requested (seconds), user and class. The quotas file
has the columns team and gpus.`,
		Example: "  berth simulate --jobs jobs.csv --nodes 99x8 --quotas quotas.csv\n" +
			"  berth simulate --jobs jobs.csv --nodes 10x8,4x4 --no-borrow --runs runs.csv --json",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := s.run(cmd.Context())
			if errors.Is(err, context.Canceled) {
				return errors.New("stopped before the end of the replay")
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&s.jobsPath, "jobs", "", "the `FILE` of jobs, or - for standard input")
	flags.Var(parsed(&s.config.Nodes, "", replay.ParseNodes), "nodes", "nodes times GPUs on each, as a `LIST` such as 99x8 or 10x8,4x4")
	flags.StringVar(&s.quotasPath, "quotas", "", "a `FILE` of quotas; a team without one may be promised all GPUs")
	flags.BoolVar(&s.config.NoBorrow, "no-borrow", false, "lend no idle GPUs, and so interrupt no job")
	flags.Var(parsed(&s.config.RestartCost, "5m", parseRestartCost), "restart-cost", "the `DURATION` of work that an interruption loses")
	flags.StringVar(&s.runsPath, "runs", "", "write a CSV `FILE` with a row per GPU and run")
	flags.BoolVar(&s.asJSON, "json", false, "print the figures as JSON")
	addTableFlags(cmd, &s.options)
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("jobs"), cmd.MarkFlagRequired("nodes")))
	return cmd
}

func (s *simulation) run(ctx context.Context) error {
	jobs, err := s.read(ctx)
	if err != nil {
		return err
	}
	var runs *runsFile
	if s.runsPath != "" {
		if err := s.checkRunsPath(); err != nil {
			return err
		}
		if runs, err = createRunsFile(s.runsPath); err != nil {
			return err
		}
		defer runs.discard()
	}
	var refused []replay.Outcome
	bar := newProgressBar(s.Stderr, len(jobs), time.Now)
	s.config.OnJob = func(o replay.Outcome) {
		bar.step()
		if o.Refusal != nil {
			refused = append(refused, o)
		} else if runs != nil {
			runs.add(o)
		}
	}
	result, err := replay.Replay(ctx, jobs, s.config)
	bar.clear()
	if err != nil {
		return inFile(s.jobsPath, err)
	}
	if runs != nil {
		if err := runs.keep(); err != nil {
			return err
		}
	}
	s.printUnmatched(result)
	s.printRefused(refused)
	if s.asJSON {
		return printReplayJSON(s.Stdout, result)
	}
	return printReplayTable(s.Stdout, result, s.config.Quotas)
}

func (s *simulation) read(ctx context.Context) (jobs []replay.Job, err error) {
	if s.jobsPath == "-" && s.quotasPath == "-" {
		return nil, errors.New("only one of --jobs and --quotas can be standard input")
	}
	if s.quotasPath != "" {
		if s.config.Quotas, err = readTable(ctx, s.Stdin, s.quotasPath, s.options, replay.ReadQuotas); err != nil {
			return nil, err
		}
	}
	return readTable(ctx, s.Stdin, s.jobsPath, s.options, replay.ReadJobs)
}

// readTable reads a file, or with - stdin. It returns as soon as ctx ends, even
// while a pipe or a terminal keeps the reading waiting.
func readTable[T any](
	ctx context.Context, stdin io.Reader, path string, options tabular.Options, read func(io.Reader, tabular.Options) (T, error),
) (T, error) {
	var table, none T
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		source := stdin
		if path != "-" {
			var file *os.File
			if file, err = os.Open(path); err != nil {
				return
			}
			defer file.Close()
			source = file
		}
		table, err = read(source, options)
	}()
	select {
	case err := <-done:
		return table, inFile(path, err)
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// inFile names the file in a problem. The system's own errors name it already.
func inFile(path string, err error) error {
	if _, ok := errors.AsType[*problem.Error](err); ok {
		return fmt.Errorf("%s: %w", fileName(path), err)
	}
	return err
}

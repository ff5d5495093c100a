package cli

import (
	"crypto/rand"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/berth-gpu/berth/internal/core/replay"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

// runsFile is written under another name, and takes its own only when it is whole.
type runsFile struct {
	path string
	file *os.File
	// rows keeps its first error for keep to report.
	rows *csv.Writer
}

// checkRunsPath keeps the runs from replacing a file that the command otherwise uses.
func (s *simulation) checkRunsPath() error {
	existing, _ := os.Stat(s.runsPath)
	replaces := func(info fs.FileInfo, err error) bool {
		return err == nil && info.Mode().IsRegular() && os.SameFile(existing, info)
	}
	if out, isFile := s.Stdout.(*os.File); s.runsPath == "-" || isFile && replaces(out.Stat()) {
		return errors.New("--runs needs a file of its own, since the figures go to standard output")
	}
	for _, input := range []string{s.jobsPath, s.quotasPath} {
		if replaces(os.Stat(input)) {
			return fmt.Errorf("--runs would overwrite the input %s", input)
		}
	}
	return nil
}

func createRunsFile(path string) (*runsFile, error) {
	existing, err := os.Stat(path)
	exists := err == nil
	f := &runsFile{path: path}
	if exists && !existing.Mode().IsRegular() {
		// A pipe or a device must not be replaced.
		f.file, err = os.OpenFile(path, os.O_WRONLY, 0)
	} else {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			f.path = target
		}
		mode := fs.FileMode(0o666)
		if exists {
			mode = existing.Mode().Perm()
		}
		f.file, err = os.OpenFile(f.path+"."+rand.Text()[:8]+".part", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	}
	if err != nil {
		return nil, f.failed(err)
	}
	f.rows = csv.NewWriter(f.file)
	_ = f.rows.Write([]string{"id", "node", "gpu", "start", "end", "promised_start"})
	return f, nil
}

func (f *runsFile) add(o replay.Outcome) {
	id, promised := tabular.AsText(o.ID), ""
	if !o.PromisedStart.IsZero() {
		promised = o.PromisedStart.Format(time.RFC3339)
	}
	for _, run := range o.Runs {
		start, end := run.Start.Format(time.RFC3339), run.End.Format(time.RFC3339)
		for _, gpu := range run.GPUs {
			_ = f.rows.Write([]string{id, strconv.Itoa(gpu.Node), strconv.Itoa(gpu.Index), start, end, promised})
		}
	}
}

func (f *runsFile) keep() error {
	f.rows.Flush()
	err := errors.Join(f.rows.Error(), f.file.Close())
	if err == nil && f.isDraft() {
		err = os.Rename(f.file.Name(), f.path)
	}
	if err != nil {
		return f.failed(err)
	}
	return nil
}

// discard does nothing after keep has succeeded.
func (f *runsFile) discard() {
	_ = f.file.Close()
	if f.isDraft() {
		_ = os.Remove(f.file.Name())
	}
}

func (f *runsFile) isDraft() bool { return f.file.Name() != f.path }

// failed leaves out the draft's name, which the user never gave.
func (f *runsFile) failed(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("write %s: %w", f.path, err)
}

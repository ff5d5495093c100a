// Package state reads and writes the small files of the agent's state folder.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrDamaged is what Load's error wraps if the file is there, and holds something else.
var ErrDamaged = errors.New("is damaged")

// File is one value, kept as JSON. Without a Dir nothing is kept.
type File[T any] struct{ Dir, Name string }

// Path is where the file lies.
func (f File[T]) Path() string { return filepath.Join(f.Dir, f.Name) }

// Load gives the zero value if nothing has been saved, and with an error.
func (f File[T]) Load() (T, error) {
	var none, value T
	if f.Dir == "" {
		return none, nil
	}
	data, err := os.ReadFile(f.Path())
	if errors.Is(err, fs.ErrNotExist) {
		return none, nil
	} else if err != nil {
		return none, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return none, fmt.Errorf("%s %w (%w)", f.Path(), ErrDamaged, err)
	}
	return value, nil
}

// Save replaces the file as a whole or not at all. Only the agent's user may read it.
func (f File[T]) Save(value T) error {
	if f.Dir == "" {
		return nil
	}
	draft, err := f.draft()
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(json.NewEncoder(draft).Encode(value), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), f.Path())
}

// Prepare makes the folder, and proves that Save can write there.
func (f File[T]) Prepare() error {
	if f.Dir == "" {
		return nil
	}
	draft, err := f.draft()
	if err != nil {
		return err
	}
	return errors.Join(draft.Close(), os.Remove(draft.Name()))
}

func (f File[T]) draft() (*os.File, error) {
	if err := os.MkdirAll(f.Dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(f.Dir, f.Name+".*")
}

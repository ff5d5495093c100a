package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const tokenFile = "node.json"

// savedToken names its node, so that a host cloned from another does not report as that one.
type savedToken struct {
	Node  string `json:"node"`
	Token string `json:"token"`
}

// loadToken returns "" if dir holds no token for node.
func loadToken(dir, node string) (string, error) {
	if dir == "" {
		return "", nil
	}
	path := filepath.Join(dir, tokenFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	var saved savedToken
	if err := json.Unmarshal(data, &saved); err != nil {
		return "", fmt.Errorf("%s is damaged; delete it and enrol again: %w", path, err)
	}
	if saved.Node != node {
		return "", nil
	}
	return saved.Token, nil
}

// prepareStateDir makes dir, and proves that it can be written.
func prepareStateDir(dir string) error {
	if dir == "" {
		return nil
	}
	f, err := createPrivate(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// saveToken replaces the file as a whole or not at all.
func saveToken(dir, node, token string) error {
	if dir == "" {
		return nil
	}
	f, err := createPrivate(dir)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	if err := errors.Join(json.NewEncoder(f).Encode(savedToken{node, token}), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), filepath.Join(dir, tokenFile))
}

// createPrivate opens a new file with mode 0600.
func createPrivate(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, tokenFile+".*")
}

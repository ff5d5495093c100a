package demo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth-gpu/berth/db/localpg"
	"github.com/berth-gpu/berth/internal/app/demo/idp"
)

// dataDir makes the demo's folder, which is never the one that serve uses.
func dataDir(setting string) (string, error) {
	dir := localpg.DefaultDir("demo")
	if setting != "" {
		dir = filepath.Join(setting, "demo")
	}
	// Under root, Postgres runs as nobody, who must be able to pass through. A
	// folder is opened up for that only if nothing else is in it.
	const passable = 0o711
	entries, unreadable := os.ReadDir(setting)
	err := os.MkdirAll(dir, passable)
	if err == nil && unreadable == nil && len(entries) == 0 && os.Geteuid() == 0 {
		err = os.Chmod(setting, passable)
	}
	if err != nil {
		return "", fmt.Errorf("BERTH_DATA_DIR: %w", err)
	}
	return dir, nil
}

// newProvider starts the identity provider at the address that it had last
// time, since people are known by their issuer.
func newProvider(ctx context.Context, dir string, config idp.Config) (*idp.Provider, error) {
	file := filepath.Join(dir, "sign-in-address")
	kept, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var listener net.Listener
	if address := strings.TrimSpace(string(kept)); strings.HasPrefix(address, "127.0.0.1:") {
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address); err != nil {
			return nil, fmt.Errorf("is another demo running on %s? Its identity provider's address is taken: %w", dir, err)
		}
	}
	// These ports lie below those that the system hands out, so the one chosen stays free.
	for tries := 0; listener == nil; tries++ {
		address := fmt.Sprintf("127.0.0.1:%d", 20000+rand.IntN(10000))
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address); err != nil && tries == 20 {
			return nil, fmt.Errorf("find a port for the identity provider: %w", err)
		}
	}
	if err := os.WriteFile(file, []byte(listener.Addr().String()+"\n"), 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return idp.New(listener, config)
}

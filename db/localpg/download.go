package localpg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"
	"runtime"
	"time"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

// A machine with no way out should hear so at once; a slow line may take its time.
const (
	reachTimeout    = 2 * time.Second
	answerTimeout   = 10 * time.Second
	downloadTimeout = 10 * time.Minute
)

// download fetches a build of Postgres into the folder, checked against a
// pinned sum, unless it is there already.
func download(ctx context.Context, f *folder) (installation, error) {
	transport := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: reachTimeout}).DialContext,
		TLSHandshakeTimeout:   answerTimeout,
		ResponseHeaderTimeout: answerTimeout,
	}
	defer transport.CloseIdleConnections()
	provider := embeddedpostgres.DownloadProvider{
		CacheDir: f.path(downloadFolder),
		Client:   &http.Client{Transport: transport, Timeout: downloadTimeout},
	}
	got, err := provider.Acquire(ctx, embeddedpostgres.BinaryRequest{Version: embeddedpostgres.V18, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return installation{}, fmt.Errorf("downloading it failed: %w", err)
	}
	// The folder's own lock already keeps others away from the download.
	err = got.Release()
	if !f.owner.isSelf() {
		err = errors.Join(err, openToAll(provider.CacheDir))
	}
	if err != nil {
		return installation{}, fmt.Errorf("prepare the downloaded Postgres: %w", err)
	}
	return inspect(ctx, filepath.Join(got.Dir, "bin"))
}

// openToAll lets everyone read and run what the tree's owner can.
func openToAll(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		owners := info.Mode() & 0o500
		return addMode(path, owners>>3|owners>>6)
	})
}

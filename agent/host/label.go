package host

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
)

// bookingLabel is all that is taken from a container's metadata.
type bookingLabel struct {
	Booking string `json:"berth.booking"`
}

var plainLabel = regexp.MustCompile(`^[\w.:-]{1,100}$`)

// booking reads a container's berth.booking from its engine's files. It may hang on a home that is on NFS.
func (o *Owners) booking(l launch) string {
	docker, podman := o.stores(l.rootlessUID)
	var found string
	for _, store := range docker {
		var file struct{ Config struct{ Labels bookingLabel } }
		readJSON(o.root.path(store, "containers", l.container, "config.v2.json"), l.rootlessUID, &file)
		found = cmp.Or(found, file.Config.Labels.Booking)
	}
	// Podman keeps labels in its database; annotations are what it writes to a file.
	for _, store := range podman {
		var file struct{ Annotations bookingLabel }
		readJSON(o.root.path(store, "overlay-containers", l.container, "userdata/config.json"), l.rootlessUID, &file)
		found = cmp.Or(found, file.Annotations.Booking)
	}
	if !plainLabel.MatchString(found) {
		return ""
	}
	return found
}

var graphRoot = regexp.MustCompile(`(?m)^\s*graphroot\s*=\s*"([^"]+)"`)

// stores gives the folders in which the engines that uid runs may keep their containers.
func (o *Owners) stores(uid int64) (docker, podman []string) {
	if uid != 0 {
		u, err := o.names.lookup(strconv.FormatInt(uid, 10))
		if err != nil {
			return nil, nil
		}
		share := filepath.Join(u.HomeDir, ".local/share")
		return []string{share + "/docker"}, []string{share + "/containers/storage"}
	}
	var daemon struct {
		DataRoot string `json:"data-root"`
	}
	readJSON(o.root.path("etc/docker/daemon.json"), 0, &daemon)
	storage := "/var/lib/containers/storage"
	if m := graphRoot.FindStringSubmatch(o.root.text("etc/containers/storage.conf")); m != nil {
		storage = m[1]
	}
	return []string{cmp.Or(daemon.DataRoot, "/var/lib/docker"), "/var/snap/docker/common/var-lib-docker"}, []string{storage}
}

// readJSON leaves into as it is if the file cannot be read. A path that a user controls, as
// owner says, must lead to a plain file of that user's: the agent reads as root.
func readJSON[T any](path string, owner int64, into *T) {
	const largest = 1 << 20
	trusted := func(info os.FileInfo, err error) bool {
		if err != nil || !info.Mode().IsRegular() {
			return false
		}
		stat, ok := info.Sys().(*syscall.Stat_t)
		return ok && (owner == 0 || int64(stat.Uid) == owner)
	}
	if !trusted(os.Stat(path)) {
		return
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return
	}
	defer f.Close()
	if trusted(f.Stat()) {
		_ = json.NewDecoder(io.LimitReader(f, largest)).Decode(into)
	}
}

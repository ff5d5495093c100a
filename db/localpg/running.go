package localpg

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// portLine is where postmaster.pid has the port, counting from 0.
const portLine = 3

// HasData reports whether a server has ever run in dir.
func HasData(dir string) bool { return exists((&folder{dir: dir}).data()) }

// RunningURL connects to the server that another process runs in dir, which is
// so when Start's error wraps ErrInUse. It holds the password.
func RunningURL(dir string) (string, error) {
	s := &Server{folder: &folder{dir: dir}}
	path := filepath.Join(s.folder.data(), "postmaster.pid")
	text, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("find the embedded Postgres, which may be starting or stopping: %w", err)
	}
	if lines := strings.Split(string(text), "\n"); len(lines) > portLine {
		s.port, _ = strconv.Atoi(strings.TrimSpace(lines[portLine]))
	}
	if s.port == 0 {
		return "", fmt.Errorf("the embedded Postgres is still starting: %s names no port", path)
	}
	s.password, err = s.folder.password()
	return s.URL(), err
}

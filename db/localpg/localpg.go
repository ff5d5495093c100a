// Package localpg runs a private Postgres server as a child process, on
// loopback, for a portal that has been given no database.
package localpg

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// role names both the superuser and its database.
	role = "berth"

	readyPoll = 20 * time.Millisecond
	// Recovery after a crash can take a while.
	readyTimeout = 5 * time.Minute
	// How long to wait for the server of a killed portal to finish stopping.
	handoverTimeout = 30 * time.Second
	handoverPoll    = 200 * time.Millisecond
	stopTimeout     = time.Minute
)

// Options say where the server's data and programs are.
type Options struct {
	// Dir is made if it is missing. The server keeps to names in it that
	// begin with "postgres", so the folder may hold other things too.
	Dir string
	// BinDir is the setting BERTH_POSTGRES_BIN: the folder with postgres and
	// initdb. Without it, PATH and the usual folders are searched.
	BinDir string
	// NoDownload keeps Start off the network when Postgres is not installed.
	NoDownload bool
	// Throwaway trades durability for speed and many connections. A crash
	// then corrupts the data, so it is for tests only.
	Throwaway bool
}

// Server is a running Postgres.
type Server struct {
	folder   *folder
	process  *process
	port     int
	password string
	stop     func() error
}

// DefaultDir is where data called name lives unless a setting says otherwise:
// in the user's data folder, or for root, whose home the server cannot enter,
// in the system's.
func DefaultDir(name string) string {
	if os.Geteuid() == 0 {
		return filepath.Join("/var/lib/berth", name)
	}
	if data := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(data) {
		return filepath.Join(data, "berth", name)
	}
	home, err := os.UserHomeDir()
	switch {
	case err != nil:
		return filepath.Join(".berth", name)
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support", "berth", name)
	default:
		return filepath.Join(home, ".local", "share", "berth", name)
	}
}

// Start runs the server on the data in opts.Dir, creating that on first use,
// and returns once it takes connections. The context bounds only the start.
// The server runs until Stop, or until this process ends, however it ends. It
// does not see the terminal's Ctrl-C, so that the caller can finish its work.
func Start(ctx context.Context, opts Options) (*Server, error) {
	dir, err := openFolder(ctx, opts.Dir)
	if err != nil {
		return nil, err
	}
	s := &Server{folder: dir}
	s.stop = sync.OnceValue(s.shutDown)
	if err := s.start(ctx, opts); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

// URL connects to the server's database as its superuser. It holds the password.
func (s *Server) URL() string { return s.urlOf(role) }

// Ended is closed once the server has exited, for whatever cause.
func (s *Server) Ended() <-chan struct{} { return s.process.done }

// Stop ends all connections, writes everything to disk, and waits for the
// server to exit. Calling it again does nothing more.
func (s *Server) Stop() error { return s.stop() }

func (s *Server) urlOf(database string) string {
	u := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(role, s.password),
		Host:     net.JoinHostPort("127.0.0.1", strconv.Itoa(s.port)),
		Path:     "/" + database,
		RawQuery: "sslmode=disable",
	}
	return u.String()
}

func (s *Server) start(ctx context.Context, opts Options) error {
	major, err := s.folder.dataVersion()
	if err != nil {
		return err
	}
	bin, err := findPrograms(ctx, opts, s.folder, major)
	if err != nil {
		return err
	}
	if err := s.folder.owner.reach(ctx, bin, "BERTH_POSTGRES_BIN"); err != nil {
		return err
	}
	if major == noData {
		if err := s.folder.initialise(ctx, bin, opts.Throwaway); err != nil {
			return err
		}
	}
	if s.password, err = s.folder.password(); err != nil {
		return err
	}
	for deadline := time.Now().Add(handoverTimeout); ; {
		err := s.launch(ctx, bin, opts.Throwaway)
		if err == nil || !passes(err) || time.Now().After(deadline) {
			return err
		}
		if err := pause(ctx, handoverPoll); err != nil {
			return err
		}
	}
}

// passes reports whether a failed start is worth another try: the last server
// is still stopping, or someone took the port first.
func passes(err error) bool {
	text := err.Error()
	return strings.Contains(text, `"postmaster.pid" already exists`) ||
		strings.Contains(text, "pre-existing shared memory block") ||
		strings.Contains(text, "could not bind")
}

func (s *Server) launch(ctx context.Context, bin string, throwaway bool) error {
	log, err := s.folder.openLog()
	if err != nil {
		return err
	}
	defer log.Close()
	if s.port, err = freePort(ctx); err != nil {
		return err
	}
	args := []string{"-D", s.folder.data()}
	for _, setting := range settings(s.port, throwaway) {
		args = append(args, "-c", setting)
	}
	cmd := s.folder.owner.command(context.WithoutCancel(ctx), filepath.Join(bin, "postgres"), args...)
	cmd.Stdout, cmd.Stderr = log.File, log.File
	if s.process, err = spawn(cmd); err != nil {
		return fmt.Errorf("start Postgres: %w", err)
	}

	conn, err := s.awaitConnection(ctx)
	if err != nil {
		return fmt.Errorf("the embedded Postgres did not start: %w; %s says:\n%s", err, log.Name(), log.news())
	}
	defer conn.Close(ctx)
	return createDatabase(ctx, conn)
}

func settings(port int, throwaway bool) []string {
	all := []string{"listen_addresses=127.0.0.1", "port=" + strconv.Itoa(port), "unix_socket_directories=", "log_checkpoints=off"}
	if throwaway {
		all = append(all, "fsync=off", "synchronous_commit=off", "full_page_writes=off", "max_connections=500",
			"wal_level=minimal", "max_wal_senders=0", "wal_init_zero=off")
	}
	return all
}

func (s *Server) awaitConnection(ctx context.Context) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		conn, err := pgx.Connect(ctx, s.urlOf("postgres")+"&connect_timeout=5")
		switch {
		case err == nil:
			return conn, nil
		case s.process.exited():
			return nil, fmt.Errorf("it ended (%s)", s.process.cmd.ProcessState)
		case hasCode(err, invalidPassword):
			return nil, fmt.Errorf("it refuses the password in %s", s.folder.path(passwordFile))
		}
		if err := pause(ctx, readyPoll); err != nil {
			return nil, err
		}
	}
}

func (s *Server) shutDown() error {
	defer s.folder.close()
	if s.process == nil || s.process.exited() {
		return nil
	}
	s.process.signal(fastShutdown)
	select {
	case <-s.process.done:
		return nil
	case <-time.After(stopTimeout):
	}
	s.process.signal(syscall.SIGQUIT)
	<-s.process.done
	return fmt.Errorf("the embedded Postgres took over %s to stop, and was ended; it will recover at the next start", stopTimeout)
}

func freePort(ctx context.Context) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, fmt.Errorf("find a free port for Postgres: %w", err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

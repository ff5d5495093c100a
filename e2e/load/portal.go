package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/berth-gpu/berth/internal/app/cli"
)

// portalSetting makes this program a portal, and holds the address of its profiler.
const portalSetting = "BERTH_LOAD_PROFILER"

// profilesSetting holds the folder for its profiles.
const profilesSetting = "BERTH_LOAD_PROFILES"

// bePortal is "berth serve", with a way to start and stop profiles, which a released portal does not have.
func bePortal(ctx context.Context) int {
	var cpu *os.File
	mux := http.NewServeMux()
	handle := func(pattern string, do func(name string) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := do(filepath.Join(os.Getenv(profilesSetting), filepath.Base(r.PathValue("name")))); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	handle("POST /start/{name}", func(name string) (err error) {
		if cpu, err = os.Create(name + ".cpu"); err != nil {
			return err
		}
		return pprof.StartCPUProfile(cpu)
	})
	handle("POST /stop/{name}", func(name string) error {
		pprof.StopCPUProfile()
		heap, err := os.Create(name + ".heap")
		if err != nil {
			return err
		}
		runtime.GC()
		return errors.Join(cpu.Close(), pprof.WriteHeapProfile(heap), heap.Close())
	})
	if os.Getenv(profilesSetting) != "" {
		profiler := &http.Server{Addr: os.Getenv(portalSetting), Handler: mux, ReadHeaderTimeout: time.Second}
		go func() { fmt.Fprintln(os.Stderr, profiler.ListenAndServe()) }()
	}
	return cli.Run(ctx, []string{"serve"}, cli.Env{Version: "load", Getenv: os.Getenv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr})
}

func freeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// startPortal runs one in a process of its own, with its log in the site's folder.
func (h *harness) startPortal(ctx context.Context, databaseURL string) error {
	address, err1 := freeAddress(ctx)
	profiler, err2 := freeAddress(ctx)
	self, err3 := os.Executable()
	log, err4 := os.Create(filepath.Join(h.dir, "portal.log"))
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return err
	}
	defer log.Close()
	h.url, h.profilerURL = "http://"+address, "http://"+profiler
	cmd := exec.CommandContext(context.WithoutCancel(ctx), cmp.Or(h.berth, self), "serve")
	cmd.Stdout, cmd.Stderr = log, log
	// None of the caller's settings reach it, so that it talks to nothing but this site.
	cmd.Env = []string{
		"BERTH_LISTEN=" + address, "BERTH_DATABASE_URL=" + databaseURL, "BERTH_BOOTSTRAP_TOKEN=" + h.AdminToken, "BERTH_ADMIN_GROUPS=" + adminGroup,
		portalSetting + "=" + profiler, profilesSetting + "=" + h.profiles,
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	h.portalPID = cmd.Process.Pid
	ended := make(chan struct{})
	go func() {
		// Its log says why, if it ends early.
		_ = cmd.Wait()
		close(ended)
	}()
	h.closers = append(h.closers, func() error {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		<-ended
		return nil
	})
	for {
		if _, err := h.get(ctx, h.admin, "/readyz"); err == nil {
			return nil
		}
		select {
		case <-ended:
			text, _ := os.ReadFile(log.Name())
			return fmt.Errorf("the portal ended:\n%s", text)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// profiled leaves the portal's profiles of a measurement in the folder given with -profiles, if one was.
func (h *harness) profiled(ctx context.Context, name string, measure func() error) error {
	if h.profiles == "" {
		return measure()
	}
	ask := func(verb string) error {
		profiler := harness{url: h.profilerURL, client: h.client}
		_, err := profiler.call(ctx, h.admin, http.MethodPost, "/"+verb+"/"+name, nil)
		return err
	}
	if err := os.MkdirAll(h.profiles, 0o750); err != nil {
		return err
	}
	if err := ask("start"); err != nil {
		return err
	}
	return errors.Join(measure(), ask("stop"))
}

// Package demo runs the whole product on loopback: the ordinary portal, a
// built-in identity provider, simulated nodes and simulated colleagues.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/berth-gpu/berth/agent"
	"github.com/berth-gpu/berth/agent/sim"
	"github.com/berth-gpu/berth/internal/app/demo/idp"
	"github.com/berth-gpu/berth/internal/app/server"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/site/auth"
)

// reportEvery is shorter than a real agent's, so that the fleet answers a visitor quickly.
const reportEvery = 5 * time.Second

// Run serves the demo until ctx ends. Of the settings it takes only the address,
// the data folder, the bootstrap token and those of the log, so that it cannot touch a real portal.
func Run(ctx context.Context, given server.Settings, options server.Options, out io.Writer) (err error) {
	if host, _, _ := net.SplitHostPort(given.Listen); host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("BERTH_LISTEN: anyone can sign in to the demo as an admin, so it listens on loopback only, not on %s", given.Listen)
	}
	s := server.Settings{Listen: given.Listen, PostgresBin: given.PostgresBin, LogLevel: given.LogLevel, LogJSON: given.LogJSON}
	if s.LogLevel == slog.LevelInfo {
		s.LogLevel = slog.LevelWarn
	}
	if s.DataDir, err = dataDir(given.DataDir); err != nil {
		return err
	}
	listener, url, err := server.Listen(ctx, s)
	if err != nil {
		return err
	}
	defer listener.Close()
	signIn := idp.Config{ClientID: "berth-demo", ClientSecret: rand.Text(), RedirectURI: url + auth.CallbackPath, Personas: personas}
	provider, err := newProvider(ctx, s.DataDir, signIn)
	if err != nil {
		return err
	}
	s.SignIn = auth.Config{
		Issuer: provider.Issuer(), ClientID: signIn.ClientID, ClientSecret: signIn.ClientSecret,
		UnixClaim: "preferred_username", AdminGroups: []string{adminGroup}, AuditorGroups: []string{auditorGroup},
		BootstrapToken: given.SignIn.BootstrapToken,
	}
	// Seeding cannot be taken up again after a failed query, so it waits for a database that a busy machine has stalled.
	options.Simulated, options.Patient = true, true
	portal, err := server.Open(ctx, s, listener, url, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, portal.Close()) }()

	began, err := prepare(ctx, portal, provider.Issuer())
	if ctx.Err() != nil {
		return nil // Whatever a stop cuts short is no failure.
	} else if err != nil {
		return err
	}

	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return portal.Serve(running) })
	group.Go(func() error { return provider.Serve(running) })
	group.Go(func() error {
		err := simulate(running, group, portal, provider.Issuer(), options.Version, began, func() {
			fmt.Fprintf(out, "The Berth demo is running, with a simulated fleet.\n\n    %s\n\nIts data is in %s. Ctrl-C stops it.\n", url, s.DataDir)
		})
		// Whatever a stop cuts short is no failure.
		if running.Err() != nil {
			err = nil
		}
		return err
	})
	return group.Wait()
}

// prepare gives a new site its last days, and says when those began. For a
// site of an earlier start that is zero, and what a visitor has changed stays.
func prepare(ctx context.Context, portal *server.Portal, issuer string) (began time.Time, err error) {
	if teams, err := portal.Features.Org.Teams(ctx, access.AsSystem()); err != nil || len(teams) > 0 {
		return began, err
	}
	if began, err = rehearse(ctx, portal, issuer); err != nil {
		return began, err
	}
	return began, saveCosts(ctx, portal.Features.Pricing)
}

// simulate starts the nodes and the colleagues, calls ready, and then fills in a new site's past year.
func simulate(ctx context.Context, group *errgroup.Group, portal *server.Portal, issuer, version string, began time.Time, ready func()) error {
	f, system := portal.Features, access.AsSystem()
	fresh := !began.IsZero()
	crowd, err := newCrowd(ctx, portal, issuer)
	if err != nil {
		return err
	}
	nodes := simulatedNodes(crowd.habitOf)
	join, err := f.Auth.CreateJoinToken(ctx, system, auth.JoinTokenInput{ExpiresIn: "1h", Uses: new(len(nodes))})
	if err != nil {
		return err
	}
	for _, node := range nodes {
		config := agent.Config{
			URL: portal.URL, Node: node.Name, JoinToken: join.Token, Source: sim.New(node),
			Interval: reportEvery, Version: version,
			// The simulated faults are for the pages to show, not the terminal.
			Log: slog.New(slog.DiscardHandler),
		}
		group.Go(func() error { return config.Run(ctx) })
	}
	if err := awaitFleet(ctx, portal, len(nodes)); err != nil {
		return err
	}
	if err := crowd.arrive(ctx); err != nil {
		return err
	}
	if fresh {
		if err := crowd.settle(ctx); err != nil {
			return err
		}
	}
	ready()
	if fresh {
		if err := addPlanning(ctx, f, began, portal.DB.Now()); err != nil {
			return err
		}
	}
	portal.Watch()
	return crowd.keepBusy(ctx)
}

// addPlanning gives the pages of planning their past, and something to show on it.
func addPlanning(ctx context.Context, f *features.All, began, now time.Time) error {
	if err := addHistory(ctx, f, began, now); err != nil {
		return err
	}
	return errors.Join(seedOutput(ctx, f, now), seedForecast(ctx, f, now), seedWhatIf(ctx, f))
}

// awaitFleet returns when that many nodes have reported since the start.
func awaitFleet(ctx context.Context, portal *server.Portal, count int) error {
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for began := portal.DB.Now(); ; {
		nodes, err := portal.Features.Fleet.Nodes(ctx, access.AsSystem())
		if err != nil {
			return err
		}
		heard := 0
		for _, node := range nodes {
			if node.HeardAt != nil && !node.HeardAt.Before(began.Add(-reportEvery)) {
				heard++
			}
		}
		if heard >= count {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick.C:
		}
	}
}

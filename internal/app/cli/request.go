package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/protocol/client"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// requestFlags are what quote, book and run ask for.
type requestFlags struct {
	wire.BookingRequest
	at string
}

func (r *requestFlags) add(cmd *cobra.Command, env Env) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.IntVarP(&r.GPUs, "gpus", "g", 1, "how many GPUs")
	flags.StringVar(&r.Duration, "for", "", "the `duration`, such as 90m, 4h or 2d")
	flags.StringVar(&r.at, "at", "", "a fixed `start` in your zone, such as 14:30 or '2026-03-29 14:30' (default as soon as possible)")
	flags.StringVar(&r.Team, "team", "", "the team that pays, if you have several")
	flags.StringVar(&r.Pool, "pool", "", "the pool, if there are several")
	flags.BoolVar(&r.Interruptible, "interruptible", false, "also borrow idle GPUs, and give them up after notice")
	flags.StringVar(&r.Name, "name", "", "what to call the booking")
	flags.StringVar(&r.Project, "project", "", "the project that it is charged to")
	flags.StringVar(&r.Workload, "workload", "", "the `kind` of work: "+strings.Join(workloads(), ", "))
	flags.StringVar(&r.Class, "class", "", "the priority class (default standard)")
	flags.StringVar(&r.StartEarly, "start-early", "", "`when` it may start ahead of its promise: always (the default), daytime or never")
	flags.StringSliceVar(&r.Colleagues, "colleague", nil, "`who` else may use it, by email or Unix name")
	cobra.CheckErr(cmd.MarkFlagRequired("for"))
	completeTeamAndPool(cmd, env)
	completeWords(cmd, "workload", workloads()...)
	completeWords(cmd, "start-early", "always", "daytime", "never")
	completeWords(cmd, "for", "30m", "1h", "4h", "8h", "1d")
}

// addWish adds the flags that say where it may run.
func (r *requestFlags) addWish(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&r.Nodes, "node", nil, "the `nodes` that it may use")
	flags.BoolVar(&r.WholeNodes, "whole-nodes", false, "share no node with another booking")
	flags.StringToStringVar(&r.Labels, "label", nil, "a `key=value` that its nodes must have")
	flags.StringVar(&r.MinCUDA, "min-cuda", "", "the least CUDA `version`")
}

// addOwner is not for run, whose command is the caller's own.
func (r *requestFlags) addOwner(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.Owner, "owner", "", "for a lead: the `member` who shall own it, by email or Unix name")
}

func workloads() (kinds []string) {
	for _, kind := range booking.Workloads {
		kinds = append(kinds, string(kind))
	}
	return kinds
}

// request fills in what the flags leave out.
func (t *terminal) request(ctx context.Context, flags requestFlags) (r wire.BookingRequest, err error) {
	r = flags.BookingRequest
	if flags.at != "" {
		if r.Start, err = t.parseStart(flags.at); err != nil {
			return r, exitf(exitUsage, "--at: %w", err)
		}
	}
	if r.Team, err = t.team(ctx, r.Team); err != nil || r.Pool != "" {
		return r, err
	}
	pools, err := t.poolsOf(ctx, r.Nodes)
	if err != nil {
		return r, err
	}
	r.Pool, err = only("pool", pools)
	return r, err
}

// parseStart takes a time of day for the next time that the clocks show it.
func (t *terminal) parseStart(text string) (*time.Time, error) {
	if start, err := time.Parse(time.RFC3339, text); err == nil {
		return &start, nil
	}
	if clock, err := time.Parse("15:04", text); err == nil {
		day := t.me.Now.In(t.zone)
		if text = clock.Format("15:04"); text < day.Format("15:04") {
			day = day.AddDate(0, 0, 1)
		}
		text = day.Format(time.DateOnly) + " " + text
	}
	start, repeated, err := period.ParseLocal(text, t.zone)
	if repeated {
		say(t.Stderr, "The clocks show that time twice. This is the earlier one, %s.", t.moment(&start))
	}
	return &start, err
}

func (t *terminal) team(ctx context.Context, given string) (string, error) {
	if given != "" {
		return given, nil
	}
	teams, err := teamsOf(ctx, t.portal, t.me)
	if err != nil {
		return "", err
	}
	if len(teams) == 0 {
		return "", exitf(exitDenied, "you are in no team; ask a team's lead or an admin to add you")
	}
	return only("team", teams)
}

// teamsOf lists a person's teams; for an admin who has none, all.
func teamsOf(ctx context.Context, portal *client.Client, me wire.Me) ([]string, error) {
	if len(me.Teams) > 0 || !me.Admin {
		return me.Teams, nil
	}
	pools, err := portal.Pools(ctx)
	var teams []string
	for _, pool := range pools {
		for _, share := range pool.Teams {
			teams = append(teams, share.Team)
		}
	}
	return distinct(teams), err
}

// poolsOf lists the pools that have GPUs on the nodes, or with none anywhere.
func (t *terminal) poolsOf(ctx context.Context, nodes []string) (names []string, err error) {
	for _, node := range nodes {
		gpus, err := t.portal.GPUsOn(ctx, node)
		if client.Away(err) {
			return nil, err
		}
		if len(gpus) == 0 {
			return nil, exitf(exitUsage, "the portal knows no GPUs on a node %q; --node gives a host's name in the portal", node)
		}
		for _, gpu := range gpus {
			names = append(names, gpu.Pool)
		}
	}
	if len(nodes) > 0 {
		return distinct(names), nil
	}
	pools, err := t.portal.Pools(ctx)
	for _, pool := range pools {
		if pool.GPUs > 0 {
			names = append(names, pool.Name)
		}
	}
	return names, err
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// only is the value of a flag that may be left out where there is no choice.
func only(flag string, choices []string) (string, error) {
	switch len(choices) {
	case 0:
		return "", fmt.Errorf("there is no %s yet", flag)
	case 1:
		return choices[0], nil
	}
	return "", exitf(exitUsage, "choose with --%s: %s", flag, strings.Join(choices, ", "))
}

// book sends every attempt with one key, so that a lost answer cannot book twice.
// An attempt is not cut short, since its booking would then be unknown.
func (t *terminal) book(ctx context.Context, r wire.BookingRequest, key string) (wire.Booking, error) {
	if key == "" {
		key = rand.Text()
	}
	b, err := retry(ctx, func() (wire.Booking, error) { return t.portal.Book(context.WithoutCancel(ctx), r, key) })
	if client.Away(err) {
		err = fmt.Errorf("%w; 'berth list' shows whether it was booked", err)
	}
	return b, err
}

// withAlternatives adds to a refusal the commands that would be accepted.
func (t *terminal) withAlternatives(ctx context.Context, err error, verb string, rest ...string) *exitError {
	exit := classify(ctx, err)
	if p, ok := errors.AsType[*wire.Problem](err); ok {
		for _, r := range p.Alternatives {
			exit.instead = append(exit.instead, shellLine(slices.Concat([]string{"berth", verb}, t.flagsOf(r), rest)...))
		}
	}
	return exit
}

// flagsOf is the opposite of request.
func (t *terminal) flagsOf(r wire.BookingRequest) []string {
	words := []string{"--gpus", strconv.Itoa(r.GPUs), "--for", r.Duration}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, "--"+flag, value)
			}
		}
	}
	if r.Start != nil {
		add("at", t.startFlag(*r.Start))
	}
	add("team", r.Team)
	add("pool", r.Pool)
	add("owner", r.Owner)
	add("name", r.Name)
	add("project", r.Project)
	add("workload", r.Workload)
	add("class", r.Class)
	if r.StartEarly != "always" {
		add("start-early", r.StartEarly)
	}
	add("colleague", r.Colleagues...)
	add("node", r.Nodes...)
	add("min-cuda", r.MinCUDA)
	for _, key := range slices.Sorted(maps.Keys(r.Labels)) {
		add("label", key+"="+r.Labels[key])
	}
	if r.WholeNodes {
		words = append(words, "--whole-nodes")
	}
	if r.Interruptible {
		words = append(words, "--interruptible")
	}
	return words
}

// startFlag has seconds and an offset only where it would mean another time without them.
func (t *terminal) startFlag(start time.Time) string {
	short := start.In(t.zone).Format("2006-01-02T15:04")
	if read, _, err := period.ParseLocal(short, t.zone); err == nil && read.Equal(start) {
		return short
	}
	return start.In(t.zone).Format(time.RFC3339)
}

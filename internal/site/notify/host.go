package notify

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/notifydb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// Hosts are those on which people may have webhooks of their own. Each is a name or
// an IPv4 address, or "*." and a domain. Without a port it stands for the scheme's own.
type Hosts []string

var (
	hostPattern = regexp.MustCompile(`^(\*\.[a-z0-9-]+\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:[1-9]\d{0,4})?$`)
	schemePorts = map[string]string{"http": "80", "https": "443"}
)

// Allow reports whether a webhook's address is on one of the hosts.
func (hosts Hosts) Allow(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	name, port := strings.ToLower(u.Hostname()), u.Port()
	if port == "" {
		port = schemePorts[u.Scheme]
	}
	return slices.ContainsFunc(hosts, func(host string) bool {
		allowed, allowedPort, hasPort := strings.Cut(host, ":")
		if !hasPort {
			allowedPort = schemePorts[u.Scheme]
		}
		domain, wild := strings.CutPrefix(allowed, "*")
		return port == allowedPort && (name == allowed || wild && net.ParseIP(name) == nil && strings.HasSuffix(name, domain))
	})
}

// Hosts lists the allowed hosts.
func (cs *Channels) Hosts(ctx context.Context, actor access.Actor) (Hosts, error) {
	if err := cs.db.Check(ctx, actor, "webhook_hosts.read", actor.RequireViewer()); err != nil {
		return nil, err
	}
	return ListHosts(ctx, cs.db)
}

// ListHosts is Hosts without a check.
func ListHosts(ctx context.Context, db notifydb.DBTX) (Hosts, error) {
	hosts, err := notifydb.New(db).ListHosts(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the allowed hosts: %w", err)
	}
	slices.Sort(hosts)
	return hosts, nil
}

// SetHosts replaces the allowed hosts. A person's webhook on a host that is left out stops working.
func (cs *Channels) SetHosts(ctx context.Context, actor access.Actor, hosts []string) error {
	return cs.db.Do(ctx, actor, "webhook_hosts.update", func(tx *change.Tx) error {
		_, err := PutHosts(ctx, tx, hosts)
		return err
	})
}

// PutHosts is SetHosts within a transaction.
func PutHosts(ctx context.Context, tx *change.Tx, given []string) (change.Outcome, error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return change.Unchanged, err
	}
	hosts := make(Hosts, len(given))
	for i, host := range given {
		// A mistake is not quoted, since the usual one is to paste a whole address.
		if hosts[i] = strings.ToLower(strings.TrimSpace(host)); !hostPattern.MatchString(hosts[i]) {
			return change.Unchanged, problem.Field("hosts", "must each be such as hooks.slack.com, *.example.org or chat.example.org:8443, and number %d is not", i+1)
		}
	}
	slices.Sort(hosts)
	hosts = slices.Compact(hosts)
	before, err := ListHosts(ctx, tx)
	if err != nil || slices.Equal(before, hosts) {
		return change.Unchanged, err
	}
	if err := notifydb.New(tx).SetHosts(ctx, hosts); err != nil {
		return change.Unchanged, fmt.Errorf("store the allowed hosts: %w", err)
	}
	return change.Updated, tx.Audit(ctx, change.Event{Action: "webhook_hosts.update", Subject: "webhook_hosts", Before: before, After: hosts})
}

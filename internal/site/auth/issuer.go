package auth

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
)

// IssuerKind decides which claims a trust must pin.
type IssuerKind string

// The kinds of issuer.
const (
	GitHub      IssuerKind = "github"
	Kubernetes  IssuerKind = "kubernetes"
	OtherIssuer IssuerKind = "other"
)

const (
	// GitHubURL is the one issuer of all repositories on github.com.
	GitHubURL = "https://token.actions.githubusercontent.com"
	// A JWT cannot be revoked at its issuer, so its life must be short.
	DefaultJWTLifetime = time.Hour
	MaxJWTLifetime     = 24 * time.Hour
)

// Issuer signs JWTs that service accounts may be told to trust.
type Issuer struct {
	IssuerInput
	// Accounts counts those that trust it.
	Accounts int
}

// IssuerInput is all of an issuer.
type IssuerInput struct {
	Name string     `json:"name"`
	Kind IssuerKind `json:"kind"`
	// URL is exactly the claim iss.
	URL string `json:"url"`
	// Keys is a JSON Web Key Set, or empty to find the keys by discovery.
	Keys string `json:"keys,omitempty"`
	// MaxLifetime is a duration: the most from a JWT's iat to its exp.
	MaxLifetime string `json:"max_lifetime"`
}

func issuerInput(row authdb.Issuer) IssuerInput {
	return IssuerInput{row.Name, IssuerKind(row.Kind), row.URL, row.Keys, period.FormatDuration(time.Duration(row.MaxLifetimeS) * time.Second)}
}

func issuerSubject(name string) string { return "issuer/" + name }

func (in IssuerInput) check() (row authdb.Issuer, err error) {
	row = authdb.Issuer{Name: strings.TrimSpace(in.Name), Kind: string(in.Kind), URL: strings.TrimSpace(in.URL)}
	if in.Kind == GitHub {
		row.URL = cmp.Or(row.URL, GitHubURL)
	}
	if err := cmp.Or(problem.CheckName("name", row.Name), problem.CheckText("url", row.URL)); err != nil {
		return row, err
	}
	life, err := period.ParseDuration(cmp.Or(in.MaxLifetime, period.FormatDuration(DefaultJWTLifetime)))
	switch {
	case !slices.Contains([]IssuerKind{GitHub, Kubernetes, OtherIssuer}, in.Kind):
		return row, problem.Field("kind", "must be github, kubernetes or other, not %.20q", in.Kind)
	case strings.HasPrefix(row.URL, GitHubURL) && in.Kind != GitHub:
		return row, problem.Field("kind", "must be github for this URL, which every repository shares")
	case !safeToFetch(row.URL):
		return row, problem.Field("url", "must be an https URL without credentials, exactly as the claim iss has it")
	case err != nil:
		return row, problem.Field("max_lifetime", "%v", err)
	case life == period.Open || life > MaxJWTLifetime:
		return row, problem.Field("max_lifetime", "must be at most %s", period.Spoken(MaxJWTLifetime))
	}
	row.MaxLifetimeS = int64(life / time.Second)
	if strings.TrimSpace(in.Keys) != "" {
		row.Keys, err = tidyKeys(in.Keys)
	}
	return row, err
}

// safeToFetch admits plain HTTP only where no network lies in between.
func safeToFetch(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.User != nil {
		return false
	}
	host, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (host.IsLoopback() || u.Hostname() == "localhost")
}

// PutIssuer creates an issuer or replaces the one of that name, for an admin.
func (a *Auth) PutIssuer(ctx context.Context, actor access.Actor, in IssuerInput) error {
	return a.db.Do(ctx, actor, "issuer.put", func(tx *change.Tx) error {
		_, err := PutIssuer(ctx, tx, in)
		return err
	})
}

// PutIssuer is the form of Auth.PutIssuer that other features compose.
func PutIssuer(ctx context.Context, tx *change.Tx, in IssuerInput) (change.Outcome, error) {
	if err := tx.Actor.RequireAdmin(); err != nil {
		return change.Unchanged, err
	}
	row, err := in.check()
	if err != nil {
		return change.Unchanged, err
	}
	q, outcome, event := authdb.New(tx), change.Created, change.Event{Action: "issuer.put"}
	switch was, err := q.LockIssuer(ctx, row.Name); {
	case change.IsMissing(err):
	case err != nil:
		return change.Unchanged, fmt.Errorf("lock the issuer %s: %w", row.Name, err)
	default:
		if row.ID, row.Name = was.ID, was.Name; row == was {
			return change.Unchanged, nil
		}
		if err := checkSameIssuer(ctx, q, was, row); err != nil {
			return change.Unchanged, err
		}
		outcome, event.Before = change.Updated, issuerInput(was)
	}
	err = q.PutIssuer(ctx, authdb.PutIssuerParams{Name: row.Name, Kind: row.Kind, URL: row.URL, Keys: row.Keys, MaxLifetimeS: row.MaxLifetimeS})
	if change.IsDuplicate(err) {
		return change.Unchanged, problem.Field("url", "is that of another issuer")
	} else if err != nil {
		return change.Unchanged, fmt.Errorf("store the issuer %s: %w", row.Name, err)
	}
	event.Subject, event.After = issuerSubject(row.Name), issuerInput(row)
	return outcome, tx.Audit(ctx, event)
}

// checkSameIssuer keeps claims that were pinned for one issuer from being believed of another.
func checkSameIssuer(ctx context.Context, q *authdb.Queries, was, is authdb.Issuer) error {
	if was.URL == is.URL && was.Kind == is.Kind {
		return nil
	}
	if trusts, err := q.CountTrustsIn(ctx, was.ID); err != nil || trusts == 0 {
		return err
	}
	return problem.Field("url", "cannot change, nor can the kind, while service accounts trust this issuer; add another")
}

// RemoveIssuer ends an issuer and every trust in it, for an admin.
func (a *Auth) RemoveIssuer(ctx context.Context, actor access.Actor, name string) error {
	return a.db.Do(ctx, actor, "issuer.remove", func(tx *change.Tx) error {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		q := authdb.New(tx)
		row, err := lockIssuer(ctx, q, name)
		if problem.Is(err, problem.Invalid) {
			return problem.New(problem.NotFound, "There is no issuer %.70q.", name)
		} else if err != nil {
			return err
		}
		trusts, err := q.DeleteTrustsIn(ctx, row.ID)
		if err == nil {
			err = q.DeleteIssuer(ctx, row.ID)
		}
		if err != nil {
			return fmt.Errorf("remove the issuer %s: %w", row.Name, err)
		}
		return tx.Audit(ctx, change.Event{Subject: issuerSubject(row.Name), Before: struct {
			IssuerInput
			Trusts int64 `json:"trusts"`
		}{issuerInput(row), trusts}})
	})
}

func lockIssuer(ctx context.Context, q *authdb.Queries, name string) (authdb.Issuer, error) {
	if err := problem.CheckName("issuer", name); err != nil {
		return authdb.Issuer{}, err
	}
	row, err := q.LockIssuer(ctx, name)
	if change.IsMissing(err) {
		return row, problem.Field("issuer", "there is none called %q; an admin adds them", name)
	}
	return row, err
}

// Issuers lists the trusted issuers, for an admin or an auditor.
func (a *Auth) Issuers(ctx context.Context, actor access.Actor) ([]Issuer, error) {
	if err := a.db.Check(ctx, actor, "issuer.list", actor.RequireOverseer()); err != nil {
		return nil, err
	}
	return ListIssuers(ctx, a.db)
}

// IssuerNames lists those among which a lead can choose.
func (a *Auth) IssuerNames(ctx context.Context, actor access.Actor) (names []string, err error) {
	if err := a.db.Check(ctx, actor, "issuer.list", actor.RequireViewer()); err != nil {
		return nil, err
	}
	issuers, err := ListIssuers(ctx, a.db)
	for _, issuer := range issuers {
		names = append(names, issuer.Name)
	}
	return names, err
}

// ListIssuers is the form of Auth.Issuers that other features compose.
func ListIssuers(ctx context.Context, db authdb.DBTX) ([]Issuer, error) {
	rows, err := authdb.New(db).ListIssuers(ctx)
	if err != nil {
		return nil, fmt.Errorf("list issuers: %w", err)
	}
	issuers := make([]Issuer, len(rows))
	for i, row := range rows {
		issuers[i] = Issuer{issuerInput(row.Issuer), int(row.Accounts)}
	}
	return issuers, nil
}

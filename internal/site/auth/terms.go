package auth

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Terms say who answers for a service account, and what it may do.
type Terms struct {
	// OwnerID is zero while its team has nobody to own it. The admins then stand in.
	OwnerID   int64        `json:"owner_id"`
	Scope     access.Scope `json:"scope"`
	ExpiresAt time.Time    `json:"expires_at"`
	// Pools and Classes are empty for all that its team may use.
	Pools   []string `json:"pools"`
	Classes []string `json:"classes"`
	// A zero is no cap.
	MaxGPUs              int `json:"max_gpus"`
	MaxGPUHoursPerDay    int `json:"max_gpu_hours_per_day"`
	MaxRequestsPerMinute int `json:"max_requests_per_minute"`

	stored authdb.ServiceAccount
}

// AllowsPool reports whether the account may book in a pool. One whose pools have all gone may book in none.
func (t Terms) AllowsPool(name string) bool {
	return len(t.stored.PoolIDs) == 0 || slices.Contains(t.Pools, name)
}

// AllowsClass reports whether the account may book in a class.
func (t Terms) AllowsClass(name string) bool {
	return len(t.stored.ClassIDs) == 0 || slices.Contains(t.Classes, name)
}

// BindsBookings reports whether the terms could refuse any booking.
func (t Terms) BindsBookings() bool {
	return t.MaxGPUs+t.MaxGPUHoursPerDay+len(t.stored.PoolIDs)+len(t.stored.ClassIDs) > 0
}

// TermsInput changes Terms. Nil, or an empty string or zero id, leaves a value as it is.
type TermsInput struct {
	OwnerID int64
	Scope   string
	// ExpiresIn is a duration from now.
	ExpiresIn                                        string
	Pools, Classes                                   *[]string
	MaxGPUs, MaxGPUHoursPerDay, MaxRequestsPerMinute *int
}

// store checks the input, and writes row with it.
func (in TermsInput) store(ctx context.Context, tx *change.Tx, row authdb.ServiceAccount) error {
	q := authdb.New(tx)
	next := authdb.UpdateAccountParams{
		ID: row.ID, OwnerID: row.OwnerID, ExpiresAt: row.ExpiresAt, MaxGPUs: *cmp.Or(in.MaxGPUs, &row.MaxGPUs),
		MaxGPUHoursPerDay:    *cmp.Or(in.MaxGPUHoursPerDay, &row.MaxGPUHoursPerDay),
		MaxRequestsPerMinute: *cmp.Or(in.MaxRequestsPerMinute, &row.MaxRequestsPerMinute),
	}
	var badOwner, badExpiry, badPool, badClass, badRate error
	if in.OwnerID != 0 && in.OwnerID != change.ID(row.OwnerID) {
		next.OwnerID, badOwner = &in.OwnerID, checkOwner(ctx, q, in.OwnerID, row.TeamID)
	}
	if in.ExpiresIn != "" {
		next.ExpiresAt, badExpiry = parseExpiry(in.ExpiresIn, tx.Now())
	}
	scope, badScope := access.ParseScope(cmp.Or(in.Scope, row.Scope))
	next.Scope = string(scope)
	next.PoolIDs, badPool = findAll(ctx, "pools", in.Pools, row.PoolIDs, q.FindPoolID)
	next.ClassIDs, badClass = findAll(ctx, "classes", in.Classes, row.ClassIDs, q.FindClassID)
	if next.MaxRequestsPerMinute < 0 || next.MaxRequestsPerMinute > RequestsPerMinute {
		badRate = problem.Field("max_requests_per_minute", "must be between 0 and %d, the limit on every caller", RequestsPerMinute)
	}
	if err := cmp.Or(badOwner, badExpiry, badScope, badPool, badClass, badRate,
		problem.CheckCount("max_gpus", next.MaxGPUs, 0), problem.CheckCount("max_gpu_hours_per_day", next.MaxGPUHoursPerDay, 0)); err != nil {
		return err
	}
	if err := q.UpdateAccount(ctx, next); err != nil {
		return fmt.Errorf("store the terms of service account %d: %w", row.ID, err)
	}
	return nil
}

func checkOwner(ctx context.Context, q *authdb.Queries, personID, teamID int64) error {
	switch may, err := q.MayOwn(ctx, personID, teamID); {
	case err != nil:
		return fmt.Errorf("look the owner up: %w", err)
	case !may:
		return problem.Field("owner_id", "must be a person in the team, or an admin, who is not disabled")
	}
	return nil
}

// findAll turns names into ids. Without names it returns those that there were.
func findAll(ctx context.Context, field string, names *[]string, were []int64, find func(context.Context, string) (int64, error)) ([]int64, error) {
	const most = 200
	if names == nil {
		return were, nil
	}
	if len(*names) > most {
		return nil, problem.Field(field, "has more than %d names", most)
	}
	ids := []int64{}
	for _, name := range *names {
		if err := problem.CheckText(field, name); err != nil {
			return nil, err
		}
		id, err := find(ctx, strings.TrimSpace(name))
		if change.IsMissing(err) {
			return nil, problem.Field(field, "there is none called %q", name)
		} else if err != nil {
			return nil, fmt.Errorf("look %s up: %w", field, err)
		}
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// SetTerms changes a service account, for its team's lead or an admin. The bookings that it has stand.
func (a *Auth) SetTerms(ctx context.Context, actor access.Actor, id int64, in TermsInput) (account ServiceAccount, err error) {
	err = a.asLead(ctx, actor, "service_account.update", id, func(tx *change.Tx, was ServiceAccount) (err error) {
		if err := in.store(ctx, tx, was.stored); err != nil {
			return err
		}
		if account, err = loadAccount(ctx, tx, id); err != nil || reflect.DeepEqual(was.Terms, account.Terms) {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(id), Before: was.audited(), After: account.audited()})
	})
	return account, err
}

// LoadTerms returns a service account, revoked or not, to a caller that enforces its terms.
func LoadTerms(ctx context.Context, db authdb.DBTX, id int64) (ServiceAccount, error) {
	accounts, err := listAccounts(ctx, db, authdb.ListAccountsParams{ID: id, RevokedToo: true})
	if err != nil || len(accounts) == 0 {
		return ServiceAccount{}, err
	}
	return accounts[0], nil
}

// LockAccount has bookings in different pools take turns at an account's caps, until the transaction ends.
func LockAccount(ctx context.Context, tx *change.Tx, id int64) error {
	if _, err := authdb.New(tx).LockAccount(ctx, id); err != nil {
		return fmt.Errorf("lock service account %d: %w", id, err)
	}
	return nil
}

// HandOverAccounts gives each of a person's service accounts to the heir for its
// team, who is zero for nobody, and counts them. The caller checks permission.
func HandOverAccounts(ctx context.Context, tx *change.Tx, personID int64, heir func(teamID int64) (int64, error)) (int, error) {
	accounts, err := listAccounts(ctx, tx, authdb.ListAccountsParams{OwnerID: personID})
	if err != nil {
		return 0, err
	}
	for _, account := range accounts {
		was := account.audited()
		if account.OwnerID, err = heir(account.TeamID); err != nil {
			return 0, err
		}
		if err := authdb.New(tx).SetAccountOwner(ctx, account.ID, change.NullID(account.OwnerID)); err != nil {
			return 0, fmt.Errorf("hand service account %d over: %w", account.ID, err)
		}
		event := change.Event{Action: "service_account.hand_over", Subject: org.PrincipalSubject(account.ID), Before: was, After: account.audited()}
		if err := tx.Audit(ctx, event); err != nil {
			return 0, err
		}
	}
	return len(accounts), nil
}

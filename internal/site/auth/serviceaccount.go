package auth

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

// DefaultAccountLifetime is that of a service account that is given no other.
const DefaultAccountLifetime = 365 * 24 * time.Hour

// ServiceAccountInput asks for a principal that acts as a member of one team.
type ServiceAccountInput struct {
	Name, Team string
	// UnixUsers are the names under which its processes run.
	UnixUsers []string
	TermsInput
}

// ServiceAccount is a principal for a program.
type ServiceAccount struct {
	// ID is the principal's.
	ID, TeamID int64
	Name, Team string
	// Owner is the name that goes with OwnerID.
	Owner     string
	UnixUsers []string
	Terms
	CreatedAt time.Time
	UsedAt    *time.Time
	// HasToken is false for one that only its trusts let in.
	HasToken bool
	// Token is set only when it is made.
	Token string
}

// AccountPath is the page of a service account.
func AccountPath(team string, id int64) string {
	return fmt.Sprintf("/teams/%s/service-accounts/%d", url.PathEscape(team), id)
}

// Path is its page.
func (s ServiceAccount) Path() string { return AccountPath(s.Team, s.ID) }

// MayRotate reports whether the actor may replace its token: a lead may, and its owner while they are in the team.
func (s ServiceAccount) MayRotate(actor access.Actor) bool {
	return actor.Leads(s.TeamID) || actor.Kind == access.Person && actor.ID == s.OwnerID && actor.In(s.TeamID)
}

type auditedAccount struct {
	Name string `json:"name"`
	Team string `json:"team"`
	Terms
}

func (s ServiceAccount) audited() auditedAccount { return auditedAccount{s.Name, s.Team, s.Terms} }

// CreateServiceAccount makes a service account, for its team's lead or an admin. Unless it
// names an owner, that is the person who makes it, or for the bootstrap token a lead of the team.
func (a *Auth) CreateServiceAccount(ctx context.Context, actor access.Actor, in ServiceAccountInput) (account ServiceAccount, err error) {
	err = a.db.Do(ctx, actor, "service_account.create", func(tx *change.Tx) error {
		team, err := findTeam(ctx, tx, actor, in.Team)
		if err != nil {
			return err
		}
		if err := actor.RequireLead(team.ID, team.Name); err != nil {
			return err
		}
		id, err := insertAccount(ctx, tx, in, team.ID)
		if err != nil {
			return err
		}
		if account, err = loadAccount(ctx, tx, id); err != nil {
			return err
		}
		if account.Token, err = issueToken(ctx, tx, id); err != nil {
			return err
		}
		account.HasToken = true
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(id), After: account.audited()})
	})
	if err != nil {
		return ServiceAccount{}, err
	}
	return account, nil
}

func insertAccount(ctx context.Context, tx *change.Tx, in ServiceAccountInput, teamID int64) (int64, error) {
	name := strings.TrimSpace(in.Name)
	if err := checkLabel(name); err != nil {
		return 0, err
	}
	id, err := org.AddServiceAccount(ctx, tx, name, teamID)
	if err != nil {
		return 0, err
	}
	row := authdb.ServiceAccount{
		ID: id, TeamID: teamID, OwnerID: &tx.Actor.ID, Scope: string(access.Full), ExpiresAt: tx.Now().Add(DefaultAccountLifetime),
		PoolIDs: []int64{}, ClassIDs: []int64{},
	}
	if tx.Actor.Kind != access.Person {
		lead, err := org.FirstLead(ctx, tx, teamID)
		if err != nil {
			return 0, err
		}
		row.OwnerID = change.NullID(lead.ID)
	}
	if err := authdb.New(tx).InsertAccount(ctx, authdb.InsertAccountParams{ID: id, TeamID: teamID, Scope: row.Scope, ExpiresAt: row.ExpiresAt}); err != nil {
		return 0, fmt.Errorf("store a service account: %w", err)
	}
	if err := in.store(ctx, tx, row); err != nil {
		return 0, err
	}
	return id, org.SetUnixUsers(ctx, tx, id, in.UnixUsers)
}

func issueToken(ctx context.Context, tx *change.Tx, accountID int64) (string, error) {
	token := newSecret(serviceAccountPrefix)
	if err := authdb.New(tx).InsertToken(ctx, Hash(token), accountID, tx.Now()); err != nil {
		return "", fmt.Errorf("store a token: %w", err)
	}
	return token, nil
}

// ServiceAccounts lists a team's service accounts that are not revoked, for its own people.
func (a *Auth) ServiceAccounts(ctx context.Context, actor access.Actor, teamName string) ([]ServiceAccount, error) {
	team, err := findTeam(ctx, a.db, actor, teamName)
	if err == nil {
		err = actor.RequireInsider(team.ID, team.Name)
	}
	if err != nil {
		return nil, a.db.Check(ctx, actor, "service_account.read", err)
	}
	return listAccounts(ctx, a.db, authdb.ListAccountsParams{TeamID: team.ID})
}

// ServiceAccount returns one that is not revoked, for its team's own people.
func (a *Auth) ServiceAccount(ctx context.Context, actor access.Actor, id int64) (ServiceAccount, error) {
	if err := a.db.Check(ctx, actor, "service_account.read", actor.RequireViewer()); err != nil {
		return ServiceAccount{}, err
	}
	account, err := loadAccount(ctx, a.db, id)
	if err == nil {
		err = actor.RequireInsider(account.TeamID, account.Team)
	}
	if err != nil {
		return ServiceAccount{}, a.db.Check(ctx, actor, "service_account.read", err)
	}
	return account, nil
}

func listAccounts(ctx context.Context, db authdb.DBTX, filter authdb.ListAccountsParams) ([]ServiceAccount, error) {
	rows, err := authdb.New(db).ListAccounts(ctx, filter)
	if err != nil {
		return nil, fmt.Errorf("list service accounts: %w", err)
	}
	accounts := make([]ServiceAccount, len(rows))
	for i, row := range rows {
		own := row.ServiceAccount
		accounts[i] = ServiceAccount{
			ID: own.ID, TeamID: own.TeamID, Name: row.Name, Team: row.Team, Owner: row.Owner, UnixUsers: row.UnixUsers,
			CreatedAt: row.CreatedAt, UsedAt: row.UsedAt, HasToken: row.HasToken,
			Terms: Terms{
				OwnerID: change.ID(own.OwnerID), Scope: access.Scope(own.Scope), ExpiresAt: own.ExpiresAt.UTC(), Pools: row.Pools, Classes: row.Classes,
				MaxGPUs: own.MaxGPUs, MaxGPUHoursPerDay: own.MaxGPUHoursPerDay, MaxRequestsPerMinute: own.MaxRequestsPerMinute, stored: own,
			},
		}
	}
	return accounts, nil
}

func loadAccount(ctx context.Context, db authdb.DBTX, id int64) (ServiceAccount, error) {
	accounts, err := listAccounts(ctx, db, authdb.ListAccountsParams{ID: id})
	switch {
	case err != nil:
		return ServiceAccount{}, err
	case len(accounts) == 0 || accounts[0].ID != id:
		return ServiceAccount{}, problem.New(problem.NotFound, "There is no service account %d, or it is already revoked.", id)
	}
	return accounts[0], nil
}

// onAccount runs fn on a locked account. It admits those who may rotate its token, and no others.
func (a *Auth) onAccount(ctx context.Context, actor access.Actor, action string, id int64, fn func(*change.Tx, ServiceAccount) error) error {
	return a.db.Do(ctx, actor, action, func(tx *change.Tx) error {
		if err := actor.RequireViewer(); err != nil {
			return err
		}
		if _, err := authdb.New(tx).LockAccount(ctx, id); err != nil && !change.IsMissing(err) {
			return fmt.Errorf("lock service account %d: %w", id, err)
		}
		account, err := loadAccount(ctx, tx, id)
		if err != nil {
			return err
		}
		if !account.MayRotate(actor) {
			return actor.RequireLead(account.TeamID, account.Team)
		}
		return fn(tx, account)
	})
}

// asLead is onAccount for what its owner may not do.
func (a *Auth) asLead(ctx context.Context, actor access.Actor, action string, id int64, fn func(*change.Tx, ServiceAccount) error) error {
	return a.onAccount(ctx, actor, action, id, func(tx *change.Tx, account ServiceAccount) error {
		if err := actor.RequireLead(account.TeamID, account.Team); err != nil {
			return err
		}
		return fn(tx, account)
	})
}

// RotateToken gives an account a new token, and ends the old one at once.
func (a *Auth) RotateToken(ctx context.Context, actor access.Actor, id int64) (account ServiceAccount, err error) {
	err = a.onAccount(ctx, actor, "service_account.rotate_token", id, func(tx *change.Tx, was ServiceAccount) (err error) {
		if _, err := authdb.New(tx).RevokeTokens(ctx, tx.Now(), id); err != nil {
			return fmt.Errorf("revoke the old token: %w", err)
		}
		account, account.HasToken = was, true
		if account.Token, err = issueToken(ctx, tx, id); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(id)})
	})
	if err != nil {
		return ServiceAccount{}, err
	}
	return account, nil
}

// RevokeAccountToken leaves an account without a token, so that only its trusts let it in.
func (a *Auth) RevokeAccountToken(ctx context.Context, actor access.Actor, id int64) error {
	return a.onAccount(ctx, actor, "service_account.revoke_token", id, func(tx *change.Tx, _ ServiceAccount) error {
		if revoked, err := authdb.New(tx).RevokeTokens(ctx, tx.Now(), id); err != nil || revoked == 0 {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(id)})
	})
}

// RevokeServiceAccount ends an account's token, trusts and membership, and frees
// its Unix names, for its team's lead or an admin. Its bookings stand.
func (a *Auth) RevokeServiceAccount(ctx context.Context, actor access.Actor, id int64) error {
	return a.asLead(ctx, actor, "service_account.revoke", id, func(tx *change.Tx, account ServiceAccount) error {
		q := authdb.New(tx)
		if _, err := q.RevokeTokens(ctx, tx.Now(), id); err != nil {
			return fmt.Errorf("revoke its token: %w", err)
		}
		if err := q.DeleteTrustsOf(ctx, id); err != nil {
			return fmt.Errorf("remove its trusts: %w", err)
		}
		if err := q.RevokeAccount(ctx, tx.Now(), id); err != nil {
			return fmt.Errorf("revoke service account %d: %w", id, err)
		}
		if err := org.RetireServiceAccount(ctx, tx, id); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(id), Before: account.audited()})
	})
}

// findTeam checks the actor first, since its refusal lists the teams' names.
func findTeam(ctx context.Context, q authdb.DBTX, actor access.Actor, name string) (org.Team, error) {
	if err := actor.RequireViewer(); err != nil {
		return org.Team{}, err
	}
	return org.FindTeam(ctx, q, name)
}

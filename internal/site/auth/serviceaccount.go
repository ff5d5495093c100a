package auth

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

// ServiceAccountInput asks for a principal that acts as a member of one team.
type ServiceAccountInput struct {
	Name, Team string
	// UnixUsers are the names under which its processes run.
	UnixUsers []string
}

// ServiceAccount is a principal for a program.
type ServiceAccount struct {
	// ID is the principal's.
	ID         int64
	Name, Team string
	UnixUsers  []string
	CreatedAt  time.Time
	// Token is set by CreateServiceAccount alone.
	Token string
}

type auditedAccount struct {
	Name string `json:"name"`
	Team string `json:"team"`
}

// CreateServiceAccount makes a service account, for its team's lead or an admin.
func (a *Auth) CreateServiceAccount(ctx context.Context, actor access.Actor, in ServiceAccountInput) (ServiceAccount, error) {
	account := ServiceAccount{
		Name: strings.TrimSpace(in.Name), Token: newSecret(serviceAccountPrefix),
		UnixUsers: slices.Compact(slices.Sorted(slices.Values(in.UnixUsers))),
	}
	err := a.db.Do(ctx, actor, "service_account.create", func(tx *change.Tx) error {
		team, err := findTeam(ctx, tx, actor, in.Team)
		if err != nil {
			return err
		}
		if err := actor.RequireLead(team.ID, team.Name); err != nil {
			return err
		}
		account.Team, account.CreatedAt = team.Name, tx.Now()
		account.ID, err = insertServiceAccount(ctx, tx, account, team.ID)
		return err
	})
	if err != nil {
		return ServiceAccount{}, err
	}
	return account, nil
}

func insertServiceAccount(ctx context.Context, tx *change.Tx, account ServiceAccount, teamID int64) (int64, error) {
	if account.Name == "" {
		return 0, problem.Field("name", "is required")
	}
	if err := problem.CheckText("name", account.Name); err != nil {
		return 0, err
	}
	id, err := org.AddServiceAccount(ctx, tx, account.Name, teamID)
	if err != nil {
		return 0, err
	}
	if err := authdb.New(tx).InsertToken(ctx, hash(account.Token), id, tx.Now()); err != nil {
		return 0, fmt.Errorf("store a token: %w", err)
	}
	if err := tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(id), After: auditedAccount{account.Name, account.Team}}); err != nil {
		return 0, err
	}
	return id, org.SetUnixUsers(ctx, tx, id, account.UnixUsers)
}

// ServiceAccounts lists a team's service accounts that are not revoked, for its own people.
func (a *Auth) ServiceAccounts(ctx context.Context, actor access.Actor, teamName string) ([]ServiceAccount, error) {
	team, err := findTeam(ctx, a.db, actor, teamName)
	if err != nil {
		return nil, err
	}
	if err := actor.RequireInsider(team.ID, team.Name); err != nil {
		return nil, err
	}
	rows, err := authdb.New(a.db).ListServiceAccounts(ctx, team.ID)
	if err != nil {
		return nil, fmt.Errorf("list the service accounts of %s: %w", team.Name, err)
	}
	accounts := make([]ServiceAccount, len(rows))
	for i, row := range rows {
		accounts[i] = ServiceAccount{ID: row.ID, Name: row.Name, Team: team.Name, UnixUsers: row.UnixUsers, CreatedAt: row.CreatedAt}
	}
	return accounts, nil
}

// RevokeServiceAccount ends an account's token and membership, and frees its
// Unix names, for its team's lead or an admin. Its bookings stand.
func (a *Auth) RevokeServiceAccount(ctx context.Context, actor access.Actor, id int64) error {
	return a.db.Do(ctx, actor, "service_account.revoke", func(tx *change.Tx) error {
		if err := actor.RequireViewer(); err != nil {
			return err
		}
		q := authdb.New(tx)
		account, err := q.GetServiceAccount(ctx, id)
		if change.IsMissing(err) {
			return problem.New(problem.NotFound, "There is no service account %d, or it is already revoked.", id)
		}
		if err != nil {
			return fmt.Errorf("load service account %d: %w", id, err)
		}
		if err := actor.RequireLead(account.TeamID, account.Team); err != nil {
			return err
		}
		if revoked, err := q.RevokeTokens(ctx, tx.Now(), id); err != nil || revoked == 0 {
			return err
		}
		if err := org.RetireServiceAccount(ctx, tx, id); err != nil {
			return err
		}
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(id), Before: auditedAccount{account.Name, account.Team}})
	})
}

// findTeam checks the actor first, since its refusal lists the teams' names.
func findTeam(ctx context.Context, q authdb.DBTX, actor access.Actor, name string) (org.Team, error) {
	if err := actor.RequireViewer(); err != nil {
		return org.Team{}, err
	}
	return org.FindTeam(ctx, q, name)
}

package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/org"
)

// Limits on one service account's trusts.
const (
	MaxTrusts       = 50
	MaxPinnedClaims = 20
)

// Trust lets an issuer's JWTs act as a service account.
type Trust struct {
	ID     int64  `json:"id"`
	Issuer string `json:"issuer"`
	// Audience defaults to the account's own.
	Audience string `json:"audience"`
	// Claims must all be exactly so. A slash in a name leads into an object, as in kubernetes.io/namespace.
	Claims map[string]string `json:"claims"`
}

func (a *Auth) audiencePrefix() string {
	return strings.TrimSuffix(a.config.PublicURL, "/") + "/service-accounts/"
}

// Audience is a service account's own, so that no JWT made for another party works here.
func (a *Auth) Audience(accountID int64) string { return fmt.Sprint(a.audiencePrefix(), accountID) }

var numeric = regexp.MustCompile(`^\d+$`)

func (k IssuerKind) checkPins(claims map[string]string) error {
	if len(claims) > MaxPinnedClaims {
		return problem.Field("claims", "has more than %d claims", MaxPinnedClaims)
	}
	for _, name := range slices.Sorted(maps.Keys(claims)) {
		switch err := cmp.Or(problem.CheckText("claims", name), problem.CheckText("claims", claims[name])); {
		case err != nil:
			return err
		case name == "" || claims[name] == "":
			return problem.Field("claims", "must each have a name and a value, as in sub=value")
		case slices.Contains([]string{"iss", "aud", "exp", "nbf", "iat"}, name):
			return problem.Field("claims", "cannot include %s, which is checked anyway", name)
		case strings.Contains(claims[name], "*"):
			return problem.Field("claims", "must match exactly, so %s cannot have a wildcard; add a trust for each value", name)
		}
	}
	switch {
	case k != GitHub && claims["sub"] == "":
		return problem.Field("claims", "must include sub, such as sub=system:serviceaccount:NAMESPACE:NAME")
	case k == GitHub && !numeric.MatchString(cmp.Or(claims["repository_id"], claims["repository_owner_id"])):
		return problem.Field("claims", "must include the number repository_id or repository_owner_id, since a name that is given up can be taken by anyone")
	case k == GitHub && claims["ref"]+claims["environment"] == "":
		return problem.Field("claims", "must include ref or environment, or else any branch could book")
	}
	return nil
}

// AddTrust lets JWTs act as a service account, for its team's lead or an admin.
func (a *Auth) AddTrust(ctx context.Context, actor access.Actor, accountID int64, trust Trust) (Trust, error) {
	trust.Audience = cmp.Or(strings.TrimSpace(trust.Audience), a.Audience(accountID))
	err := a.asLead(ctx, actor, "service_account.add_trust", accountID, func(tx *change.Tx, _ ServiceAccount) error {
		q := authdb.New(tx)
		// The lock keeps two accounts from taking one audience.
		issuer, err := lockIssuer(ctx, q, trust.Issuer)
		if err != nil {
			return err
		}
		if err := cmp.Or(IssuerKind(issuer.Kind).checkPins(trust.Claims), a.checkAudience(ctx, q, issuer.ID, accountID, trust.Audience)); err != nil {
			return err
		}
		if others, err := q.ListTrusts(ctx, accountID); err != nil {
			return fmt.Errorf("list trusts: %w", err)
		} else if len(others) >= MaxTrusts {
			return problem.New(problem.Invalid, "A service account may have at most %d trusts.", MaxTrusts)
		}
		claims, err := json.Marshal(trust.Claims)
		if err == nil {
			trust.ID, err = q.InsertTrust(ctx, authdb.InsertTrustParams{AccountID: accountID, IssuerID: issuer.ID, Audience: trust.Audience, Claims: claims})
		}
		if err != nil {
			return fmt.Errorf("store a trust: %w", err)
		}
		trust.Issuer = issuer.Name
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(accountID), After: trust})
	})
	return trust, err
}

// checkAudience has an audience name one account, so that no team can catch another's workloads.
func (a *Auth) checkAudience(ctx context.Context, q *authdb.Queries, issuerID, accountID int64, audience string) error {
	if err := problem.CheckText("audience", audience); err != nil {
		return err
	}
	users, err := q.TrustsFor(ctx, issuerID, []string{audience})
	if err != nil {
		return fmt.Errorf("look the audience up: %w", err)
	}
	if len(users) > 0 && users[0].AccountID != accountID || strings.HasPrefix(audience, a.audiencePrefix()) && audience != a.Audience(accountID) {
		return problem.Field("audience", "is that of another service account")
	}
	return nil
}

// RemoveTrust undoes AddTrust. The JWTs that it let in stop working at once.
func (a *Auth) RemoveTrust(ctx context.Context, actor access.Actor, accountID, trustID int64) error {
	return a.asLead(ctx, actor, "service_account.remove_trust", accountID, func(tx *change.Tx, _ ServiceAccount) error {
		trusts, err := listTrusts(ctx, tx, accountID)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(trusts, func(t Trust) bool { return t.ID == trustID })
		if i < 0 {
			return problem.New(problem.NotFound, "This service account has no trust %d.", trustID)
		}
		if err := authdb.New(tx).DeleteTrust(ctx, trustID); err != nil {
			return fmt.Errorf("remove trust %d: %w", trustID, err)
		}
		return tx.Audit(ctx, change.Event{Subject: org.PrincipalSubject(accountID), Before: trusts[i]})
	})
}

// Trusts lists those of a service account, for its team's own people.
func (a *Auth) Trusts(ctx context.Context, actor access.Actor, accountID int64) ([]Trust, error) {
	if _, err := a.ServiceAccount(ctx, actor, accountID); err != nil {
		return nil, err
	}
	return listTrusts(ctx, a.db, accountID)
}

func listTrusts(ctx context.Context, db authdb.DBTX, accountID int64) ([]Trust, error) {
	rows, err := authdb.New(db).ListTrusts(ctx, accountID)
	if err != nil {
		return nil, fmt.Errorf("list trusts: %w", err)
	}
	trusts := make([]Trust, len(rows))
	for i, row := range rows {
		trusts[i] = Trust{ID: row.ID, Issuer: row.Issuer, Audience: row.Audience}
		if err := json.Unmarshal(row.Claims, &trusts[i].Claims); err != nil {
			return nil, fmt.Errorf("read trust %d: %w", row.ID, err)
		}
	}
	return trusts, nil
}

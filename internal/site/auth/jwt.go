package auth

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/berth-gpu/berth/db/authdb"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
)

const (
	maxJWTBytes = 16 << 10
	// clockSkew is how far an issuer's clock may be ahead.
	clockSkew = time.Minute
)

// signatures has no algorithm with a shared secret, for which a public key could be passed off.
var signatures = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

func refuseJWT(format string, args ...any) error {
	return problem.New(problem.Unauthenticated, "This JWT "+format+".", args...)
}

func (a *Auth) fromJWT(ctx context.Context, text string) (access.Actor, error) {
	if len(text) > maxJWTBytes {
		return access.Actor{}, refuseJWT("is larger than %d KB", maxJWTBytes>>10)
	}
	var standard jwt.Claims
	token, err := jwt.ParseSigned(text, signatures)
	// Until the signature is checked, the claims only say whose keys to check it with.
	if err != nil || token.UnsafeClaimsWithoutVerification(&standard) != nil || problem.CheckText("iss", standard.Issuer) != nil {
		return access.Actor{}, refuseJWT("cannot be read, or is not signed with RSA, ECDSA or Ed25519")
	}
	issuer, err := authdb.New(a.db).GetIssuerByURL(ctx, standard.Issuer)
	if err != nil {
		return access.Actor{}, lookupError(err, fmt.Sprintf("This JWT is from %q, which is not a trusted issuer.", standard.Issuer))
	}
	claims, err := a.verify(ctx, issuer, token)
	if err != nil {
		return access.Actor{}, err
	}
	if err := checkTimes(standard, a.db.Now(), time.Duration(issuer.MaxLifetimeS)*time.Second); err != nil {
		return access.Actor{}, err
	}
	accountID, err := a.trustedAs(ctx, issuer, standard.Audience, claims)
	if err != nil {
		return access.Actor{}, err
	}
	return a.serviceAccount(ctx, accountID)
}

func (a *Auth) verify(ctx context.Context, issuer authdb.Issuer, token *jwt.JSONWebToken) (workloadClaims, error) {
	keyID := token.Headers[0].KeyID
	keys, err := a.keysOf(ctx, issuer, keyID)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		var claims workloadClaims
		if key.IsPublic() && key.Use != "enc" && (keyID == "" || key.KeyID == "" || key.KeyID == keyID) && token.Claims(key, &claims) == nil {
			return claims, nil
		}
	}
	return nil, refuseJWT("is not signed by a key of the issuer %s", issuer.Name)
}

func (a *Auth) keysOf(ctx context.Context, issuer authdb.Issuer, keyID string) ([]jose.JSONWebKey, error) {
	if issuer.Keys != "" {
		var set jose.JSONWebKeySet
		err := json.Unmarshal([]byte(issuer.Keys), &set)
		return set.Keys, err
	}
	keys, failure := a.keys.keys(ctx, issuer.URL, keyID)
	if failure != nil {
		if err := record(ctx, a.db, a.db.Now(), issuer.Name, fail(IssuerKeys, "Discovery failed: %v. Mend it, or give the issuer static keys.", failure)); err != nil {
			return nil, err
		}
	}
	if len(keys) == 0 {
		return nil, problem.New(problem.Unavailable, "The keys of the issuer %s cannot be fetched. The admin page says why.", issuer.Name)
	}
	return keys, nil
}

func checkTimes(c jwt.Claims, now time.Time, longest time.Duration) error {
	switch soon := now.Add(clockSkew); {
	case c.Expiry == nil || c.IssuedAt == nil:
		return refuseJWT("lacks exp or iat")
	case !now.Before(c.Expiry.Time()):
		return refuseJWT("expired at %s", c.Expiry.Time().UTC().Format(time.RFC3339))
	case c.IssuedAt.Time().After(soon) || c.NotBefore.Time().After(soon):
		return refuseJWT("is not valid yet")
	case c.Expiry.Time().Sub(c.IssuedAt.Time()) > longest:
		return refuseJWT("lasts longer than the %s that its issuer is allowed", period.Spoken(longest))
	}
	return nil
}

// trustedAs finds the one account with a trust that a verified JWT meets.
func (a *Auth) trustedAs(ctx context.Context, issuer authdb.Issuer, audiences []string, claims workloadClaims) (accountID int64, err error) {
	audiences = slices.DeleteFunc(audiences, func(audience string) bool { return problem.CheckText("aud", audience) != nil })
	trusts, err := authdb.New(a.db).TrustsFor(ctx, issuer.ID, audiences)
	if err != nil {
		return 0, fmt.Errorf("look trusts up: %w", err)
	}
	refusal := refuseJWT("has an audience for which no service account trusts the issuer %s", issuer.Name)
	for _, trust := range trusts {
		var pinned map[string]string
		if err := json.Unmarshal(trust.Claims, &pinned); err != nil {
			return 0, fmt.Errorf("read a trust of service account %d: %w", trust.AccountID, err)
		}
		switch name := claims.differing(pinned); {
		case name != "":
			refusal = refuseJWT("does not have the value of the claim %s that the service account trusts", name)
		case accountID != 0 && accountID != trust.AccountID:
			return 0, refuseJWT("has the audiences of several service accounts; ask for one")
		default:
			accountID = trust.AccountID
		}
	}
	if accountID == 0 {
		return 0, refusal
	}
	return accountID, nil
}

type workloadClaims map[string]json.RawMessage

// differing names a claim that is not as pinned, or is empty if all are.
func (c workloadClaims) differing(pinned map[string]string) string {
	for _, name := range slices.Sorted(maps.Keys(pinned)) {
		if c.text(name) != pinned[name] {
			return name
		}
	}
	return ""
}

// text is a string, number or boolean as it is written, and empty for anything else.
func (c workloadClaims) text(name string) string {
	raw, found := c[name]
	if !found {
		var inner workloadClaims
		if outer, rest, nested := strings.Cut(name, "/"); nested && json.Unmarshal(c[outer], &inner) == nil {
			return inner.text(rest)
		}
		return ""
	}
	var text string
	if json.Unmarshal(raw, &text) == nil || raw[0] == '{' || raw[0] == '[' {
		return text
	}
	return string(raw)
}

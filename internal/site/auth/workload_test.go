package auth_test

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/site/auth"
)

// workload is a service account that trusts one issuer, and a good JWT's claims.
type workload struct {
	*site
	account auth.ServiceAccount
	trust   auth.Trust
	key     jose.JSONWebKey
	good    claims
}

func rsaKey(t *testing.T, id string) jose.JSONWebKey {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	return jose.JSONWebKey{Key: key, KeyID: id}
}

func keySet(t *testing.T, keys ...jose.JSONWebKey) string {
	t.Helper()
	text, err := json.Marshal(jose.JSONWebKeySet{Keys: keys})
	require.NoError(t, err)
	return string(text)
}

func newWorkload(t *testing.T, issuer auth.IssuerInput, key jose.JSONWebKey, pinned map[string]string) *workload {
	t.Helper()
	w := &workload{site: newSite(t), key: key}
	require.NoError(t, w.PutIssuer(t.Context(), admin, issuer))
	var err error
	w.account, err = w.CreateServiceAccount(t.Context(), admin, auth.ServiceAccountInput{Name: "ci", Team: "vision"})
	require.NoError(t, err)
	w.trust, err = w.AddTrust(t.Context(), admin, w.account.ID, auth.Trust{Issuer: issuer.Name, Claims: pinned})
	require.NoError(t, err)
	return w
}

// jwt is good for five minutes, but for the changes.
func (w *workload) jwt(changes claims) string {
	w.t.Helper()
	now := w.clock.Now().Unix()
	all := claims{"iat": now, "nbf": now - 300, "exp": now + 300}
	maps.Copy(all, w.good)
	maps.Copy(all, changes)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: w.key}, nil)
	require.NoError(w.t, err)
	text, err := jwt.Signed(signer).Claims(all).Serialize()
	require.NoError(w.t, err)
	return text
}

// actions is a local issuer in the shape of GitHub's. Without a key set it is down.
type actions struct {
	keys    atomic.Value
	fetches atomic.Int32
}

func newActions(t *testing.T) (*workload, *actions) {
	t.Helper()
	issuer, key := &actions{}, rsaKey(t, "first")
	issuer.keys.Store(keySet(t, key.Public()))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch self, keys := "http://"+r.Host, issuer.keys.Load().(string); {
		case keys == "":
			w.WriteHeader(http.StatusBadGateway)
		case r.URL.Path == "/.well-known/jwks":
			issuer.fetches.Add(1)
			assert.NoError(t, json.NewEncoder(w).Encode(json.RawMessage(keys)))
		default:
			assert.NoError(t, json.NewEncoder(w).Encode(claims{"issuer": self, "jwks_uri": self + "/.well-known/jwks"}))
		}
	}))
	t.Cleanup(server.Close)
	w := newWorkload(t, auth.IssuerInput{Name: "github", Kind: auth.GitHub, URL: server.URL, MaxLifetime: "10m"}, key,
		map[string]string{"repository_id": "74", "ref": "refs/heads/main"})
	w.good = claims{
		"iss": server.URL, "aud": w.trust.Audience, "sub": "repo:acme/model:ref:refs/heads/main",
		"repository": "acme/model", "repository_id": "74", "repository_owner_id": "65", "ref": "refs/heads/main",
	}
	return w, issuer
}

func TestAWorkflowActsAsTheAccountOnlyWithThePinnedAudienceAndClaims(t *testing.T) {
	t.Parallel()
	w, _ := newActions(t)
	assert.Equal(t, w.bearer(w.account.Token), w.bearer(w.jwt(nil)))

	now := w.clock.Now().Unix()
	for cause, changes := range map[string]claims{
		"not a trusted issuer": {"iss": w.good["iss"].(string) + "/"},
		"has an audience":      {"aud": "https://github.com/acme"},
		"claim repository_id":  {"repository_id": "75"},
		"claim ref":            {"ref": []string{"refs/heads/main"}},
		"expired":              {"exp": now},
		"lacks exp":            {"exp": nil},
		"not valid yet":        {"nbf": now + 120},
		"lasts longer":         {"exp": now + 601},
	} {
		w.requireRefused(w.jwt(changes), cause)
	}
	shared, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: []byte(bootstrapToken)}, nil)
	require.NoError(t, err)
	text, err := jwt.Signed(shared).Claims(w.good).Serialize()
	require.NoError(t, err)
	w.requireRefused(text, "not signed with RSA")

	require.NoError(t, w.RevokeAccountToken(t.Context(), admin, w.account.ID))
	w.requireRefused(w.account.Token, "revoked")
	assert.Equal(t, "ci", w.bearer(w.jwt(nil)).Name)
	require.NoError(t, w.RemoveTrust(t.Context(), admin, w.account.ID, w.trust.ID))
	w.requireRefused(w.jwt(nil), "has an audience")
}

func TestAnIssuersKeysAreFollowedWithoutHammeringIt(t *testing.T) {
	t.Parallel()
	w, issuer := newActions(t)
	w.bearer(w.jwt(nil))
	w.key = rsaKey(t, "first")
	w.requireRefused(w.jwt(nil), "not signed by a key")
	w.key.KeyID = "second"
	w.requireRefused(w.jwt(nil), "not signed by a key")
	assert.EqualValues(t, 1, issuer.fetches.Load())

	issuer.keys.Store(keySet(t, w.key.Public()))
	w.clock.Advance(10 * time.Second)
	w.bearer(w.jwt(nil))

	issuer.keys.Store(keySet(t, new(rsaKey(t, "third")).Public()))
	w.clock.Advance(time.Hour)
	w.requireRefused(w.jwt(nil), "not signed by a key")

	issuer.keys.Store("")
	w.clock.Advance(time.Hour)
	_, err := w.FromBearer(t.Context(), w.jwt(nil))
	requireCode(t, problem.Unavailable, err)
	w.requireProblem(auth.IssuerKeys, "502")
}

func TestAPodActsAsTheAccountByStaticKeys(t *testing.T) {
	t.Parallel()
	const subject = "system:serviceaccount:ml:trainer"
	key := rsaKey(t, "cluster")
	issuer := auth.IssuerInput{Name: "cluster", Kind: auth.Kubernetes, URL: "https://cluster.invalid", Keys: keySet(t, key.Public())}
	w := newWorkload(t, issuer, key, map[string]string{"sub": subject, "kubernetes.io/serviceaccount/uid": "9f1c"})
	pod := func(uid string) claims {
		return claims{"namespace": "ml", "serviceaccount": claims{"name": "trainer", "uid": uid}}
	}
	w.good = claims{"iss": issuer.URL, "aud": []string{w.trust.Audience}, "sub": subject, "kubernetes.io": pod("9f1c")}

	assert.Equal(t, w.account.ID, w.bearer(w.jwt(claims{"exp": w.clock.Now().Add(time.Hour).Unix()})).ID)
	w.requireRefused(w.jwt(claims{"aud": []string{issuer.URL}}), "has an audience")
	w.requireRefused(w.jwt(claims{"sub": "system:serviceaccount:ml:default"}), "claim sub")
	w.requireRefused(w.jwt(claims{"kubernetes.io": pod("other")}), "serviceaccount/uid")
	w.requireRefused(w.jwt(claims{"exp": w.clock.Now().AddDate(1, 0, 0).Unix()}), "lasts longer")

	old := w.jwt(nil)
	w.key = rsaKey(t, "next")
	issuer.Keys = keySet(t, w.key.Public())
	require.NoError(t, w.PutIssuer(t.Context(), admin, issuer))
	w.requireRefused(old, "not signed by a key")
	w.bearer(w.jwt(nil))

	w.clock.Advance(auth.DefaultAccountLifetime)
	w.requireRefused(w.jwt(nil), "service account expired")
	require.NoError(t, w.RemoveIssuer(t.Context(), admin, "cluster"))
	w.requireRefused(w.jwt(nil), "not a trusted issuer")
}

func TestLooseTrustsAndUnsafeIssuersAreRefused(t *testing.T) {
	t.Parallel()
	w, _ := newActions(t)
	other, err := w.CreateServiceAccount(t.Context(), admin, auth.ServiceAccountInput{Name: "other", Team: "speech"})
	require.NoError(t, err)
	for cause, trust := range map[string]auth.Trust{
		"repository_id":           {Claims: map[string]string{"repository": "acme/model", "ref": "refs/heads/main"}},
		"ref or environment":      {Claims: map[string]string{"repository_owner_id": "65"}},
		"wildcard":                {Claims: map[string]string{"repository_id": "74", "ref": "refs/*"}},
		"another service account": {Claims: w.trust.Claims, Audience: w.trust.Audience},
	} {
		trust.Issuer = "github"
		_, err := w.AddTrust(t.Context(), admin, other.ID, trust)
		require.ErrorContains(t, err, cause)
	}
	for cause, in := range map[string]auth.IssuerInput{
		"https URL":        {Name: "a", Kind: auth.OtherIssuer, URL: "http://issuer.invalid"},
		"must be github":   {Name: "a", Kind: auth.OtherIssuer, URL: auth.GitHubURL},
		"public keys only": {Name: "a", Kind: auth.GitHub, Keys: keySet(t, w.key)},
		"must be at most":  {Name: "a", Kind: auth.GitHub, MaxLifetime: "2d"},
		"cannot change":    {Name: "github", Kind: auth.Kubernetes, URL: "https://cluster.invalid"},
	} {
		require.ErrorContains(t, w.PutIssuer(t.Context(), admin, in), cause)
	}
	assert.Equal(t, 1, w.count("trusts"))
	assert.Equal(t, 1, w.count("issuers"))
}

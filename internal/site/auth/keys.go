package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/berth-gpu/berth/internal/core/problem"
)

const (
	// refetchAfter keeps forged key ids from making the portal hammer an issuer.
	refetchAfter = 10 * time.Second
	maxKeyBytes  = 256 << 10
)

// tidyKeys checks a key set that an admin gave. Its errors never repeat the text, which may be a private key.
func tidyKeys(text string) (string, error) {
	var set jose.JSONWebKeySet
	switch {
	case len(text) > maxKeyBytes:
		return "", problem.Field("keys", "is larger than %d KB", maxKeyBytes>>10)
	case json.Unmarshal([]byte(text), &set) != nil || len(set.Keys) == 0:
		return "", problem.Field("keys", `must be a JSON Web Key Set, {"keys": […]}, with at least one key`)
	}
	for _, key := range set.Keys {
		if !key.IsPublic() {
			return "", problem.Field("keys", "must have public keys only")
		}
	}
	tidy, err := json.Marshal(set)
	return string(tidy), err
}

// keyring has the keys of the issuers that are found by discovery. go-oidc's own
// would fetch again for every bad signature, and keep a withdrawn key for ever.
type keyring struct {
	now    func() time.Time
	client *http.Client

	mu    sync.Mutex
	byURL map[string]*fetchedKeys
}

type fetchedKeys struct {
	mu                 sync.Mutex
	set                jose.JSONWebKeySet
	fetchedAt, triedAt time.Time
}

func newKeyring(now func() time.Time) *keyring {
	client := &http.Client{Timeout: providerTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &keyring{now: now, client: client, byURL: map[string]*fetchedKeys{}}
}

// keys returns an issuer's keys, fetched anew if they are old or lack keyID. It returns none
// if none are recent enough, and an error only to the caller whose fetch failed.
func (k *keyring) keys(ctx context.Context, issuer, keyID string) (keys []jose.JSONWebKey, err error) {
	k.mu.Lock()
	known := k.byURL[issuer]
	if known == nil {
		known = &fetchedKeys{}
		k.byURL[issuer] = known
	}
	k.mu.Unlock()

	known.mu.Lock()
	defer known.mu.Unlock()
	now := k.now()
	if now.Sub(known.fetchedAt) >= rediscoverAfter {
		known.set.Keys = nil
	}
	if len(known.set.Key(keyID)) == 0 && now.Sub(known.triedAt) >= refetchAfter {
		// The answer is shared, so one caller's leaving must not spoil it.
		var set jose.JSONWebKeySet
		if set, err = k.fetch(context.WithoutCancel(ctx), issuer); err == nil {
			known.set, known.fetchedAt = set, now
		}
		known.triedAt = k.now()
	}
	return known.set.Keys, err
}

func (k *keyring) fetch(ctx context.Context, issuer string) (set jose.JSONWebKeySet, err error) {
	var found struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	switch err := k.get(ctx, strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration", &found); {
	case err != nil:
		return set, err
	case found.Issuer != issuer:
		return set, fmt.Errorf("it calls itself %.200q", found.Issuer)
	case !safeToFetch(found.Keys):
		return set, errors.New("its jwks_uri is not an https URL")
	}
	err = k.get(ctx, found.Keys, &set)
	return set, err
}

func (k *keyring) get(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	answer, err := k.client.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d", address, answer.StatusCode)
	}
	if err := json.NewDecoder(io.LimitReader(answer.Body, maxKeyBytes)).Decode(into); err != nil {
		return fmt.Errorf("read %s: %w", address, err)
	}
	return nil
}

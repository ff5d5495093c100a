package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/localpg"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/notify"
)

// harness is what a measurement is given: a portal that runs on the site, with all its nodes reporting.
type harness struct {
	options
	site
	url string
	db  *pgxpool.Pool
	// These three are signed in with a browser, and are all in the first team.
	admin, lead, researcher caller

	dir                    string
	out                    io.Writer
	client                 *http.Client
	portalPID, postgresPID int
	profilerURL            string
	reporter               *reporter
	closers                []func() error
}

// caller is the header that says who is asking.
type caller struct{ header, value string }

func bearer(token string) caller { return caller{"Authorization", "Bearer " + token} }

func newSecret() string { return rand.Text() + rand.Text() }

func (h *harness) start(ctx context.Context) error {
	server, err := localpg.Start(ctx, localpg.Options{Dir: h.dir, BinDir: os.Getenv("BERTH_POSTGRES_BIN")})
	if err != nil {
		return err
	}
	h.closers = append(h.closers, server.Stop)
	if h.db, err = db.Open(ctx, server.URL()+"&application_name=load"); err != nil {
		return err
	}
	h.client = &http.Client{
		Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true},
	}
	h.closers = append(h.closers, func() error {
		h.client.CloseIdleConnections()
		h.db.Close()
		return nil
	})
	if err := h.db.QueryRow(ctx, `SELECT split_part(pg_read_file('postmaster.pid'), E'\n', 1)::integer`).Scan(&h.postgresPID); err != nil {
		return err
	}
	for name, who := range map[string]*caller{"admin": &h.admin, "team01-00": &h.lead, "team01-01": &h.researcher} {
		if *who, err = h.signIn(ctx, name); err != nil {
			return err
		}
	}
	if err := db.Migrate(ctx, h.db); err != nil {
		return err
	}
	if err := h.sumAhead(ctx); err != nil {
		return err
	}
	// A kept site's nodes were last heard when it was last used.
	if err := h.hearNodes(ctx); err != nil {
		return err
	}
	if err := h.startPortal(ctx, server.URL()); err != nil {
		return err
	}
	return h.startReporter(ctx)
}

// sumAhead does what the sweeps of a portal that had kept running would have.
func (h *harness) sumAhead(ctx context.Context) error {
	database, err := change.New(h.db, time.Now)
	if err != nil {
		return err
	}
	f := features.New(database, auth.Config{}, notify.SMTP{})
	return errors.Join(sumAhead(ctx, f), f.RenewAnswers(ctx, access.AsSystem()))
}

func sumAhead(ctx context.Context, f *features.All) error {
	return errors.Join(f.Insight.SumSpans(ctx, access.AsSystem()), f.Insight.SumPeaks(ctx, access.AsSystem()), f.Capacity.SumDemand(ctx, access.AsSystem()))
}

func (h *harness) close() error {
	var errs []error
	for _, closer := range slices.Backward(h.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

// signIn gives a person the login that a provider's answer would.
func (h *harness) signIn(ctx context.Context, name string) (caller, error) {
	token, now := newSecret(), time.Now()
	hash := sha256.Sum256([]byte(token))
	_, err := h.db.Exec(ctx, `INSERT INTO logins (hash, principal_id, created_at, expires_at) SELECT $1, id, $2, $3 FROM principals WHERE name = $4`,
		hash[:], now, now.Add(auth.LoginLifetime), name)
	return caller{"Cookie", "berth_login=" + token}, err
}

// reply is an answer that has been read to its end.
type reply struct {
	status int
	body   []byte
	took   time.Duration
}

// call sends a request, with body as JSON unless it is nil. A status of 400 or more is an error, and comes with its reply.
func (h *harness) call(ctx context.Context, who caller, method, path string, body any, headers ...caller) (r reply, err error) {
	var encoded []byte
	if body != nil {
		if encoded, err = json.Marshal(body); err != nil {
			return r, err
		}
		headers = append(headers, caller{"Content-Type", "application/json"})
	}
	request, err := http.NewRequestWithContext(ctx, method, h.url+path, bytes.NewReader(encoded))
	if err != nil {
		return r, err
	}
	for _, header := range append(headers, who) {
		request.Header.Set(header.header, header.value)
	}
	began := time.Now()
	response, err := h.client.Do(request)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	r.body, err = io.ReadAll(response.Body)
	r.status, r.took = response.StatusCode, time.Since(began)
	if err == nil && r.status >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: status %d: %.200q", method, path, r.status, r.body)
	}
	return r, err
}

func (h *harness) get(ctx context.Context, who caller, path string) (reply, error) {
	return h.call(ctx, who, http.MethodGet, path, nil)
}

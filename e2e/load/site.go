package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/change"
	"github.com/berth-gpu/berth/db/localpg"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/features"
	"github.com/berth-gpu/berth/internal/site/auth"
	"github.com/berth-gpu/berth/internal/site/notify"
)

const (
	poolName      = "h100"
	gpuModel      = "NVIDIA H100 80GB HBM3"
	gpuMemoryMiB  = 81559
	gpusPerNode   = 8
	gpusPerTeam   = 200
	peoplePerTeam = 12
	pastPerGPU    = 100
	adminGroup    = "admins"
	// readyFile is written last, so a folder without it has no whole site.
	readyFile = "READY"
)

// site is what must be known of a built site besides its database.
type site struct {
	GPUs       int
	BuiltAt    time.Time
	AdminToken string
	Teams      []team
	Nodes      []node
}

// team has a service account without caps, and people called such as
// team01-03. The one that ends in 00 leads it.
type team struct {
	Name, Token string
}

type node struct {
	Name, Token string
}

func (s site) quota() int { return s.GPUs / len(s.Teams) }

// openSite finds the site in dir, or builds it there.
func openSite(ctx context.Context, dir string, gpus int, progress io.Writer) (s site, err error) {
	ready := filepath.Join(dir, readyFile)
	switch text, err := os.ReadFile(ready); {
	case err == nil:
		if err = json.Unmarshal(text, &s); err == nil && s.GPUs != gpus {
			err = fmt.Errorf("the site in %s has %d GPUs, not %d", dir, s.GPUs, gpus)
		}
		return s, err
	case !errors.Is(err, fs.ErrNotExist):
		return s, err
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return s, fmt.Errorf("%s is not empty, and holds no finished site", dir)
	}
	if s, err = buildSite(ctx, dir, gpus, progress); err != nil {
		return s, fmt.Errorf("build the site: %w", err)
	}
	text, err := json.Marshal(s)
	if err != nil {
		return s, err
	}
	return s, os.WriteFile(ready, text, 0o600)
}

// builder makes a site with the portal's own operations, and with SQL where those would take hours.
type builder struct {
	site
	*features.All
	db    *change.DB
	admin access.Actor
	// now is the operations' clock. It stands at the history's beginning, and then at BuiltAt.
	now      time.Time
	founded  time.Time
	progress io.Writer
}

func buildSite(ctx context.Context, dir string, gpus int, progress io.Writer) (_ site, err error) {
	server, err := localpg.Start(ctx, localpg.Options{Dir: dir, BinDir: os.Getenv("BERTH_POSTGRES_BIN"), Throwaway: true})
	if err != nil {
		return site{}, err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	pool, err := db.Open(ctx, server.URL()+"&work_mem=256MB&maintenance_work_mem=1GB&temp_buffers=512MB&jit=off&max_parallel_workers_per_gather=0")
	if err != nil {
		return site{}, err
	}
	defer pool.Close()
	if err := db.Migrate(ctx, pool); err != nil {
		return site{}, err
	}
	b := &builder{site: site{GPUs: gpus, BuiltAt: time.Now().UTC().Truncate(time.Second), AdminToken: newSecret()}, progress: progress}
	b.founded = b.BuiltAt.AddDate(-1, 0, 0)
	b.now = b.founded
	if b.db, err = change.New(pool, func() time.Time { return b.now }); err != nil {
		return site{}, err
	}
	b.All = features.New(b.db, auth.Config{BootstrapToken: b.AdminToken}, notify.SMTP{})
	if b.admin, err = b.Auth.FromBearer(ctx, b.AdminToken); err != nil {
		return site{}, err
	}
	for _, step := range []struct {
		name string
		do   func(context.Context) error
	}{
		{"teams", b.addTeams}, {"nodes", b.addNodes}, {"history", b.addHistory}, {"closed months", b.closeMonths},
		{"running and waiting bookings", b.addBookings}, {"sums", b.sumAhead}, {"examples", b.addExamples}, {"vacuum", b.vacuum},
	} {
		if err := b.timed(step.name, func() error { return step.do(ctx) }); err != nil {
			return site{}, err
		}
	}
	return b.site, nil
}

func (b *builder) timed(name string, do func() error) error {
	began := time.Now()
	if err := do(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	fmt.Fprintf(b.progress, "%6.1f s  %s\n", time.Since(began).Seconds(), name)
	return nil
}

// The people have signed in with no provider, which is what the portal is given.
const insertPeople = `
WITH people AS (
    INSERT INTO principals (kind, name, issuer, subject, email, groups, admin, created_at, signed_in_at)
    SELECT 'person', p.name, '', p.name, p.name || '@example.org', p.groups, p.name = 'admin', $1, $1
    FROM (SELECT t.name || to_char(i, '-FM00') AS name, ARRAY[t.name || CASE WHEN i = 0 THEN '-leads' ELSE '' END] AS groups
          FROM teams t, generate_series(0, $2 - 1) AS i
          UNION ALL SELECT 'admin', ARRAY[$3::text, 'team01']) p
    ORDER BY p.name
    RETURNING id, name
)
INSERT INTO unix_users (name, principal_id) SELECT name, id FROM people`

func (b *builder) addTeams(ctx context.Context) error {
	b.Teams = make([]team, max(2, b.GPUs/gpusPerTeam))
	var file strings.Builder
	fmt.Fprintf(&file, "settings: {currency: EUR, timezone: UTC}\npools:\n"+
		"  - {name: %s, match: {model: \"*H100*\"}, rates: [{from: 2020-01-01, per_gpu_hour: \"2.00\"}]}\nteams:\n", poolName)
	for i := range b.Teams {
		b.Teams[i].Name = fmt.Sprintf("team%02d", i+1)
		fmt.Fprintf(&file, "  - {name: %[1]s, oidc_groups: [%[1]s], oidc_lead_groups: [%[1]s-leads], monthly_budget: \"%d\", quotas: [{pool: %s, gpus: %d}]}\n",
			b.Teams[i].Name, b.quota()*2000, poolName, b.quota())
	}
	if _, err := b.OrgFile.Apply(ctx, b.admin, []byte(file.String()), false); err != nil {
		return err
	}
	// The new rate would else have every day of the history charged again.
	if err := b.Chargeback.Post(ctx, b.admin); err != nil {
		return err
	}
	// Every waiting booking is to have a promise.
	if _, err := b.db.Exec(ctx, "UPDATE settings SET waiting_promises = 100000"); err != nil {
		return err
	}
	if _, err := b.db.Exec(ctx, insertPeople, b.now, peoplePerTeam, adminGroup); err != nil {
		return err
	}
	// Accounts expire, so they are made today.
	b.now = b.BuiltAt
	for i, t := range b.Teams {
		account, err := b.Auth.CreateServiceAccount(ctx, b.admin, auth.ServiceAccountInput{
			Name: t.Name + "-ci", Team: t.Name, UnixUsers: []string{t.Name + "-ci"},
			TermsInput: auth.TermsInput{MaxGPUs: new(0), MaxGPUHoursPerDay: new(0), MaxRequestsPerMinute: new(0)},
		})
		if err != nil {
			return err
		}
		b.Teams[i].Token = account.Token
	}
	return nil
}

func nodeName(i int) string { return fmt.Sprintf("node%04d", i+1) }

func gpuUUID(node string, index int) string { return fmt.Sprintf("GPU-%s-%d", node, index) }

func (b *builder) addNodes(ctx context.Context) error {
	for i := range b.GPUs / gpusPerNode {
		join, err := b.Auth.CreateJoinToken(ctx, b.admin, auth.JoinTokenInput{})
		if err != nil {
			return err
		}
		joining, err := b.Auth.FromBearer(ctx, join.Token)
		if err != nil {
			return err
		}
		token, err := b.Fleet.Enroll(ctx, joining, nodeName(i))
		if err != nil {
			return err
		}
		b.Nodes = append(b.Nodes, node{nodeName(i), token})
	}
	_, err := b.db.Exec(ctx, `WITH heard AS (UPDATE nodes SET enrolled_at = $4, heard_at = $5, reported_to = $5, silent = false)
		INSERT INTO gpus (uuid, node_id, pool_id, index, model, memory_mib, health, installed_at)
		SELECT concat_ws('-', 'GPU', n.name, i), n.id, p.id, i, $1, $2, 'ok', $4
		FROM nodes n, pools p, generate_series(0, $3 - 1) AS i ORDER BY n.id, i`, gpuModel, gpuMemoryMiB, gpusPerNode, b.founded, b.BuiltAt)
	return err
}

func (b *builder) sumAhead(ctx context.Context) error { return sumAhead(ctx, b.All) }

func (b *builder) vacuum(ctx context.Context) error {
	// Setting up has enqueued replans and reattributions, which would change nothing and disturb the first measurements.
	if _, err := b.db.Exec(ctx, "DELETE FROM river_job"); err != nil {
		return err
	}
	// The one setting that a server for a site of this size is given.
	if _, err := b.db.Exec(ctx, "ALTER SYSTEM SET shared_buffers = '2GB'"); err != nil {
		return err
	}
	_, err := b.db.Exec(ctx, "VACUUM (FREEZE, ANALYZE)")
	return err
}

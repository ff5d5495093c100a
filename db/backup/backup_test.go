package backup_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/backup"
	"github.com/berth-gpu/berth/db/dbtest"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// awkward has what COPY's text format and the reader's buffer must get past.
var awkward = "\\.\n\\N\t\r\n\\.\n Łukasz 🙂 '\"" + strings.Repeat("long ", 40_000) + "\\."

func usedSite(t *testing.T) *sitetest.Site {
	t.Helper()
	s := sitetest.New(t, sitetest.Basic)
	node, rita := s.Node("n1", 4), s.Person("rita", "vision")
	s.Book(rita, booking.Input{GPUs: 2, Duration: "1h"})
	s.Book(rita, booking.Input{GPUs: 4, Duration: "8h"})
	s.Book(rita, booking.Input{GPUs: 4, Duration: "1h"})
	node.Start(0, "rita")
	s.Pass(2 * time.Hour)
	exec(t, s.DB.Pool, "UPDATE teams SET cost_center = $1, weight = 1 / 3.0", awkward)
	for _, table := range []string{"charges", "audit_events", "runs", "promises", "river_job"} {
		require.Positive(t, s.Count(table), table)
	}
	return s
}

func exec(t *testing.T, pool *pgxpool.Pool, sql string, args ...any) {
	t.Helper()
	_, err := pool.Exec(t.Context(), sql, args...)
	require.NoError(t, err)
}

func open(t *testing.T, address string) *pgxpool.Pool {
	t.Helper()
	pool, err := db.Open(t.Context(), address)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return pool
}

// ownedEmpty is an empty database whose owner is no superuser, and has unusual defaults.
func ownedEmpty(t *testing.T) *pgxpool.Pool {
	t.Helper()
	address, err := url.Parse(dbtest.EmptyURL(t))
	require.NoError(t, err)
	admin, name := open(t, address.String()), address.Path[1:]
	exec(t, admin, fmt.Sprintf(`CREATE ROLE %[1]s LOGIN PASSWORD 'p'; ALTER DATABASE %[1]s OWNER TO %[1]s;
		ALTER ROLE %[1]s SET extra_float_digits = -5; ALTER ROLE %[1]s SET DateStyle = 'ISO, DMY'`, name))
	admin.Close()
	address.User = url.UserPassword(name, "p")
	return open(t, address.String())
}

func write(t *testing.T, pool *pgxpool.Pool) []byte {
	t.Helper()
	var file bytes.Buffer
	_, err := backup.Write(t.Context(), pool, &file, "test", time.Now())
	require.NoError(t, err)
	return file.Bytes()
}

func restore(t *testing.T, pool *pgxpool.Pool, file []byte, replace bool) error {
	t.Helper()
	_, err := backup.Restore(t.Context(), pool, bytes.NewReader(file), replace)
	return err
}

// contents is a digest of every table, and a line for every sequence and part of the schema. It shares no query with the backup.
func contents(t *testing.T, pool *pgxpool.Pool) (lines []string) {
	t.Helper()
	require.NoError(t, pgx.BeginFunc(t.Context(), pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(t.Context(), "SET LOCAL extra_float_digits = 3")
		require.NoError(t, err)
		rows, _ := tx.Query(t.Context(), `
			SELECT tablename || query_to_xml(format('SELECT count(*), md5(string_agg(t::text, '''' ORDER BY t::text COLLATE "C")) FROM %I t', tablename), true, true, '')
			FROM pg_tables WHERE schemaname = 'public' AND tablename NOT IN ('goose_db_version', 'river_migration')
			UNION ALL SELECT concat(sequencename, ' ', last_value) FROM pg_sequences
			UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
			UNION ALL SELECT concat(conrelid::regclass, conname, pg_get_constraintdef(oid)) FROM pg_constraint WHERE connamespace = 'public'::regnamespace
			UNION ALL SELECT concat(pg_get_triggerdef(oid), tgenabled) FROM pg_trigger WHERE NOT tgisinternal
			UNION ALL SELECT concat(relname, pg_get_expr(relpartbound, oid), reloptions) FROM pg_class WHERE relnamespace = 'public'::regnamespace
			UNION ALL SELECT definition FROM pg_views WHERE schemaname = 'public'
			UNION ALL SELECT oid::regprocedure::text FROM pg_proc WHERE pronamespace = 'public'::regnamespace
			UNION ALL SELECT nspname::text FROM pg_namespace WHERE nspname NOT LIKE 'pg\_%'
			ORDER BY 1`)
		lines, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	}))
	return lines
}

// edit changes a backup's text, and gives it a checksum that fits.
func edit(t *testing.T, file []byte, old, replacement string) []byte {
	t.Helper()
	text := unpack(t, file)
	require.Contains(t, text, old)
	return pack(t, strings.Replace(text, old, replacement, 1))
}

func unpack(t *testing.T, file []byte) string {
	t.Helper()
	from, err := gzip.NewReader(bytes.NewReader(file))
	require.NoError(t, err)
	text, err := io.ReadAll(from)
	require.NoError(t, err)
	return string(text)
}

func pack(t *testing.T, text string) []byte {
	t.Helper()
	var file bytes.Buffer
	to := gzip.NewWriter(&file)
	fmt.Fprint(to, text)
	require.NoError(t, to.Close())
	return file.Bytes()
}

func TestARoundTripWithoutASuperuserKeepsEveryTableSequenceAndConstraint(t *testing.T) {
	t.Parallel()
	s, first := usedSite(t), ownedEmpty(t)
	want := contents(t, s.DB.Pool)

	require.NoError(t, restore(t, first, write(t, s.DB.Pool), false))
	require.Equal(t, want, contents(t, first))

	file := write(t, first)
	exec(t, first, "INSERT INTO teams (name) VALUES ('later'); CREATE TABLE of_a_later_release (id serial); INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)")
	require.ErrorIs(t, restore(t, first, file, false), backup.ErrNotEmpty)
	require.NoError(t, restore(t, first, file, true))
	assert.Equal(t, want, contents(t, first))
	assert.NoError(t, db.Migrate(t.Context(), first))
	_, err := first.Exec(t.Context(), "DELETE FROM charges")
	assert.ErrorContains(t, err, "only grows")
}

func TestABackupOfAnEarlierSchemaIsMigrated(t *testing.T) {
	t.Parallel()
	old, pool := open(t, dbtest.EmptyURL(t)), open(t, dbtest.EmptyURL(t))
	builder, err := db.NewBuilder(t.Context(), old, "public", "public")
	require.NoError(t, err)
	defer builder.Close()
	require.NoError(t, builder.MigrateTo(t.Context(), db.Versions{Schema: 2, JobQueue: 6}))
	exec(t, old, "INSERT INTO teams (name) VALUES ('vision'); CREATE TABLE scratch AS SELECT 1 AS id")

	restored, err := backup.Restore(t.Context(), pool, bytes.NewReader(write(t, old)), false)

	require.NoError(t, err)
	assert.Equal(t, []string{"scratch"}, restored.LeftOut)
	exec(t, old, "DROP TABLE scratch")
	require.NoError(t, db.Migrate(t.Context(), old))
	assert.Equal(t, contents(t, old), contents(t, pool))
}

// meddler runs a function when the first bytes of a backup arrive.
type meddler struct {
	bytes.Buffer
	meddle func()
}

func (m *meddler) Write(p []byte) (int, error) {
	m.meddle()
	return m.Buffer.Write(p)
}

func TestABackupIsOfOneInstantAndKeepsNoWriterWaiting(t *testing.T) {
	t.Parallel()
	pool, other := open(t, dbtest.URL(t)), open(t, dbtest.EmptyURL(t))
	// This table comes first, and overflows every buffer.
	exec(t, pool, "CREATE TABLE a_filler AS SELECT gen_random_uuid() FROM generate_series(1, 50000)")
	file := &meddler{meddle: sync.OnceFunc(func() {
		var copying string
		require.NoError(t, pool.QueryRow(t.Context(), "SELECT query FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'COPY%'").Scan(&copying))
		require.Contains(t, copying, "a_filler")
		exec(t, pool, "INSERT INTO teams (name) VALUES ('meanwhile')")
	})}

	_, err := backup.Write(t.Context(), pool, file, "test", time.Now())

	require.NoError(t, err)
	require.NoError(t, restore(t, other, file.Bytes(), false))
	assert.NotContains(t, unpack(t, write(t, other)), "meanwhile")
	assert.Contains(t, unpack(t, write(t, pool)), "meanwhile")
}

func TestAFileThatCannotBeRestoredIsExplainedAndLosesNothing(t *testing.T) {
	t.Parallel()
	pool := usedSite(t).DB.Pool
	good, before := write(t, pool), contents(t, pool)
	wrongSum := bytes.Clone(good)
	wrongSum[len(good)-6] ^= 1
	for _, c := range []struct {
		file []byte
		says string
	}{
		{nil, "it is empty"},
		{[]byte("teams: []"), "not a backup"},
		{pack(t, "teams: []"), "not a backup"},
		{[]byte("PGDMP\x01\x0e"), "pg_restore"},
		{[]byte(unpack(t, good)), "unpacked"},
		{good[:len(good)*9/10], "ends too early"},
		{wrongSum, "invalid checksum"},
		{edit(t, good, "berth backup 1", "berth backup 2"), "newer than this program"},
		{edit(t, good, `"schema":`, `"schema":99`), "newer than this program"},
		{edit(t, good, `"job_queue":`, `"job_queue":99`), "newer than this program"},
		{edit(t, good, "\n1\tvision\t", "\n77\tvision\t"), "violates foreign key"},
	} {
		assert.ErrorContains(t, restore(t, pool, c.file, true), c.says)
	}
	assert.Equal(t, before, contents(t, pool))
}

func TestCheckFindsEveryCutAndNeverMisreadsAFlippedBit(t *testing.T) {
	t.Parallel()
	good := write(t, open(t, dbtest.URL(t)))
	want, err := backup.Check(bytes.NewReader(good))
	require.NoError(t, err)
	require.Positive(t, want.Rows())
	for back := 1; back <= len(good); back += 1 + back/16 {
		at := len(good) - back
		_, err := backup.Check(bytes.NewReader(good[:at]))
		require.Error(t, err, "cut at %d", at)

		flipped := bytes.Clone(good)
		flipped[at] ^= 1 << (at % 8)
		// Some bits, such as those that pad gzip's last block, mean nothing.
		if _, err := backup.Check(bytes.NewReader(flipped)); err == nil {
			require.Equal(t, unpack(t, good), unpack(t, flipped), "bit flipped at %d", at)
		}
	}
	_, err = backup.Check(bytes.NewReader(append(bytes.Clone(good), good...)))
	assert.ErrorContains(t, err, "something follows")
}

func TestARestoreRefusesADatabaseThatIsInUseOrHoldsWhatIsNotBerths(t *testing.T) {
	t.Parallel()
	address := dbtest.URL(t)
	pool, portal := open(t, address), open(t, address)
	file := write(t, pool)
	require.NoError(t, portal.Ping(t.Context()))

	assert.ErrorIs(t, restore(t, pool, file, true), backup.ErrInUse)

	portal.Close()
	exec(t, pool, "CREATE SCHEMA finance; CREATE VIEW finance.spend AS SELECT * FROM charges")
	assert.ErrorContains(t, restore(t, pool, file, true), "finance.spend")

	foreign := open(t, dbtest.EmptyURL(t))
	exec(t, foreign, "CREATE TABLE invoices (id integer)")
	assert.ErrorContains(t, restore(t, foreign, file, true), "not Berth's, such as invoices")
	_, err := backup.Write(t.Context(), foreign, io.Discard, "test", time.Now())
	assert.ErrorIs(t, err, backup.ErrNoSite)
}

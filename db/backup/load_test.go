package backup

import (
	"bytes"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db"
	"github.com/berth-gpu/berth/db/dbtest"
)

func TestPartitionsThatWereMadeAtRunTimeComeBackAndThoseDroppedDoNot(t *testing.T) {
	t.Parallel()
	const migration = `
		CREATE TABLE samples (day date, n integer, twice integer GENERATED ALWAYS AS (2 * n) STORED, class_id bigint REFERENCES classes) PARTITION BY RANGE (day);
		CREATE TABLE samples_first PARTITION OF samples FOR VALUES FROM (MINVALUE) TO ('2027-01-01');
		CREATE TRIGGER refuse BEFORE INSERT ON samples FOR EACH ROW WHEN (new.n = 3) EXECUTE FUNCTION refuse_change();`
	ctx := t.Context()
	pool, err := db.Open(ctx, dbtest.URL(t))
	require.NoError(t, err)
	defer pool.Close()
	_, err = pool.Exec(ctx, migration+`
		DROP TABLE samples_first; DROP TRIGGER refuse ON samples;
		CREATE TABLE samples_march PARTITION OF samples FOR VALUES FROM ('2026-03-01') TO ('2026-04-01') WITH (fillfactor = 90);
		CREATE TABLE samples_rest PARTITION OF samples DEFAULT PARTITION BY LIST (n);
		CREATE TABLE a_third PARTITION OF samples_rest FOR VALUES IN (3);
		INSERT INTO samples (day, n, class_id) VALUES ('2026-03-02', 1, 1), ('2026-05-01', 3, 2); CREATE SCHEMA `+stage)
	require.NoError(t, err)
	var file bytes.Buffer
	_, err = Write(ctx, pool, &file, "test", time.Now())
	require.NoError(t, err)
	builder, err := db.NewBuilder(ctx, pool, stage, "public")
	require.NoError(t, err)
	defer builder.Close()
	require.NoError(t, builder.MigrateTo(ctx, builder.Latest()))
	_, err = builder.Pool.Exec(ctx, migration)
	require.NoError(t, err)

	r, err := newReader(&file)
	require.NoError(t, err)
	require.NoError(t, pgx.BeginFunc(ctx, builder.Pool, func(tx pgx.Tx) error { return (&loader{reader: r}).load(ctx, tx) }))
	require.NoError(t, pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error { return target{home: "public"}.swap(ctx, tx) }))

	rows, err := texts(ctx, pool, "SELECT concat_ws(' ', relname, reloptions, twice) FROM samples s JOIN pg_class c ON c.oid = s.tableoid ORDER BY n")
	require.NoError(t, err)
	assert.Equal(t, []string{"samples_march {fillfactor=90} 2", "a_third 6"}, rows)
	_, err = pool.Exec(ctx, "INSERT INTO samples (day, n) VALUES ('2026-03-02', 3)")
	assert.ErrorContains(t, err, "only grows")
	_, err = pool.Exec(ctx, "INSERT INTO samples (day, n, class_id) VALUES ('2026-03-02', 1, 99)")
	assert.ErrorContains(t, err, "foreign key")
}

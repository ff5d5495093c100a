package dbtest_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/db/dbtest"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func TestEachDatabaseIsMigratedAndApart(t *testing.T) {
	t.Parallel()
	first, _ := dbtest.New(t)
	_, err := first.Exec(t.Context(), "UPDATE settings SET currency = 'XTS'")
	require.NoError(t, err)

	second, _ := dbtest.New(t)
	var currency string
	require.NoError(t, second.QueryRow(t.Context(), "SELECT currency FROM settings").Scan(&currency))
	assert.NotEqual(t, "XTS", currency)
}

// It is not parallel, so that no other test takes the spare database.
func TestTheNextTestFindsNothingOfTheLast(t *testing.T) {
	const look = `SELECT current_database(), concat_ws(' ', (SELECT count(*) FROM teams), (SELECT count(*) FROM classes), (SELECT currency FROM settings),
		nextval('teams_id_seq'), nextval('classes_id_seq'), to_regclass('gpus'), (SELECT count(*) FROM pg_trigger WHERE tgenabled <> 'O'),
		current_setting('session_replication_role'))`
	var names, states []string
	for _, change := range []string{
		"INSERT INTO teams (name) VALUES ('vision'); DELETE FROM classes; UPDATE settings SET currency = 'XTS'",
		"ALTER TABLE gpus RENAME TO mislaid", "ALTER TABLE charges DISABLE TRIGGER USER", "SELECT",
	} {
		t.Run(change, func(t *testing.T) {
			database, _ := dbtest.New(t)
			var name, state string
			require.NoError(t, database.QueryRow(t.Context(), look).Scan(&name, &state))
			names, states = append(names, name), append(states, state)
			_, err := database.Exec(t.Context(), change)
			require.NoError(t, err)
		})
	}
	assert.Equal(t, names[0], names[1], "it is used again")
	assert.Len(t, slices.Compact(states), 1)
}

func TestTheDatabaseReadsTheTestsClock(t *testing.T) {
	t.Parallel()
	database, clock := dbtest.New(t)
	assert.Equal(t, "2026-03-02T08:00:00Z", database.Now().Format(time.RFC3339))

	clock.Set(time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC))
	clock.Advance(90 * time.Minute)
	assert.Equal(t, "2027-01-01T01:30:00Z", database.Now().Format(time.RFC3339))
}

package dbtest_test

import (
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

func TestTheDatabaseReadsTheTestsClock(t *testing.T) {
	t.Parallel()
	database, clock := dbtest.New(t)
	assert.Equal(t, "2026-03-02T08:00:00Z", database.Now().Format(time.RFC3339))

	clock.Set(time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC))
	clock.Advance(90 * time.Minute)
	assert.Equal(t, "2027-01-01T01:30:00Z", database.Now().Format(time.RFC3339))
}

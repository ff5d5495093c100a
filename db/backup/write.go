package backup

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/berth-gpu/berth/db"
)

// ErrNoSite is Write's error for a database that no portal has used.
var ErrNoSite = errors.New("the database holds nothing of Berth's")

// Write copies the database as it is at one instant. Portals may go on working;
// only a change to the schema waits. It does not migrate, so any release can back up any other's database.
func Write(ctx context.Context, pool *pgxpool.Pool, to io.Writer, release string, now time.Time) (Manifest, error) {
	if is, err := isBerths(ctx, pool); err != nil {
		return Manifest{}, err
	} else if !is {
		return Manifest{}, ErrNoSite
	}
	tables, err := listTables(ctx, pool)
	if err != nil {
		return Manifest{}, err
	}
	m := Manifest{Release: release, MadeAt: now.UTC().Truncate(time.Second)}
	err = pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		// Neither statement takes the snapshot. A table that was truncated or dropped after that would lose its rows.
		if err := execAll(ctx, tx, exactText, "LOCK "+quote(wholeTables(tables)...)+" IN ACCESS SHARE MODE"); err != nil {
			return err
		}
		if err := m.describe(ctx, tx); err != nil {
			return err
		}
		return m.write(ctx, tx, to)
	})
	return m, err
}

func (m *Manifest) describe(ctx context.Context, tx pgx.Tx) (err error) {
	if m.Versions, err = db.ReadVersions(ctx, tx); err != nil {
		return fmt.Errorf("read the schema's version: %w", err)
	}
	if m.Tables, err = listTables(ctx, tx); err != nil {
		return err
	}
	m.Sequences, err = listSequences(ctx, tx)
	return err
}

func (m *Manifest) write(ctx context.Context, tx pgx.Tx, to io.Writer) error {
	buffered := bufio.NewWriterSize(to, 256<<10)
	text, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
	if err != nil {
		return err
	}
	fmt.Fprintln(text, signature+format) // The writer keeps its first error.
	if err := json.NewEncoder(text).Encode(m); err != nil {
		return err
	}
	for i, table := range m.Tables {
		if table.hasRows() {
			copied, err := tx.Conn().PgConn().CopyTo(ctx, text, fmt.Sprintf("COPY %s (%s) TO STDOUT", quote(table.Name), quote(table.Columns...)))
			if err != nil {
				return fmt.Errorf("copy the table %s: %w", table.Name, err)
			}
			m.Tables[i].Rows = copied.RowsAffected()
		}
		fmt.Fprint(text, endOfRows)
	}
	if err := text.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

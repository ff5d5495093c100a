// Package backup copies a whole database to a stream, and back. It needs no
// program of Postgres's and no superuser, and works across Postgres's versions.
//
// A backup holds rows and the version of their schema. The schema itself is
// made anew by the migrations. The stream is gzip, whose checksum guards this text:
//
//	berth backup 1
//	a Manifest, as one line of JSON
//	for each of its tables: the rows in COPY's text format, and a line \.
package backup

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/berth-gpu/berth/db"
)

const (
	signature = "berth backup "
	format    = "1"
	// COPY doubles a backslash in a value, so no row is this line.
	endOfRows = "\\.\n"

	longestManifest = 16 << 20
)

// What an error wraps if the stream is at fault.
var (
	ErrNotABackup = errors.New("it is not a backup that 'berth backup' made")
	ErrDamaged    = errors.New("the backup is damaged")
	ErrNewer      = errors.New("the backup is newer than this program")
)

// Manifest says what a backup holds.
type Manifest struct {
	// Release is the version of the program that made it.
	Release  string      `json:"release"`
	MadeAt   time.Time   `json:"made_at"`
	Versions db.Versions `json:"versions"`
	// Tables has each partition after its parent.
	Tables []Table `json:"tables"`
	// Sequences has the last value of each that has been used.
	Sequences map[string]int64 `json:"sequences"`
}

// Table is a table, or a partition of one.
type Table struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	// PartitionBy is set for a table whose rows are all in its partitions.
	PartitionBy string `json:"partition_by,omitempty"`
	// Parent, Bound and Options are set for a partition, which no migration need have made.
	Parent  string   `json:"parent,omitempty"`
	Bound   string   `json:"bound,omitempty"`
	Options []string `json:"options,omitempty"`
	// Rows is counted as they pass.
	Rows int64 `json:"-"`
}

// Rows is the number of rows in all tables.
func (m Manifest) Rows() (rows int64) {
	for _, table := range m.Tables {
		rows += table.Rows
	}
	return rows
}

// Check reads a backup to its end, without a database.
func Check(from io.Reader) (Manifest, error) {
	r, err := newReader(from)
	if err != nil {
		return Manifest{}, err
	}
	for i := range r.Tables {
		if r.Tables[i].Rows, err = r.skipRows(); err != nil {
			return Manifest{}, err
		}
	}
	return r.Manifest, r.end()
}

// Is reports whether a stream begins as a backup does, of whichever release.
func Is(from io.Reader) bool {
	_, err := newReader(from)
	return err == nil || errors.Is(err, ErrDamaged) || errors.Is(err, ErrNewer)
}

// reader stands before the rows of a table.
type reader struct {
	Manifest
	text *bufio.Reader
}

func newReader(from io.Reader) (*reader, error) {
	packed := bufio.NewReader(from)
	if err := checkStart(packed); err != nil {
		return nil, err
	}
	text, err := gzip.NewReader(packed)
	if err != nil {
		return nil, damage(err)
	}
	r := &reader{text: bufio.NewReaderSize(text, 64<<10)}
	start, err := r.text.Peek(len(signature))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, damage(err)
	} else if string(start) != signature {
		return nil, r.blame(ErrNotABackup)
	}
	line, err := r.line()
	if err != nil {
		return nil, err
	}
	if found := strings.TrimSpace(string(line[len(signature):])); found != format {
		return nil, r.blame(fmt.Errorf("%w: it has format %.20q; use the release of Berth that made it, or a later one", ErrNewer, found))
	}
	if line, err = r.line(); err != nil {
		return nil, err
	}
	if json.Unmarshal(line, &r.Manifest) != nil || len(r.Tables) == 0 || r.Versions.Schema < 1 || r.Versions.JobQueue < 1 {
		return nil, fmt.Errorf("%w: its list of tables cannot be read", ErrDamaged)
	}
	return r, nil
}

// checkStart names the files that are most likely to be taken for a backup.
func checkStart(packed *bufio.Reader) error {
	start, err := packed.Peek(len(signature))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case len(start) == 0:
		return fmt.Errorf("%w: it is empty", ErrNotABackup)
	case bytes.HasPrefix(start, []byte{0x1f, 0x8b}):
		return nil
	case string(start) == signature:
		return fmt.Errorf("%w as it stands: it has been unpacked, and has lost its checksum; use the original, or pack it again with gzip", ErrNotABackup)
	case bytes.HasPrefix(start, []byte("PGDMP")), bytes.HasPrefix(start, []byte("--\n-- Postgre")):
		return fmt.Errorf("%w: it is pg_dump's, so use pg_restore or psql", ErrNotABackup)
	default:
		return ErrNotABackup
	}
}

func (r *reader) line() (line []byte, err error) {
	for len(line) < longestManifest {
		part, err := r.text.ReadSlice('\n')
		if line = append(line, part...); !errors.Is(err, bufio.ErrBufferFull) {
			return line, damage(err)
		}
	}
	return nil, fmt.Errorf("%w: its list of tables has no end", ErrDamaged)
}

// rows reads up to the end of the present table.
func (r *reader) rows() *rows { return &rows{text: r.text} }

func (r *reader) skipRows() (int64, error) {
	rows := r.rows()
	_, err := io.Copy(io.Discard, rows)
	return rows.count, err
}

// end requires that nothing follows the last table. Only here is the checksum compared.
func (r *reader) end() error {
	_, err := r.text.ReadByte()
	if err == nil {
		return fmt.Errorf("%w: something follows its last table", ErrDamaged)
	} else if errors.Is(err, io.EOF) {
		return nil
	}
	return damage(err)
}

// blame is err, unless the rest of the stream shows damage, of which err is then only a symptom.
func (r *reader) blame(err error) error {
	if _, broken := io.Copy(io.Discard, r.text); broken != nil {
		return damage(broken)
	}
	return err
}

func damage(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: it ends too early, as after a copy that was cut short", ErrDamaged)
	default:
		return fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
}

// rows is one table's part of the stream. A row may be longer than any buffer.
type rows struct {
	reading sync.Mutex
	text    *bufio.Reader
	pending []byte
	midRow  bool
	count   int64
	err     error
}

func (r *rows) Read(into []byte) (n int, err error) {
	r.reading.Lock()
	defer r.reading.Unlock()
	for n < len(into) && r.err == nil {
		if len(r.pending) == 0 {
			r.next()
		}
		copied := copy(into[n:], r.pending)
		n, r.pending = n+copied, r.pending[copied:]
	}
	return n, r.err
}

// stop takes the stream back from the driver, which may go on reading after its connection has broken.
func (r *rows) stop() {
	r.reading.Lock()
	defer r.reading.Unlock()
	r.err = io.ErrClosedPipe
}

func (r *rows) next() {
	part, err := r.text.ReadSlice('\n')
	switch {
	case errors.Is(err, bufio.ErrBufferFull):
		r.pending, r.midRow = part, true
	case err != nil:
		r.err = damage(err)
	case !r.midRow && string(part) == endOfRows:
		r.err = io.EOF
	default:
		r.pending, r.midRow = part, false
		r.count++
	}
}

package tabular

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth-gpu/berth/internal/core/problem"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 1_000_000_000

const (
	// maxTextBytes bounds a line and a quoted cell, and so the reader's memory.
	maxTextBytes = 1 << 20
	// headBytes is how much of a file tells its kind and encoding.
	headBytes = 1024
)

// lines yields a file's lines in UTF-8, and counts them as an editor does.
type lines struct {
	scanner *bufio.Scanner
	number  int
}

func newLines(source io.Reader) (*lines, error) {
	if file, ok := source.(interface{ Stat() (fs.FileInfo, error) }); ok {
		if info, err := file.Stat(); err == nil && info.Size() > MaxBytes {
			return nil, TooLarge()
		}
	}
	buffered := bufio.NewReader(&bounded{source, MaxBytes})
	head, err := buffered.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var text io.Reader = buffered
	if kind := foreignKind(head); kind != "" {
		return nil, problem.New(problem.Invalid, "the file is %s", kind)
	} else if order, wide := utf16Order(head); wide {
		text = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Reader(buffered)
	} else if isBinary(head) {
		return nil, problem.New(problem.Invalid, "the file is binary, not text: save the table as CSV")
	}
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, 64<<10), maxTextBytes)
	scanner.Split(scanLine)
	return &lines{scanner: scanner}, nil
}

// next returns io.EOF after the last line.
func (l *lines) next() (string, error) {
	more := l.scanner.Scan()
	// After a failed read the scanner still yields the torn line that it has.
	switch err := l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", atLine(l.number+1, "the line is longer than 1 MB")
	case err != nil:
		return "", err
	case !more:
		return "", io.EOF
	}
	l.number++
	line := l.scanner.Bytes()
	// Deciding line by line needs no second pass, and suits files that were joined.
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	if utf8.Valid(line) {
		return string(line), nil
	}
	return charmap.Windows1252.NewDecoder().String(string(line))
}

// scanLine ends a line at LF, CRLF or CR.
func scanLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	i := bytes.IndexAny(data, "\r\n")
	switch {
	case i < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case i < 0, data[i] == '\r' && i == len(data)-1 && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[i:], []byte("\r\n")):
		return i + 2, data[:i], nil
	}
	return i + 1, data[:i], nil
}

var signatures = []struct{ prefix, kind string }{
	{"PK\x03\x04", "a spreadsheet (.xlsx, .ods) or a zip archive: save the table as CSV"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook (.xls): save the table as CSV"},
	{"\x1f\x8b", "compressed with gzip: unpack it first"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd: unpack it first"},
	{"\xfd7zXZ", "compressed with xz: unpack it first"},
	{"PAR1\x15", "in the Parquet format: save the table as CSV"},
	{"%PDF-", "a PDF document: save the table as CSV"},
	{"\xff\xfe\x00\x00", "in UTF-32: save it in UTF-8"},
	{"\x00\x00\xfe\xff", "in UTF-32: save it in UTF-8"},
}

func foreignKind(head []byte) string {
	for _, s := range signatures {
		if strings.HasPrefix(string(head), s.prefix) {
			return s.kind
		}
	}
	return ""
}

// utf16Order knows UTF-16 by its mark, or else by the zero half of each ASCII character.
func utf16Order(head []byte) (order unicode.Endianness, wide bool) {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	mostly := func(half int) bool { return zeros[half] > len(head)/4 && zeros[1-half] <= len(head)/32 }
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")), mostly(1):
		return unicode.LittleEndian, true
	case bytes.HasPrefix(head, []byte("\xfe\xff")), mostly(0):
		return unicode.BigEndian, true
	}
	return order, false
}

// isBinary lets a few control characters pass, since exports leave some in cells.
func isBinary(head []byte) bool {
	controls := 0
	for _, b := range head {
		if b < ' ' && b != '\t' && b != '\n' && b != '\r' {
			controls++
		}
	}
	return controls > len(head)/16
}

// bounded fails once more than left bytes have been read.
type bounded struct {
	source io.Reader
	left   int64
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, TooLarge()
	}
	return n, err
}

// TooLarge is the refusal of a file of more than MaxBytes.
func TooLarge() error {
	return problem.New(problem.TooLarge, "the file is larger than 1 GB: split it, or cut it to a shorter period")
}

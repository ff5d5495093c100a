package tabular_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

var columns = tabular.Columns{Required: []string{"team", "gpu_count"}, Optional: []string{"note"}}

// read gives each row as "line team count".
func read(source io.Reader) ([]string, error) {
	reader, err := tabular.NewReader(source, columns, tabular.Options{})
	if err != nil {
		return nil, err
	}
	var rows []string
	for row, err := range reader.Rows() {
		if err != nil {
			return nil, err
		}
		rows = append(rows, fmt.Sprintf("%d %s %d", row.Line, row.Name("team"), row.Whole("gpu_count", 1, 9999)))
		if err := row.Err(); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

const clean = "team,gpu_count\ncafé,8\nnlp,1200\n"

func utf16(order unicode.Endianness, mark unicode.BOMPolicy) string {
	text, _ := unicode.UTF16(order, mark).NewEncoder().String(clean)
	return text
}

var spellings = map[string]struct {
	file          string
	first, second int
}{
	"clean":                {clean, 2, 3},
	"byte order mark":      {"\ufeff\"team\",gpu_count\ncafé,8\nnlp,1200", 2, 3},
	"UTF-16 LE":            {utf16(unicode.LittleEndian, unicode.UseBOM), 2, 3},
	"UTF-16 BE":            {utf16(unicode.BigEndian, unicode.UseBOM), 2, 3},
	"UTF-16 LE, no mark":   {utf16(unicode.LittleEndian, unicode.IgnoreBOM), 2, 3},
	"UTF-16 BE, no mark":   {utf16(unicode.BigEndian, unicode.IgnoreBOM), 2, 3},
	"Windows-1252":         {"team,gpu_count\ncaf\xe9,8\nnlp,1\xa0200\n", 2, 3},
	"separate accents":     {"team,gpu_count\ncafe\u0301,8\nnlp,1200\n", 2, 3},
	"CRLF":                 {strings.ReplaceAll(clean, "\n", "\r\n"), 2, 3},
	"CR":                   {strings.ReplaceAll(clean, "\n", "\r"), 2, 3},
	"semicolons":           {"team;gpu_count\ncafé;8,0\nnlp;1.200,00\n", 2, 3},
	"tabs and empty cells": {"x\tteam\ty\tgpu_count\n\t\"café\"\t\t8\n\tnlp\t\t1200\n", 2, 3},
	"pipes":                {strings.ReplaceAll(clean, ",", "|"), 2, 3},
	"a sep line":           {"sep=:\n" + strings.ReplaceAll(clean, ",", ":"), 3, 4},
	"another header":       {" GPU Count ,Site,TEAM\n8,a,café\n1200,b,nlp\n", 2, 3},
	"spaces":               {"team, gpu_count\n \"café\" , \"8\"\n nlp\u00a0 , 1200 \n", 2, 3},
	"empty rows":           {"\nteam,gpu_count\n,\ncafé,8,,\n  \nnlp,1200\n,,,\n\n", 4, 6},
	"a title":              {"\"Quotas; by team\nTeam,all\n\n" + clean, 5, 6},
	"a cell of two lines":  {"team,note,gpu_count\r\ncafé,\"a, \"\"b\"\"\r\nc\",8\r\nnlp,5\" disk,1200\r\n", 2, 4},
	"a code fence":         {"```csv\n" + clean + "```\n", 3, 4},
	"short rows":           {"team,gpu_count,note\ncafé,8\nnlp,1200,x\n", 2, 3},
	"two files joined":     {"\ufeffteam,gpu_count\ncafé,8\n\ufeffteam,gpu_count\nnlp,1200\n", 2, 4},
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	t.Parallel()
	for name, s := range spellings {
		rows, err := read(iotest.OneByteReader(strings.NewReader(s.file)))
		require.NoError(t, err, name)
		assert.Equal(t, []string{fmt.Sprint(s.first, " café 8"), fmt.Sprint(s.second, " nlp 1200")}, rows, name)
	}
}

func TestFaultsAreNamedWithTheirLines(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]string{
		"\n\n":                                    "the file is empty",
		"PK\x03\x04\x14\x00":                      "a spreadsheet (.xlsx, .ods)",
		"\xd0\xcf\x11\xe0\xa1":                    "an Excel workbook",
		"\x1f\x8b\x08":                            "compressed with gzip",
		"\x7fELF\x02\x01\x01\x00\x00\x00":         "binary, not text",
		"nlp,8\n":                                 "line 1: found no header",
		"Title\n\nteam;gpus\n":                    `line 3: the header lacks gpu_count: it needs the columns team, gpu_count, and has "team, gpus"`,
		"team,gpu_count,Team\n":                   "line 1: the header has the column team twice",
		clean + "a,1,200\n":                       "line 4: the row has 3 cells and the header 2",
		clean + "\"a,1\nb,2\n":                    "line 4: a quotation mark opens a cell",
		clean + "\"a,1\n\"b\",2\n":                "line 4: text follows the quotation mark",
		clean + "\n\na\n":                         "line 6, column gpu_count: the cell is empty",
		clean + "a,-1\n":                          `line 4, column gpu_count: "-1" is negative`,
		clean + "Total:,\n":                       "if this is a row of totals, delete it",
		clean + "a,0\n":                           `"0" is less than 1`,
		clean + "a,1e30\n":                        `"1e30" is more than 9999`,
		clean + "a,1.5\n":                         `"1.5" is not a whole number`,
		clean + "\x1b[31ma,x\n":                   `line 4, column team: "\x1b[31ma" has a line break or another control character`,
		clean + strings.Repeat("a", 201) + ",1\n": `aaa"… is longer than 200 characters`,
	} {
		_, err := read(strings.NewReader(file))
		assert.ErrorContains(t, err, want)
		assert.True(t, problem.Is(err, problem.Invalid), want)
	}
}

// endless repeats its text for ever, and counts what is taken.
type endless struct {
	text  string
	taken int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.taken%len(e.text):])
	e.taken += n
	return n, nil
}

func TestNothingIsGatheredWithoutBound(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ start, repeated, want string }{
		{clean, "aaaaaaaa", "line 4: the line is longer than 1 MB"},
		{clean + `"`, "a,1\n", "line 4: a quotation mark opens a cell"},
		{"", "a,1\n", "found no header"},
	} {
		rest := &endless{text: strings.Repeat(c.repeated, 1000)}
		_, err := read(io.MultiReader(strings.NewReader(c.start), rest))
		assert.ErrorContains(t, err, c.want)
		assert.Less(t, rest.taken, 2<<20)
	}
}

func TestRowsComeBeforeTheFileIsRead(t *testing.T) {
	t.Parallel()
	rest := &endless{text: "a,1\n"}
	reader, err := tabular.NewReader(io.MultiReader(strings.NewReader(clean), rest), columns, tabular.Options{})
	require.NoError(t, err)
	for row, err := range reader.Rows() {
		require.NoError(t, err)
		if row.Line == 10_000 {
			break
		}
	}
	assert.InDelta(t, 40_000, rest.taken, 1<<17)
}

func TestAFileOverAGigabyteIsRefusedUnread(t *testing.T) {
	t.Parallel()
	file, err := os.Create(filepath.Join(t.TempDir(), "large.csv"))
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, file.Truncate(tabular.MaxBytes+1))

	_, err = read(file)
	assert.True(t, problem.Is(err, problem.TooLarge), err)
	position, err := file.Seek(0, io.SeekCurrent)
	require.NoError(t, err)
	assert.Zero(t, position)
}

func TestAFailedReadIsNotTakenForTheEnd(t *testing.T) {
	t.Parallel()
	failure := errors.New("the disk is gone")
	_, err := read(io.MultiReader(strings.NewReader(clean+strings.Repeat("a,1\n", 1000)+"torn"), iotest.ErrReader(failure)))
	assert.ErrorIs(t, err, failure)
}

func TestFormulasStayText(t *testing.T) {
	t.Parallel()
	for _, formula := range []string{"=1+1", "+1", "-1", "@a", "＝1", "\t=1"} {
		assert.Equal(t, "'"+formula, tabular.AsText(formula))
	}
	for _, text := range []string{"", "17", "a=1"} {
		assert.Equal(t, text, tabular.AsText(text))
	}
}

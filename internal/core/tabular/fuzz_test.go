package tabular_test

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/tabular"
)

// FuzzAnyFile: whatever the bytes, rows come in order with clean text and sane
// values, and a refusal is a problem that is safe to print.
func FuzzAnyFile(f *testing.F) {
	for _, s := range spellings {
		f.Add(s.file)
	}
	for _, text := range oneInstant {
		f.Add("team;gpu_count;note\na;1.234,5;" + text)
	}
	options := tabular.Options{Zone: berlin(f)}
	f.Fuzz(func(t *testing.T, file string) {
		refused := func(err error) bool {
			if err != nil {
				require.True(t, problem.Is(err, problem.Invalid), err)
				require.True(t, utf8.ValidString(err.Error()) && !strings.ContainsFunc(err.Error(), unicode.IsControl), "%q", err)
			}
			return err != nil
		}
		reader, err := tabular.NewReader(strings.NewReader(file), columns, options)
		if refused(err) {
			return
		}
		line := 1
		for row, err := range reader.Rows() {
			if refused(err) {
				return
			}
			require.Greater(t, row.Line, line)
			line = row.Line
			require.True(t, utf8.ValidString(row.Text("team")))
			if at := row.Time("note"); !refused(row.Err()) {
				require.Equal(t, at, rowOf(t, ",", at.Format(time.RFC3339), options).Time("v"))
			}
			require.InDelta(t, 50, row.Whole("gpu_count", 0, 100), 50)
			refused(row.Err())
		}
	})
}

// FuzzWrittenCell: what encoding/csv writes is read back.
func FuzzWrittenCell(f *testing.F) {
	f.Add("a \"b\",;|\tc\nd", uint8(0))
	f.Fuzz(func(t *testing.T, text string, separator uint8) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' || r == '\ufeff' }) {
			t.Skip()
		}
		text = "<" + text + ">"
		var file strings.Builder
		writer := csv.NewWriter(&file)
		writer.Comma = rune(",;\t|"[separator%4])
		require.NoError(t, writer.WriteAll([][]string{{"team", "gpu_count"}, {text, "1"}, {"last", "2"}}))

		reader, err := tabular.NewReader(strings.NewReader(file.String()), columns, tabular.Options{})
		require.NoError(t, err)
		var teams []string
		var lines []int
		for row, err := range reader.Rows() {
			require.NoError(t, err)
			teams, lines = append(teams, row.Text("team")), append(lines, row.Line)
		}
		require.Equal(t, []string{norm.NFC.String(text), "last"}, teams)
		require.Equal(t, []int{2, 3 + strings.Count(text, "\n")}, lines)
	})
}

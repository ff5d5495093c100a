package tabular

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"
	"golang.org/x/text/width"
)

// DecimalMark says what stands before a number's fraction. Without it, a number
// is read in whichever way makes sense of it.
type DecimalMark string

// The decimal marks.
const (
	Point DecimalMark = "point"
	Comma DecimalMark = "comma"
)

const maxNumberLength = 64

var (
	errNoNumber = errors.New("is not a number")

	withPoint  = numberPattern(`\.`, `,`)
	withComma  = numberPattern(`,`, `\.`)
	plainSigns = strings.NewReplacer("−", "-", "E", "e", "\u00a0", " ", "\u2009", " ", "\u202f", " ")
	grouping   = strings.NewReplacer(",", "", ".", "", " ", "", "'", "", "’", "")
)

// numberPattern has the groups sign, whole part, fraction and exponent. Digits
// may be grouped in threes, or in the Indian way.
func numberPattern(mark, otherMark string) *regexp.Regexp {
	wholes := []string{`\d*`}
	for _, group := range []string{otherMark, ` `, `['’]`} {
		wholes = append(wholes, fmt.Sprintf(`[1-9]\d{0,2}(?:%[1]s\d{3})+|[1-9]\d?(?:%[1]s\d\d)+%[1]s\d{3}`, group))
	}
	return regexp.MustCompile(`^([+-]?)(` + strings.Join(wholes, "|") + `)(?:` + mark + `(\d*))?(e[+-]?\d{1,2})?$`)
}

func parseNumber(text string, mark DecimalMark, separator string) (decimal.Decimal, error) {
	if len(text) > maxNumberLength {
		return decimal.Zero, errNoNumber
	}
	if isDigits(text) {
		return decimal.NewFromString(text)
	}
	text = plainSigns.Replace(width.Fold.String(text))
	byPoint, pointFits := readNumber(text, withPoint)
	byComma, commaFits := readNumber(text, withComma)
	switch {
	case !pointFits && !commaFits:
		return decimal.Zero, errNoNumber
	case mark == Point && !pointFits, mark == Comma && !commaFits:
		return decimal.Zero, fmt.Errorf("is not a number with --decimal-mark %s", mark)
	case mark == Comma, !pointFits:
		return byComma, nil
	case mark == Point, !commaFits, byPoint.Equal(byComma):
		return byPoint, nil
	case separator == "," && !strings.Contains(text, ","):
		// Programs write 1.500 between commas, and mean one and a half.
		return byPoint, nil
	}
	return decimal.Zero, fmt.Errorf("is ambiguous: give --decimal-mark point for %s, or --decimal-mark comma for %s", byPoint, byComma)
}

func readNumber(text string, pattern *regexp.Regexp) (decimal.Decimal, bool) {
	parts := pattern.FindStringSubmatch(text)
	if parts == nil || parts[2]+parts[3] == "" {
		return decimal.Zero, false
	}
	number, err := decimal.NewFromString(parts[1] + "0" + grouping.Replace(parts[2]) + "." + parts[3] + "0" + parts[4])
	return number, err == nil
}

func isDigits(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
}

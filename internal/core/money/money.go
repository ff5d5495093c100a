// Package money prices GPU time and prints amounts. It uses no floats.
package money

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Currency is an ISO 4217 currency.
type Currency struct {
	Code string
	// Digits is the number of decimal places of the minor unit.
	Digits int32
}

// newerCodes came into use after the tables of x/text were made. All have two digits.
var newerCodes = []string{"MRU", "SLE", "VED", "VES", "XCG", "ZWG"}

// ParseCurrency reads an ISO 4217 code, in any letter case.
func ParseCurrency(code string) (Currency, error) {
	upper := strings.ToUpper(strings.TrimSpace(code))
	if slices.Contains(newerCodes, upper) {
		return Currency{Code: upper, Digits: 2}, nil
	}
	unit, err := currency.ParseISO(upper)
	if err != nil || unit == currency.XXX {
		return Currency{}, fmt.Errorf("%.20q is not an ISO 4217 currency code, such as EUR or USD", code)
	}
	digits, _ := currency.Standard.Rounding(unit)
	return Currency{Code: upper, Digits: int32(digits)}, nil
}

// Round rounds to the minor unit, half away from zero.
func (c Currency) Round(amount decimal.Decimal) decimal.Decimal {
	return amount.Round(c.Digits)
}

// Plain prints an amount for programs: "1234.50".
func (c Currency) Plain(amount decimal.Decimal) string {
	return amount.StringFixed(c.Digits)
}

// Format prints an amount for people: "€1,234.50".
func (c Currency) Format(amount decimal.Decimal) string {
	var out strings.Builder
	if c.Round(amount).IsNegative() {
		out.WriteByte('-')
	}
	out.WriteString(c.prefix())
	whole, minor, hasMinor := strings.Cut(c.Plain(amount.Abs()), ".")
	for i, digit := range whole {
		if i > 0 && c.groupsBefore(len(whole)-i) {
			out.WriteByte(',')
		}
		out.WriteRune(digit)
	}
	if hasMinor {
		out.WriteString("." + minor)
	}
	return out.String()
}

// groupsBefore reports whether a separator stands before the last so many
// digits. In South Asia those above the thousands go in pairs: 12,34,567.
func (c Currency) groupsBefore(digits int) bool {
	switch c.Code {
	case "INR", "BDT", "NPR", "BTN":
		return digits >= 3 && digits%2 == 1
	default:
		return digits%3 == 0
	}
}

// prefix is the symbol, with a no-break space if it ends in a letter.
func (c Currency) prefix() string {
	symbol := c.Code
	if unit, err := currency.ParseISO(c.Code); err == nil {
		symbol = message.NewPrinter(language.English).Sprint(currency.Symbol(unit))
	}
	if last, _ := utf8.DecodeLastRuneInString(symbol); unicode.IsLetter(last) {
		return symbol + "\u00a0"
	}
	return symbol
}

var secondsPerHour = decimal.NewFromInt(3600)

// Cost prices GPU time exactly, and rounds once.
func (c Currency) Cost(gpuSeconds int64, perGPUHour decimal.Decimal) decimal.Decimal {
	if minor, fits := c.smallCost(gpuSeconds, perGPUHour); fits {
		return decimal.New(minor, -c.Digits)
	}
	return decimal.NewFromInt(gpuSeconds).Mul(perGPUHour).DivRound(secondsPerHour, c.Digits)
}

// smallCost is Cost in minor units, where that needs no big numbers. A statement has thousands to work out.
func (c Currency) smallCost(gpuSeconds int64, perGPUHour decimal.Decimal) (minor int64, fits bool) {
	const mostDigits, mostSeconds = 9, 1 << 32
	shift := int(perGPUHour.Exponent() + c.Digits)
	if gpuSeconds < 0 || gpuSeconds > mostSeconds || perGPUHour.IsNegative() || shift < -mostDigits || perGPUHour.NumDigits()+max(shift, 0) > mostDigits {
		return 0, false
	}
	dividend, divisor := gpuSeconds*perGPUHour.CoefficientInt64(), int64(3600)
	for ; shift > 0; shift-- {
		dividend *= 10
	}
	for ; shift < 0; shift++ {
		divisor *= 10
	}
	return (dividend + divisor/2) / divisor, true
}

// GPUHours rounds to four places, so add seconds up before calling it.
func GPUHours(gpuSeconds int64) decimal.Decimal {
	return decimal.NewFromInt(gpuSeconds).DivRound(secondsPerHour, 4)
}

const (
	maxWholeDigits = 15
	maxPlaces      = 8
)

// Exponents are left out: "1e999999999" would take gigabytes to round.
var amountPattern = regexp.MustCompile(`^(-?)(\d+)(?:\.(\d+))?$`)

// ParseAmount reads a plain decimal number that is not negative.
func ParseAmount(text string) (decimal.Decimal, error) {
	parts := amountPattern.FindStringSubmatch(strings.TrimSpace(text))
	switch {
	case parts == nil:
		return decimal.Zero, fmt.Errorf("%.40q is not an amount: write a plain number, such as 5000 or 2.50", text)
	case parts[1] != "":
		return decimal.Zero, fmt.Errorf("%.40q must not be negative", text)
	case len(parts[2]) > maxWholeDigits:
		return decimal.Zero, fmt.Errorf("%.40q has more than %d digits before the point", text, maxWholeDigits)
	case len(parts[3]) > maxPlaces:
		return decimal.Zero, fmt.Errorf("%.40q has more than %d decimal places", text, maxPlaces)
	}
	return decimal.NewFromString(parts[0])
}

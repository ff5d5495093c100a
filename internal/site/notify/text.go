package notify

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/berth-gpu/berth/db/notifydb"
)

// heading is a message's title, and on a shared channel whom it is about.
func heading(m notifydb.Outbox) string {
	if m.Person == "" {
		return m.Title
	}
	return fmt.Sprintf("%s (%s, %s)", m.Title, m.Person, m.Team)
}

// oneLine leaves nothing that could end a header, or that a mail program would decode as an encoded word.
func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.ReplaceAll(strings.Join(words, " "), "=?", "= ?")
}

func clip(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

func bookingTitle(id int64, name string) string { return cmp.Or(name, fmt.Sprintf("Booking %d", id)) }

func bookingLink(id int64) string { return fmt.Sprintf("/bookings/%d", id) }

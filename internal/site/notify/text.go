package notify

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/berth-gpu/berth/db/notifydb"
	"github.com/berth-gpu/berth/internal/core/prose"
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
	return strings.ReplaceAll(prose.Line(text), "=?", "= ?")
}

func bookingTitle(id int64, name string) string { return cmp.Or(name, fmt.Sprintf("Booking %d", id)) }

func bookingLink(id int64) string { return fmt.Sprintf("/bookings/%d", id) }

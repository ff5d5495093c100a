package server

import (
	"cmp"
	"net/mail"
	"strconv"
	"strings"

	"github.com/berth-gpu/berth/internal/site/notify"
)

var smtpPorts = map[notify.Security]string{notify.StartTLS: "587", notify.ImplicitTLS: "465", notify.NoTLS: "25"}

func readMail(get func(string) string, wrong func(name, format string, args ...any)) notify.SMTP {
	s := notify.SMTP{Host: get("BERTH_SMTP_HOST"), From: get("BERTH_SMTP_FROM"), User: get("BERTH_SMTP_USER"), Password: get("BERTH_SMTP_PASSWORD")}
	if s.Host == "" {
		if s.From+s.User+s.Password+get("BERTH_SMTP_PORT") != "" {
			wrong("BERTH_SMTP_HOST", "is required with the other BERTH_SMTP_ settings")
		}
		return notify.SMTP{}
	}
	if strings.ContainsAny(s.Host, ":/@ ") {
		wrong("BERTH_SMTP_HOST", "must be a host alone, such as smtp.example.org; the port is BERTH_SMTP_PORT")
	}
	s.Security = cmp.Or(notify.Security(strings.ToLower(get("BERTH_SMTP_SECURITY"))), notify.StartTLS)
	usual, known := smtpPorts[s.Security]
	if !known {
		wrong("BERTH_SMTP_SECURITY", "must be starttls, tls or none, not %q", s.Security)
	}
	text := cmp.Or(get("BERTH_SMTP_PORT"), usual)
	port, err := strconv.ParseUint(text, 10, 16)
	if s.Port = int(port); text != "" && (err != nil || port == 0) {
		wrong("BERTH_SMTP_PORT", "must be a port such as 587, not %q", text)
	}
	if _, err := mail.ParseAddress(s.From); err != nil {
		wrong("BERTH_SMTP_FROM", "must be the sender's address, such as Berth <berth@example.org>")
	}
	switch {
	case (s.User == "") != (s.Password == ""):
		wrong("BERTH_SMTP_USER", "and BERTH_SMTP_PASSWORD go together")
	case s.User != "" && s.Security == notify.NoTLS:
		wrong("BERTH_SMTP_SECURITY", "cannot be none with a password, which would travel in the clear")
	}
	return s
}

package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/textproto"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/berth-gpu/berth/internal/core/prose"
)

// Security is how the connection to the SMTP server is protected.
type Security string

// StartTLS never falls back to the clear.
const (
	StartTLS    Security = "starttls"
	ImplicitTLS Security = "tls"
	NoTLS       Security = "none"
)

// SMTP is the server that takes the portal's email. Without a host none is sent.
type SMTP struct {
	Host                 string
	Port                 int
	Security             Security
	From, User, Password string
	// Roots is nil for the system's certificate authorities.
	Roots *x509.CertPool
}

const noSMTP = "This portal has no SMTP server, so it sends no email."

func (s SMTP) options() []mail.Option {
	options := []mail.Option{
		mail.WithPort(s.Port), mail.WithTimeout(sendTimeout),
		mail.WithTLSConfig(&tls.Config{ServerName: s.Host, RootCAs: s.Roots, MinVersion: tls.VersionTLS12}),
	}
	switch s.Security {
	case ImplicitTLS:
		options = append(options, mail.WithSSL())
	case NoTLS:
		options = append(options, mail.WithTLSPolicy(mail.NoTLS))
	default:
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory))
	}
	if s.User != "" {
		options = append(options, mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover), mail.WithUsername(s.User), mail.WithPassword(s.Password))
	}
	return options
}

func (cs *Channels) mail(ctx context.Context, c stored, b batch) failure {
	client, err := mail.NewClient(cs.smtp.Host, cs.smtp.options()...)
	if err != nil {
		return failure{cause: noSMTP, permanent: true}
	}
	m := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if cmp.Or(m.From(cs.smtp.From), m.To(c.row.Address)) != nil {
		return failure{cause: "Its email address is not valid.", permanent: true}
	}
	_, domain, _ := strings.Cut(m.GetFrom()[0].Address, "@")
	m.SetMessageIDWithValue(b.id + "@" + domain)
	m.SetDateWithValue(cs.db.Now())
	m.SetGenHeader("Auto-Submitted", "auto-generated")
	m.Subject("[Berth] " + b.summary())
	var text strings.Builder
	for _, message := range b.messages {
		fmt.Fprintf(&text, "%s\n%s\n%s\n\n", heading(message), message.Body, cs.publicURL+message.Link)
	}
	m.SetBodyString(mail.TypeTextPlain, text.String()+"Choose what comes by email: "+cs.publicURL+c.path()+"\n")
	// A server may hang up once it has taken the message.
	if err := client.DialAndSendWithContext(ctx, m); err != nil && !m.IsDelivered() {
		return smtpFailure(err)
	}
	return failure{}
}

func smtpFailure(err error) failure {
	if refusal, is := errors.AsType[*mail.SendError](err); is && refusal.ErrorCode() != 0 {
		return failure{cause: fmt.Sprintf("The SMTP server refused the message with code %d.", refusal.ErrorCode()), permanent: refusal.ErrorCode() >= 500}
	}
	if refusal, is := errors.AsType[*textproto.Error](err); is {
		return failure{cause: fmt.Sprintf("The SMTP server refused the portal's connection or password with code %d.", refusal.Code), permanent: refusal.Code >= 500}
	}
	// The library has no type for this one.
	if strings.Contains(err.Error(), "does not support STARTTLS") {
		return failure{cause: "The SMTP server does not offer STARTTLS.", permanent: true}
	}
	return unreachable("The SMTP server", err)
}

// summary is one line about the whole batch.
func (b batch) summary() string {
	first := b.messages[0]
	gist, _, _ := strings.Cut(first.Body, ". ")
	line := prose.Clip(oneLine(heading(first)), 80) + ": " + prose.Clip(oneLine(strings.TrimSuffix(gist, ".")), 80)
	if len(b.messages) > 1 {
		return fmt.Sprintf("%s (and %d more)", line, len(b.messages)-1)
	}
	return line
}

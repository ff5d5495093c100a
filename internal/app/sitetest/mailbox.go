package sitetest

import (
	"bytes"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"net/mail"
	"slices"
	"sync"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/task"
	"github.com/berth-gpu/berth/internal/site/notify"
)

// Mailbox is an SMTP server on loopback that wants STARTTLS and a password.
type Mailbox struct {
	Settings notify.SMTP
	refusals []int

	mu         sync.Mutex
	messages   []*mail.Message
	recipients []string
}

// Messages are those that it has taken.
func (b *Mailbox) Messages() []*mail.Message {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.messages)
}

// Recipients include those that it has refused.
func (b *Mailbox) Recipients() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.recipients)
}

// Mailbox gives the site an SMTP server, which refuses its first recipients with the codes.
func (s *Site) Mailbox(publicURL string, refusals ...int) *Mailbox {
	s.t.Helper()
	// This server is started only for its certificate.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	roots := x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	listener, err := new(net.ListenConfig).Listen(s.t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(s.t, err)
	addr, _ := listener.Addr().(*net.TCPAddr)
	box := &Mailbox{refusals: refusals, Settings: notify.SMTP{
		Host: "127.0.0.1", Port: addr.Port, Security: notify.StartTLS, From: "Berth <berth@example.org>", User: "berth", Password: "hunter2", Roots: roots,
	}}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &session{box: box}, nil }))
	server.TLSConfig = lender.TLS
	go func() { _ = server.Serve(listener) }()
	s.t.Cleanup(func() { _ = server.Close() })
	s.Channels = notify.NewChannels(s.DB, publicURL, box.Settings)
	return box
}

type session struct {
	box      *Mailbox
	signedIn bool
}

func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }
func (*session) Reset()                   {}
func (*session) Logout() error            { return nil }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.signedIn = user == "berth" && password == "hunter2"; !s.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error {
	if !s.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.box.mu.Lock()
	defer s.box.mu.Unlock()
	s.box.recipients = append(s.box.recipients, to)
	if n := len(s.box.recipients) - 1; n < len(s.box.refusals) {
		return &smtp.SMTPError{Code: s.box.refusals[n], Message: "not for " + to}
	}
	return nil
}

func (s *session) Data(r io.Reader) error {
	text, readErr := io.ReadAll(r)
	m, err := mail.ReadMessage(bytes.NewReader(text))
	s.box.mu.Lock()
	defer s.box.mu.Unlock()
	s.box.messages = append(s.box.messages, m)
	return errors.Join(readErr, err)
}

// Deliver lets a burst of messages end, and tries each batch once without River. It returns the longest wait.
func (s *Site) Deliver() (wait time.Duration) {
	s.t.Helper()
	ctx := s.t.Context()
	s.Clock.Advance(5 * time.Second)
	require.NoError(s.t, s.Channels.Dispatch(ctx, access.AsSystem()))
	var queued []task.Deliver
	require.NoError(s.t, s.DB.QueryRow(ctx, "SELECT coalesce(jsonb_agg(args ORDER BY id), '[]') FROM river_job WHERE kind = 'deliver'").Scan(&queued))
	for _, job := range queued {
		again, err := s.Channels.Deliver(ctx, access.AsSystem(), job)
		require.NoError(s.t, err)
		wait = max(wait, again)
	}
	return wait
}

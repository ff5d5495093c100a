package server

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// renewalPoll is how often the files are read again. Their contents are
// compared, since those who renew them swap links and need not change times.
const renewalPoll = 10 * time.Second

// TLSFiles name a certificate, followed by its chain, and its key, as PEM.
type TLSFiles struct{ Cert, Key string }

// certificate is the last pair that the files held and that could be used.
type certificate struct {
	files TLSFiles
	log   *slog.Logger
	now   func() time.Time
	pair  atomic.Pointer[tls.Certificate]

	reading sync.Mutex
	readAt  time.Time
	seen    []byte
}

// secure has the portal speak TLS if there are files. Without them the certificate is nil.
func (p *Portal) secure(files TLSFiles) (*certificate, error) {
	if files == (TLSFiles{}) {
		return nil, nil
	}
	c := &certificate{files: files, log: p.Log, now: time.Now}
	if _, err := c.read(); err != nil {
		return nil, err
	}
	p.listener = tls.NewListener(p.listener, &tls.Config{
		NextProtos:     []string{"h2", "http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current(), nil },
	})
	return c, nil
}

// current picks up a renewal. One handshake looks at the files, and the others do not wait for it.
func (c *certificate) current() *tls.Certificate {
	if c.reading.TryLock() {
		defer c.reading.Unlock()
		if c.now().Sub(c.readAt) >= renewalPoll {
			if renewed, err := c.read(); err != nil {
				c.log.Warn("keeping the present certificate", "error", err)
			} else if renewed {
				c.log.Info("took up a new certificate", "expires", c.pair.Load().Leaf.NotAfter)
			}
		}
	}
	return c.pair.Load()
}

func (c *certificate) read() (renewed bool, err error) {
	c.readAt = c.now()
	chain, chainErr := os.ReadFile(c.files.Cert)
	key, keyErr := os.ReadFile(c.files.Key)
	if err := errors.Join(chainErr, keyErr); err != nil {
		return false, fmt.Errorf("BERTH_TLS_CERT and BERTH_TLS_KEY: %w", err)
	}
	both := bytes.Join([][]byte{chain, key}, []byte{0})
	if bytes.Equal(both, c.seen) {
		return false, nil
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return false, fmt.Errorf("BERTH_TLS_CERT and BERTH_TLS_KEY: %w", err)
	}
	c.seen = both
	c.pair.Store(&pair)
	return true, nil
}

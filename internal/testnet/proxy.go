// Package testnet is a network that a test can break: a TCP proxy on loopback.
package testnet

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Mode is how a proxy treats its connections.
type Mode int

// A connection that has been Silent never speaks again, as after a failover.
const (
	Working Mode = iota
	// Down closes each connection, as a server that has stopped does.
	Down
	// Silent accepts and reads, but neither passes on nor answers.
	Silent
)

// Proxy passes connections on to a server of the test's.
type Proxy struct {
	listener net.Listener

	mu     sync.Mutex
	target string
	mode   Mode
	links  map[*link]bool
	trap   *trap
}

// link is one connection through the proxy.
type link struct {
	ctx context.Context
	cut context.CancelFunc
	// silent drops all that is sent. deaf cuts the link at the server's next word.
	silent, deaf atomic.Bool
}

type trap struct {
	text    []byte
	deliver bool
	sprung  chan struct{}
}

// NewProxy listens until the test ends. The target is a host and port.
func NewProxy(tb testing.TB, target string) *Proxy {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	p := &Proxy{listener: listener, target: target, links: map[*link]bool{}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	tb.Cleanup(func() {
		_ = listener.Close()
		p.Set(Down)
	})
	return p
}

// Before puts a proxy before the server of a URL, and returns the URL that leads through it.
func Before(tb testing.TB, address string) (*Proxy, string) {
	tb.Helper()
	u, err := url.Parse(address)
	require.NoError(tb, err)
	p := NewProxy(tb, u.Host)
	u.Host = p.Addr()
	return p, u.String()
}

// Addr is the host and port that it listens on.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Retarget sends new connections elsewhere.
func (p *Proxy) Retarget(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// Set changes the mode, for the connections that are open too.
func (p *Proxy) Set(mode Mode) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mode = mode
	for l := range p.links {
		l.obey(mode)
	}
}

// Cut closes the connections that are open, and takes new ones.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.cut()
	}
}

// CutAt cuts the next connection whose client sends text, and then closes the channel.
// With deliver the server gets the text and acts on it, and only its answer is lost.
func (p *Proxy) CutAt(text string, deliver bool) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = &trap{[]byte(text), deliver, make(chan struct{})}
	return p.trap.sprung
}

func (l *link) obey(mode Mode) {
	switch mode {
	case Down:
		l.cut()
	case Silent:
		l.silent.Store(true)
	case Working:
	}
}

func (p *Proxy) serve(client net.Conn) {
	l := &link{}
	l.ctx, l.cut = context.WithCancel(context.Background())
	defer l.cut()
	context.AfterFunc(l.ctx, func() {
		_ = client.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.links, l)
	})
	p.mu.Lock()
	p.links[l] = true
	l.obey(p.mode)
	target := p.target
	p.mu.Unlock()

	server, err := new(net.Dialer).DialContext(l.ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	go l.pass(server, client, func([]byte) bool { return !l.deaf.Load() })
	l.pass(client, server, func(sent []byte) bool { return p.lets(l, sent) })
}

// pass copies until either side ends, or lets refuses.
func (l *link) pass(from, to net.Conn, lets func([]byte) bool) {
	defer l.cut()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !lets(buffer[:n]) {
			return
		}
		if l.silent.Load() {
			continue
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (p *Proxy) lets(l *link, sent []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.trap
	if t == nil || l.silent.Load() || !bytes.Contains(sent, t.text) {
		return true
	}
	p.trap = nil
	l.deaf.Store(true)
	close(t.sprung)
	return t.deliver
}

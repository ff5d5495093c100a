package auth

import (
	"context"
	"net/netip"
	"slices"
	"strings"
)

type addressKey struct{}

// WithClient notes where a request comes from, given its peer's address and port and
// its X-Forwarded-For headers. Those are read from the end, for as long as a trusted proxy wrote them.
func (a *Auth) WithClient(ctx context.Context, peer string, forwardedFor []string) context.Context {
	client := parseAddress(peer)
	for _, hop := range slices.Backward(strings.Split(strings.Join(forwardedFor, ","), ",")) {
		before := parseAddress(strings.TrimSpace(hop))
		if !before.IsValid() || !slices.ContainsFunc(a.config.TrustedProxies, func(proxy netip.Prefix) bool { return proxy.Contains(client) }) {
			break
		}
		client = before
	}
	if client.Is6() {
		// One host commonly has a whole /64.
		client = netip.PrefixFrom(client, 64).Masked().Addr()
	}
	return context.WithValue(ctx, addressKey{}, client.String())
}

// parseAddress takes an address with or without a port. Anything else gives the zero address.
func parseAddress(text string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr().Unmap()
	}
	address, _ := netip.ParseAddr(text)
	return address.Unmap()
}

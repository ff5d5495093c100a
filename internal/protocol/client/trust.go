package client

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
)

// Trusting is a transport that accepts the authorities in a PEM file besides the system's. Without a file it is the default one.
func Trusting(caFile string) (http.RoundTripper, error) {
	if caFile == "" {
		return http.DefaultTransport, nil
	}
	text, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("read the system's authorities: %w", err)
	}
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate as PEM, which begins with -----BEGIN CERTIFICATE-----", caFile)
	}
	usual, _ := http.DefaultTransport.(*http.Transport)
	transport := usual.Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	return transport, nil
}

func trustHint(err error) string {
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return "; if the authority is a private one, name its certificate in BERTH_CA_FILE"
	}
	return ""
}

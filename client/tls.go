package client

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTLS comes with ErrUnreachable when every replica, or every broker, has a certificate
// that the client refuses, or disagrees with its URL about TLS. Such a call is not retried.
var ErrTLS = errors.New("TLS mismatch")

var (
	errNeedsHTTPS = fmt.Errorf("%w: the port needs TLS; use https://", ErrTLS)
	errNeedsMQTTS = fmt.Errorf("%w: the port needs TLS; use mqtts://", ErrTLS)
)

const (
	// How a port with TLS answers a client without: in the words of a 400, or with a record of this type.
	httpsRefusal = "Client sent an HTTP request to an HTTPS server"
	tlsAlert     = 0x15
)

// ReadCAs reads the certificates of a PEM file, for Config.RootCAs.
func ReadCAs(path string) (*x509.CertPool, error) {
	data, err := os.ReadFile(path) //nolint:gosec // the caller names the file
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	pool := x509.NewCertPool()
	// A bundle that was joined from several files may have a byte order mark before each.
	if err != nil || !pool.AppendCertsFromPEM(bytes.ReplaceAll(data, []byte("\uFEFF"), []byte("\n"))) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}

// explainTLS turns a failed handshake that would only fail again into an ErrTLS with advice.
// The scheme is the one without TLS.
func explainTLS(err error, scheme string) error {
	if header, ok := errors.AsType[tls.RecordHeaderError](err); ok && header.Conn != nil || errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%w: the port has no TLS; use %s://", ErrTLS, scheme)
	}
	refusal, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return err
	}
	advice := "trust its CA with Config.RootCAs, or --ca-cert on the command line"
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		advice = "use a name that the certificate has, or add this one to it"
	} else if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		advice = "renew the certificate, or check this machine's clock"
	}
	return fmt.Errorf("%w: %w; %s", ErrTLS, refusal.Err, advice)
}

// besides adds to the error of an address that was out of reach the ErrTLS of
// another, which may be the one to mend. It is not wrapped: trying again may help.
func besides(err, mismatch error) error {
	if mismatch == nil || errors.Is(err, ErrTLS) || !errors.Is(err, ErrUnreachable) {
		return err
	}
	return fmt.Errorf("%w; also: %s", err, mismatch.Error())
}

package replica

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	certCheckEvery = 500 * time.Millisecond
	// Changed files are used at the second check that finds them the same, so never half written.
	// A warning waits longer, since a certificate and its key may be replaced a moment apart.
	checksToUse, checksToWarn = 2, 8
)

// certificate is the pair that the listeners present. It follows its files by
// their content, which no way of replacing them can hide.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger
	current           atomic.Pointer[tls.Certificate]

	// These belong to whoever calls check.
	used, seen pemPair
	sightings  int // of seen, in a row
}

// pemPair is the text of the two files.
type pemPair struct{ cert, key string }

// loadCertificate gives nil if there is no TLS.
func (cfg *Config) loadCertificate() (*certificate, error) {
	if cfg.TLSCert == "" {
		return nil, nil
	}
	c := &certificate{certFile: cfg.TLSCert, keyFile: cfg.TLSKey, log: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))}
	text, err := c.read()
	if err != nil {
		return nil, err
	}
	pair, err := c.parse(text)
	if err != nil {
		return nil, err
	}
	c.used = text
	c.current.Store(pair)
	return c, nil
}

func (c *certificate) read() (text pemPair, err error) {
	if text.cert, err = readPEM(c.certFile); err != nil {
		return text, fmt.Errorf("--tls-cert: %w", err)
	}
	if text.key, err = readPEM(c.keyFile); err != nil {
		return text, fmt.Errorf("--tls-key: %w", err)
	}
	return text, nil
}

// readPEM also drops the byte order marks inside a chain that was joined from several files.
func readPEM(path string) (string, error) {
	data, err := os.ReadFile(path) //nolint:gosec // the operator names the file
	if err != nil {
		return "", err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(bytes.ReplaceAll(data, []byte("\uFEFF"), []byte("\n"))), err
}

func (c *certificate) parse(text pemPair) (*tls.Certificate, error) {
	pair, err := tls.X509KeyPair([]byte(text.cert), []byte(text.key))
	switch {
	case err == nil:
		return &pair, nil
	case strings.Contains(text.key, "ENCRYPTED"):
		return nil, fmt.Errorf("--tls-key %s has a passphrase; remove it with: openssl pkey", c.keyFile)
	}
	return nil, fmt.Errorf("--tls-cert %s with --tls-key %s: %w", c.certFile, c.keyFile, err)
}

func checkDates(leaf *x509.Certificate) error {
	switch now := time.Now(); {
	case now.After(leaf.NotAfter):
		return errors.New("it expired at " + leaf.NotAfter.Format(time.RFC3339))
	case now.Before(leaf.NotBefore):
		return errors.New("it is not valid until " + leaf.NotBefore.Format(time.RFC3339))
	}
	return nil
}

// warnIfUnfit does not stop a start: the replica's vote is needed even while no client can use it.
func (c *certificate) warnIfUnfit(advertised ...string) {
	leaf := c.current.Load().Leaf
	err := checkDates(leaf)
	for _, text := range advertised {
		if u, bad := url.Parse(text); bad == nil && u.Hostname() != "" {
			err = cmp.Or(err, leaf.VerifyHostname(u.Hostname()))
		}
	}
	if err != nil {
		c.log.Warn("clients will refuse the TLS certificate at the advertised URLs", "file", c.certFile, "cause", err)
	}
}

func (c *certificate) follow(stop <-chan struct{}) {
	ticker := time.NewTicker(certCheckEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.check()
		case <-stop:
			return
		}
	}
}

// check keeps trying files that it has warned of, since a certificate can become valid.
func (c *certificate) check() {
	text, err := c.read()
	if text != c.seen {
		c.seen, c.sightings = text, 0
	}
	if c.sightings++; text == c.used || c.sightings < checksToUse {
		return
	}
	if err == nil {
		err = c.use(text)
	}
	if err != nil && c.sightings == checksToWarn {
		c.log.Warn("kept the TLS certificate in use: the new one is no good", "cause", err)
	}
}

func (c *certificate) use(text pemPair) error {
	pair, err := c.parse(text)
	if err != nil {
		return err
	}
	if err := checkDates(pair.Leaf); err != nil {
		return fmt.Errorf("--tls-cert %s: %w", c.certFile, err)
	}
	c.used = text
	c.current.Store(pair)
	c.log.Info("reloaded the TLS certificate", "file", c.certFile, "expires", pair.Leaf.NotAfter)
	return nil
}

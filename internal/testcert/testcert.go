// Package testcert issues certificates for tests. No machine trusts them, and their files go when the test ends.
package testcert

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// CA is a certificate authority that no machine trusts.
type CA struct {
	// Pool and File hold its certificate.
	Pool *x509.CertPool
	File string

	t    testing.TB
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// Pair is a certificate and its key, as PEM and as the files cert.pem and key.pem of Dir.
type Pair struct {
	Cert, Key              []byte
	Dir, CertFile, KeyFile string
}

// NewCA makes an authority that lasts as long as the test.
func NewCA(t testing.TB) *CA {
	t.Helper()
	ca := &CA{t: t, Pool: x509.NewCertPool(), File: filepath.Join(t.TempDir(), "ca.pem")}
	template := newTemplate("test CA")
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	ca.cert, ca.key = template, ca.newKey()
	ca.cert = ca.sign(template, ca.key)
	ca.Pool.AddCert(ca.cert)
	ca.write(ca.File, "CERTIFICATE", ca.cert.Raw)
	return ca
}

// Issue makes a pair for 127.0.0.1, with name as its common name.
func (ca *CA) Issue(name string, tune ...func(*x509.Certificate)) Pair {
	ca.t.Helper()
	template, key, dir := newTemplate(name), ca.newKey(), ca.t.TempDir()
	template.IPAddresses = []net.IP{net.IPv4(127, 0, 0, 1)}
	for _, change := range tune {
		change(template)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	ca.check(err)
	p := Pair{Dir: dir, CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
	p.Cert, p.Key = ca.write(p.CertFile, "CERTIFICATE", ca.sign(template, key).Raw), ca.write(p.KeyFile, "PRIVATE KEY", der)
	return p
}

// Expired is a tuning for Issue.
func Expired(cert *x509.Certificate) { cert.NotAfter = time.Now().Add(-time.Minute) }

func newTemplate(name string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour)}
}

func (ca *CA) newKey() *ecdsa.PrivateKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	ca.check(err)
	return key
}

func (ca *CA) sign(template *x509.Certificate, key *ecdsa.PrivateKey) *x509.Certificate {
	der, err := x509.CreateCertificate(rand.Reader, template, ca.cert, key.Public(), ca.key)
	ca.check(err)
	cert, err := x509.ParseCertificate(der)
	ca.check(err)
	return cert
}

func (ca *CA) write(path, kind string, der []byte) []byte {
	text := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
	ca.check(os.WriteFile(path, text, 0o600))
	return text
}

func (ca *CA) check(err error) {
	ca.t.Helper()
	if err != nil {
		ca.t.Fatal(err)
	}
}

package replica

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/skillcenter/skillcenter/internal/testcert"
)

// followed is a certificate whose checks the test makes.
type followed struct {
	*certificate
	t      *testing.T
	logged bytes.Buffer
}

func follow(t *testing.T, certFile, keyFile string) *followed {
	t.Helper()
	f, cfg := &followed{t: t}, Config{TLSCert: certFile, TLSKey: keyFile}
	cfg.Logger = slog.New(slog.NewTextHandler(&f.logged, nil))
	var err error
	f.certificate, err = cfg.loadCertificate()
	f.must(err)
	return f
}

func (f *followed) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *followed) after(checks int, name string, warnings int) {
	f.t.Helper()
	for range checks {
		f.check()
	}
	if got := f.current.Load().Leaf.Subject.CommonName; got != name || strings.Count(f.logged.String(), "level=WARN") != warnings {
		f.t.Fatalf("serving %s; want %s and %d warnings in:\n%s", got, name, warnings, &f.logged)
	}
}

func TestTLSFilesAreFollowedHoweverTheyAreReplaced(t *testing.T) {
	t.Parallel()
	ca, mount := testcert.NewCA(t), t.TempDir()
	data, first := filepath.Join(mount, "..data"), ca.Issue("first")
	if err := os.Symlink(first.Dir, data); err != nil {
		t.Skip("there are no symbolic links:", err)
	}
	f := follow(t, filepath.Join(data, "cert.pem"), filepath.Join(data, "key.pem"))

	next := ca.Issue("renamed")
	f.must(os.Rename(next.CertFile, f.certFile))
	f.after(checksToWarn-1, "first", 0) // the key is yet to come
	f.must(os.Rename(next.KeyFile, f.keyFile))
	f.after(checksToUse, "renamed", 0)

	next = ca.Issue("rewritten")
	f.must(os.WriteFile(f.keyFile, next.Key, 0o600))
	f.must(os.WriteFile(f.certFile, next.Cert, 0o600))
	f.after(1, "renamed", 0) // its chain may be yet to come
	f.after(1, "rewritten", 0)

	f.must(os.Symlink(ca.Issue("swapped").Dir, data+"_tmp"))
	f.must(os.Rename(data+"_tmp", data))
	f.after(2*checksToWarn, "swapped", 0)
	if got := strings.Count(f.logged.String(), "reloaded"); got != 3 {
		t.Errorf("3 reloads were logged %d times", got)
	}
}

func TestTLSFilesThatTurnBadKeepTheOldPairAndWarnOnce(t *testing.T) {
	t.Parallel()
	ca := testcert.NewCA(t)
	old, expired, good := ca.Issue("old"), ca.Issue("expired", testcert.Expired), ca.Issue("good")
	f := follow(t, old.CertFile, old.KeyFile)
	f.must(os.Rename(expired.CertFile, old.CertFile))
	f.after(2*checksToWarn, "old", 1)
	f.must(os.Rename(expired.KeyFile, old.KeyFile))
	f.after(2*checksToWarn, "old", 2)
	f.must(os.Remove(old.KeyFile))
	f.after(2*checksToWarn, "old", 3)
	for _, cause := range []string{"does not match", "it expired at", "--tls-key: open"} {
		if !strings.Contains(f.logged.String(), cause) {
			t.Errorf("no %q in:\n%s", cause, &f.logged)
		}
	}
	f.must(os.Rename(good.CertFile, old.CertFile))
	f.must(os.Rename(good.KeyFile, old.KeyFile))
	f.after(checksToUse, "good", 3)
}

func TestTLSFilesMayBeSavedOnWindowsAndJoined(t *testing.T) {
	t.Parallel()
	ca := testcert.NewCA(t)
	pair := ca.Issue("leaf")
	saved := func(text []byte) []byte {
		return []byte("\uFEFF" + strings.ReplaceAll(string(text), "\n", "\r\n") + "\r\n")
	}
	f := follow(t, pair.CertFile, pair.KeyFile)
	wideKey, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(pair.Key)
	f.must(err)
	f.must(os.WriteFile(pair.KeyFile, wideKey, 0o600))
	f.must(os.WriteFile(pair.CertFile, slices.Concat(saved(pair.Cert), saved(ca.Issue("next in the chain").Cert)), 0o600))
	if chain := follow(t, pair.CertFile, pair.KeyFile).current.Load().Certificate; len(chain) != 2 {
		t.Errorf("the chain has %d certificates of 2", len(chain))
	}
}

func TestTLSCertificateThatClientsWillRefuseIsWarnedOf(t *testing.T) {
	t.Parallel()
	ca := testcert.NewCA(t)
	fit, expired := ca.Issue("fit"), ca.Issue("expired", testcert.Expired)
	f := follow(t, fit.CertFile, fit.KeyFile)
	f.warnIfUnfit("https://127.0.0.1:8125", "")
	f.after(0, "fit", 0)
	f.warnIfUnfit("https://127.0.0.1:8125", "mqtts://other.example:8883")
	f.after(0, "fit", 1)
	f = follow(t, expired.CertFile, expired.KeyFile)
	f.warnIfUnfit("https://127.0.0.1:8125")
	f.after(0, "expired", 1)
}

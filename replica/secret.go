package replica

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

// SecretFile is the name, in its data directory, of the secret that a lone replica makes.
const SecretFile = "secret"

// logFile is in every data directory that has been used.
const logFile = "raft.db"

func (cfg *Config) secret() (protocol.Secret, error) {
	if cfg.Secret != "" {
		return cfg.Secret, nil
	}
	path := filepath.Join(cfg.DataDir, SecretFile)
	if _, err := os.Stat(filepath.Join(cfg.DataDir, logFile)); err != nil {
		return EnsureSecret(path)
	}
	// A new secret would not open this data, and would mislead the commands that find it there.
	secret, err := ReadSecret(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("data directory %s was made with a secret that it does not hold: set SC_SECRET or --secret-file", cfg.DataDir)
	}
	return secret, err
}

// ReadSecret reads a secret from a file, without any byte order mark or surrounding white space.
func ReadSecret(path string) (protocol.Secret, error) {
	text, err := os.ReadFile(path) //nolint:gosec // the operator names the file
	if err != nil {
		return "", fmt.Errorf("read the secret: %w", err)
	}
	secret := protocol.Secret(strings.TrimSpace(strings.TrimPrefix(string(text), "\uFEFF")))
	if err := secret.Check("the secret in " + path); err != nil {
		return "", err
	}
	return secret, nil
}

// EnsureSecret is ReadSecret, making the file first if it is absent. Processes that race all get the same secret.
func EnsureSecret(path string) (protocol.Secret, error) {
	if secret, err := ReadSecret(path); !errors.Is(err, fs.ErrNotExist) {
		return secret, err
	}
	if err := makeSecret(path); err != nil {
		return "", fmt.Errorf("make the secret %s: %w", path, err)
	}
	return ReadSecret(path)
}

// makeSecret links a finished file into place: unlike a rename, that never replaces a rival's.
func makeSecret(path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".secret-*") // with mode 0600
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = draft.WriteString(rand.Text() + rand.Text() + "\n")
	if err := cmp.Or(err, syncAndClose(draft)); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// The data is useless without its secret, so the name must be on disk first.
	return syncName(path)
}

// syncName flushes a file's directory. Windows flushes only what is open for
// writing, which a directory is not, so there it flushes the file and its metadata.
func syncName(path string) error {
	name, access := filepath.Dir(path), os.O_RDONLY
	if runtime.GOOS == "windows" {
		name, access = path, os.O_WRONLY
	}
	f, err := os.OpenFile(name, access, 0) //nolint:gosec // the operator names the file
	if err != nil {
		return err
	}
	return syncAndClose(f)
}

func syncAndClose(f *os.File) error { return cmp.Or(f.Sync(), f.Close()) }

//go:build unix

package nemesis

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"go.etcd.io/bbolt"

	"github.com/skillcenter/skillcenter/jepsen/testbed"
)

const (
	logFile, logBucket = "raft.db", "logs"
	// An entry of minEntry bytes has its commands in the middle. Near its start is a time that nothing reads.
	minEntry = 150
)

// damageLog flips a bit in one entry of the log, however old.
func damageLog(s *strike, r *testbed.Replica) error {
	if err := s.write([]*testbed.Replica{r}, 1, minEntry); err != nil {
		return err
	}
	r.Kill()
	return s.damage(r, logFile, func(path string, content []byte) ([]byte, error) {
		entries, err := longEntries(path)
		if err != nil || len(entries) == 0 {
			return nil, errors.Join(fmt.Errorf("found no entry to damage in %s", path), err)
		}
		entry := entries[s.IntN(len(entries))]
		spoiled := bytes.Clone(entry)
		spoiled[len(spoiled)/2] ^= 1 << s.IntN(8)
		return bytes.ReplaceAll(content, entry, spoiled), nil // pages that Bolt has freed may hold copies
	})
}

func longEntries(path string) (entries [][]byte, err error) {
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return nil, err
	}
	err = db.View(func(tx *bbolt.Tx) error {
		log := tx.Bucket([]byte(logBucket))
		if log == nil {
			return errors.New("it has no log")
		}
		return log.ForEach(func(_, value []byte) error {
			if len(value) >= minEntry {
				entries = append(entries, bytes.Clone(value))
			}
			return nil
		})
	})
	return entries, errors.Join(err, db.Close())
}

// damageSnapshot flips any bit of a file of the snapshot that a graceful stop leaves.
func damageSnapshot(file string) func(*strike, *testbed.Replica) error {
	return func(s *strike, r *testbed.Replica) error {
		if err := s.write([]*testbed.Replica{r}, 1, 0); err != nil {
			return err
		}
		if err := r.Stop(s.ctx); err != nil {
			return err
		}
		return s.damage(r, "snapshots/*/"+file, func(_ string, content []byte) ([]byte, error) {
			content[s.IntN(len(content))] ^= 1 << s.IntN(8)
			return content, nil
		})
	}
}

// damage spoils a file of a replica that is down. That must then refuse to start, and the remedy that it names must work.
func (s *strike) damage(r *testbed.Replica, pattern string, spoil spoiler) error {
	s.restarts(r)
	name, err := rewrite(r.DataDir, pattern, spoil)
	if err != nil {
		return errors.Join(err, r.Start())
	}
	if err := s.exits(r, regexp.MustCompile(regexp.QuoteMeta(name)+` is damaged.*empty the data directory`), r.Start); err != nil {
		return err
	}
	return s.replace(r)
}

// spoiler gives the damaged content of a file.
type spoiler func(path string, content []byte) ([]byte, error)

// rewrite spoils the one file in dir that matches the pattern, and returns its name.
func rewrite(dir, pattern string, spoil spoiler) (name string, err error) {
	found, err := fs.Glob(os.DirFS(dir), pattern)
	if err != nil || len(found) != 1 {
		return "", errors.Join(fmt.Errorf("%s has %q, want one %s", dir, found, pattern), err)
	}
	path := filepath.Join(dir, found[0])
	content, err := os.ReadFile(path)
	if err == nil {
		content, err = spoil(path, content)
	}
	if err != nil {
		return "", err
	}
	return found[0], os.WriteFile(path, content, 0o600)
}

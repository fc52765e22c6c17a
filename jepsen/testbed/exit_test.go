//go:build unix

package testbed

import (
	"context"
	"errors"
	"os"
	"regexp"
	"testing"
	"time"
)

func TestOnlyTheExpectedExitIsNoCrash(t *testing.T) {
	says := regexp.MustCompile("disk is full")
	for script, wantCrashes := range map[string]int{
		"echo the disk is full; exit 1":             0,
		"echo the disk is full; exit 2":             1,
		"echo the disk is full; echo panic; exit 1": 1,
		"exit 1": 1, // the line is that of an earlier start
	} {
		c, r := startScript(t, "echo the disk is full; exec sleep 120")
		waitForLog(t, r, "full")
		r.Kill()
		must(t, os.WriteFile("serve", []byte(script), 0o600))
		if _, err := r.ExpectExit(t.Context(), says, r.Start); (err == nil) != (wantCrashes == 0) || len(c.Crashes()) != wantCrashes {
			t.Errorf("%q gave the error %v and the crashes %v", script, err, c.Crashes())
		}
		must(t, r.Start())
		if err := c.WaitReady(t.Context()); err == nil || len(c.Crashes()) != wantCrashes+1 {
			t.Errorf("when nobody expected it, %q gave the error %v and the crashes %v", script, err, c.Crashes())
		}
	}
}

func TestExpectedExitThatNeverComesIsAnError(t *testing.T) {
	_, r := startScript(t, "echo the disk is full; exec sleep 120")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := r.ExpectExit(ctx, regexp.MustCompile("full"), func() error { return nil }); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

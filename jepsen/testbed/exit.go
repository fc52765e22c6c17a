//go:build unix

package testbed

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"
)

// ExpectExit calls cause, and then waits for the replica to exit with status 1 and a last line that
// matches. It returns that line. Such an exit is no Crash meanwhile, but any other still is.
func (r *Replica) ExpectExit(ctx context.Context, says *regexp.Regexp, cause func() error) (line string, err error) {
	r.expected.Store(says)
	defer r.expected.Store(nil)
	if err := cause(); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	p := r.process.Load()
	select {
	case <-p.ended:
	case <-ctx.Done():
		return "", fmt.Errorf("%s should exit saying %#q, but is still running: %w", r.ID, says, ctx.Err())
	}
	if !p.expected {
		return "", fmt.Errorf("%s should exit with status 1 saying %#q, but ended with %s saying %q", r.ID, says, p.cmd.ProcessState, p.lastLine)
	}
	return p.lastLine, nil
}

// judgeExit records the end of a process as a Crash, unless it was asked for or expected.
func (r *Replica) judgeExit(p *process) {
	if p.endedAsAsked() {
		return
	}
	log, _ := os.ReadFile(r.LogPath) // without it the exit is unexplained, and so a crash
	own := strings.TrimSpace(string(log[min(p.logStart, int64(len(log))):]))
	p.lastLine = own[strings.LastIndexByte(own, '\n')+1:]
	says := r.expected.Load()
	if p.expected = says != nil && p.cmd.ProcessState.ExitCode() == 1 && says.MatchString(p.lastLine); !p.expected {
		r.cluster.record(Crash{ReplicaID: r.ID, At: time.Now(), Status: p.cmd.ProcessState.String(), LastLine: p.lastLine})
	}
}

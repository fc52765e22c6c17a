package system

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// Usage is what the three replicas' present processes have taken.
type Usage struct {
	CPU time.Duration // of all together
	// PeakMiB is the highest resident size that any has had, mapped files included.
	PeakMiB float64
}

// Usage needs Linux.
func (c *Center) Usage() (u Usage, err error) {
	for _, r := range c.Replicas {
		process, err := procfs.NewProc(r.PID())
		if err != nil {
			return u, fmt.Errorf("measure %s, which needs Linux: %w", r.ID, err)
		}
		stat, err := process.Stat()
		if err != nil {
			return u, err
		}
		status, err := process.NewStatus()
		if err != nil {
			return u, err
		}
		u.CPU += time.Duration(stat.CPUTime() * float64(time.Second))
		u.PeakMiB = max(u.PeakMiB, float64(status.VmHWM)/(1<<20))
	}
	return u, nil
}

// Snapshotted reports whether every replica has a finished snapshot on disk.
func (c *Center) Snapshotted() bool {
	for _, r := range c.Replicas {
		entries, _ := os.ReadDir(filepath.Join(r.DataDir, "snapshots")) // if it cannot be read, there is none
		if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !strings.HasSuffix(e.Name(), ".tmp") }) {
			return false
		}
	}
	return true
}

// Profile is a member's use of the processor over the next d, for go tool pprof.
func (c *Center) Profile(ctx context.Context, member int, d time.Duration) ([]byte, error) {
	url := fmt.Sprintf("%s/debug/pprof/profile?seconds=%.0f", c.Replicas[member].URL(), d.Seconds())
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	req.Header = bearing(c.Credentials.AdminToken)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, resp.Status)
	}
	return io.ReadAll(resp.Body)
}

// Package sleep waits for a time, but never past the end of a context.
package sleep

import (
	"context"
	"time"
)

// For waits for d or until ctx ends, and reports whether ctx is still alive.
func For(ctx context.Context, d time.Duration) (alive bool) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

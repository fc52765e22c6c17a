package api

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/skillcenter/skillcenter/protocol"
)

// Refusals beyond this rate are logged at debug level, so that no client can fill the log.
const (
	refusalsPerSecond = 10
	refusalBurst      = 100
)

// requestLog writes a line for each request: a success at debug level, a refusal at info, a failure as an error.
type requestLog struct {
	*slog.Logger
	refusals *rate.Limiter
}

func newRequestLog(log *slog.Logger) *requestLog {
	return &requestLog{Logger: log, refusals: rate.NewLimiter(refusalsPerSecond, refusalBurst)}
}

func (l *requestLog) level(err error) slog.Level {
	if err == nil || errors.Is(err, context.Canceled) {
		return slog.LevelDebug
	}
	if reason := protocol.ReasonOf(err); reason == "" || reason == protocol.Internal {
		return slog.LevelError
	}
	if l.refusals.Allow() {
		return slog.LevelInfo
	}
	return slog.LevelDebug
}

// record leaves out the query, the headers and the body, where a client may have put a secret.
func (l *requestLog) record(x *exchange, err error) {
	ctx, level := x.r.Context(), l.level(err)
	if !l.Enabled(ctx, level) {
		return
	}
	attrs := []slog.Attr{
		slog.String("requestId", x.id), slog.String("source", x.source()),
		slog.Int("status", x.status), slog.Duration("took", time.Since(x.started)),
	}
	if x.route != nil {
		attrs = append(attrs, slog.String("route", x.route.Name))
	}
	if x.call != nil {
		attrs = append(attrs, slog.String("caller", x.call.Caller()))
	}
	if reason := protocol.ReasonOf(err); reason != "" {
		attrs = append(attrs, slog.String("reason", string(reason)))
	}
	if err != nil {
		attrs = append(attrs, slog.String("error", err.Error()))
	}
	l.LogAttrs(ctx, level, "request", attrs...)
}

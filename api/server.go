// Package api is the HTTP face of a replica. It holds no business rules.
//
// It guarantees that a use case runs only for a request that names the
// protocol, has passed its route's tier and is valid; that every reply of the
// protocol is an envelope; that only a download redirects; and that clients who are
// slow or idle hold a bounded share of the server for a bounded time.
package api

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/skillcenter/skillcenter/api/metrics"
	"github.com/skillcenter/skillcenter/service"
)

// DefaultConnections is what a zero in Limits.Connections stands for.
const DefaultConnections = 10_000

const (
	defaultHeldBytes     = 128 << 20
	defaultHeaderTimeout = 10 * time.Second
	defaultBodyTimeout   = 30 * time.Second
	defaultReplyTimeout  = 30 * time.Second
	// defaultIdleTimeout is above the 90 s of Go's client, so that the side that sends is the one that closes.
	defaultIdleTimeout = 2 * time.Minute

	maxHeaderBytes = 32 << 10
)

// Config describes a Server.
type Config struct {
	Logger *slog.Logger
	Limits Limits
	// SDKAnonymousReads opens the older SDK's reads to requests without a credential.
	SDKAnonymousReads bool
}

// Limits bound what clients can hold. A zero stands for the default.
type Limits struct {
	// Connections is how many may be open. One more displaces the one that has kept the server waiting longest.
	Connections int
	// HeldBytes is shared by all large bodies and replies. A request that finds it spent is RATE_LIMITED.
	HeldBytes int64
	// HeaderTimeout and BodyTimeout run from the start of a request, and
	// ReplyTimeout from the start of its reply. None limits a use case.
	HeaderTimeout, BodyTimeout, ReplyTimeout, IdleTimeout time.Duration
}

// Server serves the protocol over HTTP.
type Server struct {
	service      *service.Service
	log          *requestLog
	metrics      *metrics.Registry
	http         *http.Server
	held         *semaphore.Weighted
	replyTimeout time.Duration
	conns        *connTable

	life context.Context // ends at Shutdown
	stop context.CancelFunc
	// accepting is held by Serve.
	accepting sync.Mutex
}

// New makes a server for every route of the table.
func New(svc *service.Service, cfg Config) *Server {
	log := cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	s := &Server{
		service:      svc,
		log:          newRequestLog(log),
		metrics:      metrics.New(),
		conns:        newConnTable(cmp.Or(cfg.Limits.Connections, DefaultConnections)),
		held:         semaphore.NewWeighted(cmp.Or(cfg.Limits.HeldBytes, defaultHeldBytes)),
		replyTimeout: cmp.Or(cfg.Limits.ReplyTimeout, defaultReplyTimeout),
	}
	s.http = &http.Server{
		Handler:           newRouter(s, cfg),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: cmp.Or(cfg.Limits.HeaderTimeout, defaultHeaderTimeout),
		ReadTimeout:       cmp.Or(cfg.Limits.BodyTimeout, defaultBodyTimeout), // net/http lifts it at the end of the body
		WriteTimeout:      s.replyTimeout,
		IdleTimeout:       cmp.Or(cfg.Limits.IdleTimeout, defaultIdleTimeout),
		ConnContext:       s.conns.admit,
		ConnState:         s.conns.track,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	s.life, s.stop = context.WithCancel(context.Background())
	return s
}

// Serve answers on l, and closes it. After Shutdown it returns nil.
func (s *Server) Serve(l net.Listener) error {
	s.accepting.Lock()
	defer s.accepting.Unlock()
	defer context.AfterFunc(s.life, func() { _ = l.Close() })()
	if err := s.http.Serve(l); s.life.Err() == nil {
		return err
	}
	return nil
}

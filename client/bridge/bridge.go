// Package bridge makes an MCP server a node: its tools become skills, and calls to them reach it.
//
// The node is live only while the server is. A call that the server may have
// begun is offered for a retry only if its tool is idempotent. Arguments and
// results pass as the JSON that they are, and are never decoded.
package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/url"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// The pause before a restart doubles from minPause, and starts over once a server has lasted maxPause.
	minPause, maxPause = 250 * time.Millisecond, 30 * time.Second
	// startTimeout leaves time for a launcher that first downloads the server.
	startTimeout = 2 * time.Minute
	// DefaultRefresh is what a zero in Config.Refresh stands for.
	DefaultRefresh = 15 * time.Second
)

// Config describes a bridge. It needs Command or URL.
type Config struct {
	// Node has no Skills: the tools are.
	Node client.NodeConfig
	// Command is a program and its arguments, which speaks MCP on stdin and stdout.
	// It gets this process's environment without the SC_ variables.
	Command []string
	// Stderr, if set, gets the command's stderr, and the lines of its stdout that are not MCP.
	Stderr io.Writer
	// URL is that of a streamable HTTP server.
	URL string
	// Prefix, if set, makes each skill's id PREFIX__TOOL.
	Prefix string
	// Concurrency is how many calls the server gets at once. Zero means client.DefaultConcurrency.
	Concurrency int
	// Refresh is how often the tools are listed again, for servers that announce no change.
	Refresh time.Duration
	// OnLive, if set, is told each time that the node begins to take calls, or its tools have changed.
	OnLive func(nodeID string, tools int)
}

// Check says what is wrong with the configuration.
func (cfg *Config) Check() error {
	u, err := url.Parse(cfg.URL)
	switch {
	case (len(cfg.Command) == 0) == (cfg.URL == ""):
		return errors.New("name the MCP server by a command or by a URL, and not by both")
	case cfg.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"):
		return protocol.Invalid("url", "must be an http:// or https:// URL")
	case cfg.Concurrency < 0:
		return protocol.Invalid("concurrency", "must not be negative")
	case cfg.Refresh < 0:
		return protocol.Invalid("refresh", "must not be negative")
	}
	return protocol.Check(&cfg.Node.RegisterRequest)
}

// outage is a failure of the MCP server, which a restart may cure.
type outage struct{ error }

// Run serves until ctx ends, then finishes its calls, logs out and stops the server. It fails if the center
// refuses the node, or if the command does not work the first time. It waits for a cluster or a URL that is down.
func Run(ctx context.Context, c *client.Client, cfg Config) error {
	if err := cfg.Check(); err != nil {
		return err
	}
	cfg.Node.Logger, cfg.Refresh = cmp.Or(cfg.Node.Logger, slog.New(slog.DiscardHandler)), cmp.Or(cfg.Refresh, DefaultRefresh)
	worked := cfg.URL != ""
	for pause := minPause; ; pause = min(2*pause, maxPause) {
		began, s := time.Now(), &shift{cfg: &cfg, client: c}
		err := s.run(ctx)
		if ctx.Err() != nil {
			return nil
		}
		worked, cfg.Node.Takeover = worked || s.node != nil, cfg.Node.Takeover && s.node == nil
		if _, curable := errors.AsType[outage](err); !curable || !worked {
			return err
		}
		if s.node != nil && time.Since(began) > maxPause {
			pause = minPause
		}
		cfg.Node.Logger.Warn("the MCP server is down, so the node is not live", "cause", err, "pause", pause)
		select {
		case <-time.After(pause + rand.N(pause/4)): //nolint:gosec // not a secret
		case <-ctx.Done():
			return nil
		}
	}
}

// shift is one life of the server, and the node that stands for it.
type shift struct {
	cfg    *Config
	client *client.Client
	server *server
	node   *client.Node
	tools  toolbox
}

func (s *shift) run(ctx context.Context) error {
	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	var err error
	if s.server, err = connect(starting, s.cfg); err != nil {
		return outage{fmt.Errorf("connect to the MCP server: %w", err)}
	}
	defer s.server.close()
	listed, err := s.server.list(starting)
	if err != nil {
		return outage{err}
	}
	life, end := context.WithCancelCause(ctx)
	defer end(nil)
	defer context.AfterFunc(s.server.life, func() { end(outage{context.Cause(s.server.life)}) })()
	if s.node, err = client.StartNode(life, s.client, s.cfg.Node); err != nil {
		return cmp.Or(context.Cause(life), err)
	}
	go func() { end(s.node.Wait()) }()
	end(s.serve(life, end, listed))
	return cmp.Or(s.node.Wait(), context.Cause(life))
}

// serve returns with an error, or when ctx ends.
func (s *shift) serve(ctx context.Context, end context.CancelCauseFunc, listed []protocol.JSON) error {
	if err := s.declare(ctx, listed); err != nil {
		return fmt.Errorf("declare the tools: %w", err)
	}
	worker, err := s.node.Serve(ctx, client.WorkerConfig{Handle: s.handle, Concurrency: s.cfg.Concurrency})
	if err != nil {
		return fmt.Errorf("take calls: %w", err)
	}
	go func() { end(cmp.Or(worker.Wait(), client.ErrNodeStopped)) }()
	s.announce()
	return s.follow(ctx)
}

func (s *shift) announce() {
	if s.cfg.OnLive != nil {
		s.cfg.OnLive(s.node.ID(), s.tools.provided)
	}
}

// follow keeps the old tools while the server is only slow or refuses to list: it may be busy with a call.
func (s *shift) follow(ctx context.Context) error {
	for {
		select {
		case <-s.server.changed:
		case <-time.After(s.cfg.Refresh):
		case <-ctx.Done():
			return ctx.Err()
		}
		listing, cancel := context.WithTimeout(ctx, startTimeout)
		listed, err := s.server.list(listing)
		cancel()
		if errors.Is(err, errUnreachable) {
			return outage{err}
		}
		if err == nil && !s.tools.are(listed) {
			if err = s.declare(ctx, listed); err == nil {
				s.announce()
			}
		}
		if err != nil && ctx.Err() == nil {
			s.cfg.Node.Logger.Warn("the node keeps the tools that it had", "cause", err)
		}
	}
}

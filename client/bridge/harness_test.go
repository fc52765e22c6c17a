package bridge_test

import (
	"context"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/client/bridge"
	"github.com/skillcenter/skillcenter/client/bridge/bridgetest"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestMain(m *testing.M) {
	bridgetest.ServeIfAsked()
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// provider is a running bridge, and its log.
type provider struct {
	t     *testing.T
	mu    sync.Mutex
	log   strings.Builder
	lives []int // the count of tools at each announcement
}

func (p *provider) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(text)
}

func (p *provider) until(what string, holds func() bool) {
	p.t.Helper()
	replicatest.Eventually(p.t, what, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return holds()
	})
}

func (p *provider) logs(text string) {
	p.t.Helper()
	p.until(text, func() bool { return strings.Contains(p.log.String(), text) })
}

// live waits for that announcement, counting from 1.
func (p *provider) live(nth int) (tools int) {
	p.t.Helper()
	p.until("the bridge to be live", func() bool {
		if len(p.lives) >= nth {
			tools = p.lives[nth-1]
		}
		return len(p.lives) >= nth
	})
	return tools
}

func clientOf(t *testing.T, c *replicatest.Cluster) *client.Client {
	t.Helper()
	center, err := client.New(client.Config{Addrs: c.URLs(), AdminToken: c.Credentials.AdminToken})
	must(t, err)
	t.Cleanup(center.Close)
	return center
}

func provide(t *testing.T, c *replicatest.Cluster, instance string, cfg bridge.Config) *provider {
	t.Helper()
	p, center := &provider{t: t}, clientOf(t, c)
	cfg.Node.SysID, cfg.Node.Port, cfg.Node.Instance, cfg.Node.Ephemeral = "tools", new(0), instance, new(true)
	cfg.Node.ActivationCode, cfg.Node.Logger, cfg.Stderr = c.Credentials.ActivationCode, slog.New(slog.NewTextHandler(p, nil)), p
	cfg.OnLive = func(_ string, tools int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.lives = append(p.lives, tools)
	}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := bridge.Run(ctx, center, cfg); err != nil {
			t.Errorf("the bridge failed: %v", err)
		}
	})
	t.Cleanup(func() {
		stop()
		if running.Wait(); t.Failed() {
			t.Log(p.log.String())
		}
	})
	return p
}

// agentOf returns once every replica lists that many tools.
func agentOf(t *testing.T, c *replicatest.Cluster, revision string, tools int) *bridgetest.Agent {
	t.Helper()
	for _, url := range c.URLs() {
		direct := bridgetest.Connect(t, []string{url}, "/mcp", c.Credentials.AppToken, revision)
		replicatest.Eventually(t, strconv.Itoa(tools)+" tools", func() bool { return len(direct.List()) == tools })
	}
	return bridgetest.Connect(t, c.URLs(), "/mcp", c.Credentials.AppToken, revision)
}

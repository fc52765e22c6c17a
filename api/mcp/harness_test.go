package mcp_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/client/bridge/bridgetest"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// center is one replica.
type center struct {
	*replicatest.Cluster
	t      *testing.T
	client *client.Client
}

func start(t *testing.T, tune ...func(*replica.Config)) center {
	t.Helper()
	c := center{Cluster: replicatest.Start(t, 1, tune...), t: t}
	var err error
	c.client, err = client.New(client.Config{Addrs: c.URLs(), AdminToken: c.Credentials.AdminToken})
	must(t, err)
	t.Cleanup(c.client.Close)
	return c
}

// node provides a JSON list of skills. Without a function it takes no calls.
func (c center) node(sysID, skills string, handle client.Func) {
	c.t.Helper()
	cfg := client.NodeConfig{RegisterRequest: protocol.RegisterRequest{SysID: sysID, Port: new(0)}, ActivationCode: c.Credentials.ActivationCode}
	must(c.t, protocol.Unmarshal([]byte(skills), &cfg.Skills))
	n, err := client.StartNode(c.t.Context(), c.client, cfg)
	must(c.t, err)
	c.t.Cleanup(func() { _ = n.Wait() })
	if handle != nil {
		_, err = n.Serve(c.t.Context(), client.WorkerConfig{Handle: handle})
		must(c.t, err)
	}
}

// whoami answers with the skill's id and version.
func whoami(_ context.Context, call *protocol.Invocation) (client.Reply, error) {
	return client.Reply{Result: protocol.JSON(`{"ran":"` + call.SkillID + "@" + call.Version + `"}`)}, nil
}

func (c center) agent(path, revision string) *bridgetest.Agent {
	c.t.Helper()
	return bridgetest.Connect(c.t, c.URLs(), path, c.Credentials.AppToken, revision)
}

// post checks the status of the reply, and that its body holds a text.
func (c center) post(path, token, body string, status int, text string) http.Header {
	c.t.Helper()
	req, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.URLs()[0]+path, strings.NewReader(body))
	must(c.t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	resp, err := http.DefaultClient.Do(req)
	must(c.t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if resp.StatusCode != status || !strings.Contains(string(reply), text) || err != nil {
		c.t.Errorf("%.200s: want %d and %s, got %d and %s (%v)", body, status, text, resp.StatusCode, reply, err)
	}
	return resp.Header
}

func message(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`
}

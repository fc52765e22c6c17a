package broker_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

const (
	patience = time.Minute
	v3, v5   = 4, 5 // as a CONNECT names them
)

// center is a cluster as one test sees it. Tests that share one use nodes and groups of their own.
type center struct {
	*replicatest.Cluster
	t     testing.TB
	http  *http.Client
	names *atomic.Int64
}

func start(t testing.TB, replicas int, tune ...func(*replica.Config)) center {
	settings := func(cfg *replica.Config) { cfg.NodeTTL, cfg.RosterOwner = time.Hour, "n" }
	cluster := replicatest.Start(t, replicas, append(tune, settings)...)
	client := &http.Client{Transport: &http.Transport{}, Timeout: patience}
	t.Cleanup(client.CloseIdleConnections)
	return center{cluster, t, client, new(atomic.Int64)}
}

// run is a parallel subtest on the same cluster.
func (c center) run(name string, test func(*testing.T, center)) {
	c.t.(*testing.T).Run(name, func(t *testing.T) {
		t.Parallel()
		own := c
		own.t = t
		test(t, own)
	})
}

func (c center) inBothVersions(name string, test func(*testing.T, center, byte)) {
	c.run(name+" in 3.1.1", func(t *testing.T, c center) { test(t, c, v3) })
	c.run(name+" in 5", func(t *testing.T, c center) { test(t, c, v5) })
}

func (c center) unique(prefix string) string { return fmt.Sprint(prefix, c.names.Add(1)) }

// call sends a line such as "GET admin/stats" to the first replica, as the admin if there is no token.
func call[T any](c center, token, line, body string) T {
	c.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.URLs()[0]+"/api/sc/"+path, strings.NewReader(body))
	check(c.t, err)
	request.Header.Set(protocol.HeaderProtocol, "1")
	if token == "" {
		request.Header.Set(protocol.HeaderAdminToken, c.Credentials.AdminToken)
	} else {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.http.Do(request)
	check(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(c.t, err)
	var reply protocol.Envelope[T]
	if err := protocol.Unmarshal(text, &reply); err != nil || reply.Data == nil {
		c.t.Fatalf("%s gave %s (%v)", line, text, err)
	}
	return *reply.Data
}

func (c center) do(token, line, body string) {
	c.t.Helper()
	call[protocol.JSON](c, token, line, body)
}

type node struct{ id, token, inbox string }

func (c center) enrol() node {
	c.t.Helper()
	r := call[protocol.Registration](c, "", "POST node/register", fmt.Sprintf(`{"sysId": "n", "port": %s, "endpoint": "http://n"}`, c.unique("")))
	a := call[struct {
		AgentAccount protocol.JSON `json:"agentAccount"`
	}](c, "", "POST node/activate", fmt.Sprintf(`{"accountRef": %q, "activationCode": %q}`, r.AccountRef, c.Credentials.ActivationCode))
	s := call[struct {
		SessionToken string `json:"sessionToken"`
	}](c, "", "POST node/login", string(a.AgentAccount))
	return node{r.NodeID, s.SessionToken, protocol.NodeTopics(r.NodeID).Inbox}
}

// mint makes an app token. more is further fields, each after a comma.
func (c center) mint(more string) protocol.MintedToken {
	c.t.Helper()
	return call[protocol.MintedToken](c, "", "POST admin/tokens", fmt.Sprintf(`{"name": %q, "role": "APP"%s}`, c.unique("app"), more))
}

// group makes a node report a new scene, in place of its others, and gives the topic.
func (c center) group(reporter node, participantIDs ...string) string {
	c.t.Helper()
	var participants []string
	for _, id := range participantIDs {
		participants = append(participants, fmt.Sprintf(`{"participantId": %q}`, id))
	}
	id := c.unique("group")
	c.do(reporter.token, "PUT node/"+reporter.id+"/scene",
		fmt.Sprintf(`{"scenes": [{"sceneId": "of-%s", "sceneGroupId": %[1]q, "participants": [%s]}]}`, id, strings.Join(participants, ",")))
	return protocol.GroupTopicPrefix + id
}

func (c center) inbox(n node) protocol.Inbox {
	c.t.Helper()
	for _, inbox := range call[protocol.Page[protocol.Inbox]](c, "", "GET admin/inboxes?consistency=strong", "").Items {
		if inbox.NodeID == n.id {
			return inbox
		}
	}
	return protocol.Inbox{}
}

func (c center) awaitDepth(n node, depth int) {
	c.t.Helper()
	replicatest.Eventually(c.t, fmt.Sprint("an inbox of depth ", depth), func() bool { return c.inbox(n).Depth == depth })
}

func (c center) awaitDeadLetter(n node, fate protocol.Fate) (found protocol.DeadLetter) {
	c.t.Helper()
	replicatest.Eventually(c.t, "a dead letter", func() bool {
		for _, found = range call[protocol.Page[protocol.DeadLetter]](c, "", "GET admin/dead-letters", "").Items {
			if found.NodeID == n.id {
				return true
			}
		}
		return false
	})
	equal(c.t, "the dead letter's reason", found.Reason, fate)
	return found
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

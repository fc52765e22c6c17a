package replica_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

// call returns the reply's data, its *protocol.Error, or the transport's error.
func call[T any](t *testing.T, base, adminToken, line, body string) (*T, error) {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, base+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true
	request.Header.Set(protocol.HeaderProtocol, protocol.Version)
	request.Header.Set(protocol.HeaderAdminToken, adminToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	var envelope protocol.Envelope[T]
	if err == nil {
		err = protocol.Unmarshal(text, &envelope)
	}
	if envelope.Error != nil {
		return nil, envelope.Error
	}
	return envelope.Data, err
}

func TestStoppingTheLeaderUnderWritesLosesNoneAndFailsNoneElsewhere(t *testing.T) {
	t.Parallel()
	c := replicatest.Start(t, 3)
	leader, token := c.Leader(), c.Credentials.AdminToken
	var (
		writers sync.WaitGroup
		done    atomic.Bool
		acked   [3]atomic.Int64
	)
	finish := func() { done.Store(true); writers.Wait() }
	defer finish()
	for i, base := range c.URLs() {
		writers.Go(func() {
			for !done.Load() {
				body := fmt.Sprintf(`{"skills":[{"skillId":"s%d.%d","version":"1.0.0","category":"c%[1]d"}]}`, i, acked[i].Load())
				if _, err := call[protocol.Applied](t, base, token, string(protocol.RouteApplySkills), body); err != nil {
					if reason := protocol.ReasonOf(err); i != leader || reason != "" && reason != protocol.NotReady {
						t.Errorf("a write to replica %d failed: %v", i, err)
					}
					return
				}
				acked[i].Add(1)
			}
		})
	}
	progress := func(i int) {
		from := acked[i].Load()
		replicatest.Eventually(t, "more writes", func() bool { return acked[i].Load() > from+10 || t.Failed() })
	}
	progress(leader)
	c.Stop(leader)
	progress(c.Follower())
	finish()

	// Equal counts also show that the stopped replica answered every write that it took.
	c.Restart(leader)
	for _, base := range c.URLs() {
		for i := range acked {
			page, err := call[protocol.Page[protocol.SkillEntry]](t, base, token, fmt.Sprint("GET /api/sc/app/skills?consistency=strong&category=c", i), "")
			if err != nil {
				t.Fatal(err)
			}
			if int64(page.TotalCount) != acked[i].Load() {
				t.Errorf("%s holds %d writes of replica %d, which acknowledged %d", base, page.TotalCount, i, acked[i].Load())
			}
		}
	}
}

const registration = `{"sysId":"a","port":1}`

// beginRegistering returns once the replica waits for the request's body.
func beginRegistering(t *testing.T, r *replica.Replica) (net.Conn, *bufio.Reader) {
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", r.HTTPAddr())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	_, _ = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: test\r\nX-SC-Protocol: 1\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n",
		protocol.RouteRegister, len(registration))
	in := bufio.NewReader(conn)
	expectStatus(t, in, http.StatusContinue)
	return conn, in
}

func expectStatus(t *testing.T, in *bufio.Reader, want int) {
	t.Helper()
	response, err := http.ReadResponse(in, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _ = response.Body.Close(); response.StatusCode != want {
		t.Fatalf("got %s, want %d", response.Status, want)
	}
}

func TestStopFinishesARequestInProgress(t *testing.T) {
	t.Parallel()
	r := start(t, lone(t))
	conn, in := beginRegistering(t, r)
	var stopping sync.WaitGroup
	defer stopping.Wait()
	stopping.Go(func() { stop(t, r) })
	replicatest.Eventually(t, "the port to close", func() bool {
		_, err := call[protocol.Empty](t, r.URL(), "", "GET /health", "")
		return err != nil
	})
	if r.Ready() {
		t.Error("it is ready while stopping")
	}
	_, _ = io.WriteString(conn, registration)
	expectStatus(t, in, http.StatusOK)
}

func TestStopCutsOffWhatOutlastsItsContext(t *testing.T) {
	t.Parallel()
	cfg := lone(t)
	cfg.HTTPLimits.BodyTimeout = time.Hour
	r := start(t, cfg)
	_, in := beginRegistering(t, r)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.Stop(ctx); err != nil {
		t.Error(err)
	}
	if _, err := io.Copy(io.Discard, in); os.IsTimeout(err) {
		t.Error("the connection is still open")
	}
	start(t, cfg)
}

func TestWriteThatCrossesAStopIsToldThatItWasNotApplied(t *testing.T) {
	t.Parallel()
	c := replicatest.Start(t, 1)
	conn, in := beginRegistering(t, c.Replicas[0])
	_, _ = io.WriteString(conn, registration)
	expectStatus(t, in, http.StatusOK)

	stopped := make(chan error)
	go func() { stopped <- c.Replicas[0].Stop(t.Context()) }()
	_, _ = in.Peek(1) // the client has not looked at this when it writes
	crossing := strings.Replace(registration, `"a"`, `"b"`, 1)
	_, _ = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: test\r\nX-SC-Protocol: 1\r\nContent-Length: %d\r\n\r\n%s", protocol.RouteRegister, len(crossing), crossing)
	if reply, _ := io.ReadAll(in); !strings.HasPrefix(string(reply), "HTTP/1.1 408 ") || !strings.Contains(string(reply), `"NOT_READY"`) {
		t.Errorf("the reply is %q", reply)
	}
	noError(t, <-stopped)
	c.Restart(0)
	if stats, err := adminOf(t, c.Replicas[0]).Stats(t.Context()); err != nil || stats.Nodes.Registered != 1 {
		t.Errorf("%d nodes are registered, want only the first: %v", stats.Nodes.Registered, err)
	}
}

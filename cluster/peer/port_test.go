package peer

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

const (
	patience                        = 20 * time.Second
	echo     Method[string, string] = "echo"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testHost resolves every id to one address.
type testHost struct {
	mu     sync.Mutex
	self   Identity
	target string
}

func (h *testHost) Identity() Identity {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.self
}

func (h *testHost) Adopt(clusterID string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.self.ClusterID = clusterID
	return nil
}

func (h *testHost) Resolve(string) (string, bool) { return h.target, true }

func member(id, clusterID string) Identity {
	return Identity{ID: id, ClusterID: clusterID, Format: 1, MaxFormat: 1}
}

func listen(t *testing.T, self Identity, key byte, stall time.Duration, target *Port) *Port {
	t.Helper()
	h := &testHost{self: self}
	if target != nil {
		h.target = target.listener.Addr().String()
	}
	p, err := Listen(Config{Addr: "127.0.0.1:0", Key: bytes.Repeat([]byte{key}, 32), Host: h, Stall: stall, Refused: func(string, error) {}})
	if err != nil {
		t.Fatal(err)
	}
	echo.Handle(p, func(_ context.Context, s string) (string, error) { return s, nil })
	p.Serve()
	t.Cleanup(p.Close)
	return p
}

func connect(t *testing.T, p *Port) net.Conn {
	t.Helper()
	c, err := new(net.Dialer).DialContext(t.Context(), "tcp", p.listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func wantHangUp(t *testing.T, c net.Conn) {
	t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(patience))
	if _, err := io.Copy(io.Discard, c); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the port kept the connection open")
	}
}

func TestWhoIsLetIn(t *testing.T) {
	t.Parallel()
	server := listen(t, member("s", "A"), 1, patience, nil)
	for name, c := range map[string]struct {
		self         Identity
		key          byte
		target, want string
	}{
		"a member":         {member("c", "A"), 1, "s", ""},
		"an empty replica": {member("c", ""), 1, "s", ""},
		"another secret":   {member("c", "A"), 2, "s", "different cluster secret"},
		"another cluster":  {member("c", "B"), 1, "s", "is in cluster B"},
		"another target":   {member("c", "A"), 1, "former-s", "not former-s"},
		"an older release": {Identity{ID: "c", ClusterID: "A"}, 1, "s", "c reads only up to 0"},
		"a newer format":   {Identity{ID: "c", ClusterID: "A", Format: 2, MaxFormat: 2}, 1, "s", "s reads only up to 1"},
	} {
		got, err := echo.Call(t.Context(), listen(t, c.self, c.key, patience, server), c.target, "hello")
		if c.want == "" && (err != nil || got != "hello") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
		if c.want != "" && (!errors.Is(err, ErrNotSent) || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestListenerChecksTheSecretItself(t *testing.T) {
	t.Parallel()
	server := listen(t, member("s", "A"), 1, patience, nil)
	stranger := listen(t, member("c", "A"), 2, patience, server)
	trusting := stranger.tls.Clone()
	trusting.VerifyConnection = nil
	if err := stranger.greet(tls.Client(connect(t, server), trusting), "s", kindCalls); err == nil {
		t.Error("a dialer with another secret was let in")
	}
}

func TestOnlyRaftAddressedToItMakesAnEmptyReplicaJoin(t *testing.T) {
	t.Parallel()
	empty := listen(t, member("e", ""), 1, patience, nil)
	leader := listen(t, member("l", "A"), 1, patience, empty)
	_, wrongName := leader.Stream().Dial("former-e", 0)
	_, call := echo.Call(t.Context(), leader, "e", "")
	if got := empty.cfg.Host.Identity().ClusterID; wrongName == nil || call != nil || got != "" {
		t.Fatalf("cluster id %q, after errors %v and %v", got, wrongName, call)
	}
	if _, err := leader.Stream().Dial("e", 0); err != nil || empty.cfg.Host.Identity().ClusterID != "A" {
		t.Errorf("it did not join: %v", err)
	}
}

func TestSilentConnectionsCannotLockReplicasOut(t *testing.T) {
	t.Parallel()
	server := listen(t, member("s", "A"), 1, time.Hour, nil)
	var silent []net.Conn
	for range 2 * maxHandshakes {
		silent = append(silent, connect(t, server))
	}
	for _, c := range silent[:maxHandshakes] {
		wantHangUp(t, c)
	}
	if _, err := echo.Call(t.Context(), listen(t, member("c", "A"), 1, patience, server), "s", ""); err != nil {
		t.Error(err)
	}
}

func TestStalledConnectionsAreClosed(t *testing.T) {
	t.Parallel()
	server := listen(t, member("s", "A"), 1, time.Second, nil)
	silent, garbled := connect(t, server), connect(t, server)
	halfway, err := listen(t, member("c", "A"), 1, patience, server).dial(t.Context(), "s", kindCalls)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = garbled.Write([]byte("GET / HTTP/1.1\r\n\r\n"))
	_, _ = halfway.Write([]byte{0, 4, 0})
	for _, c := range []net.Conn{silent, garbled, halfway} {
		wantHangUp(t, c)
	}
}

func TestAbandonedCallMayHaveBeenSent(t *testing.T) {
	t.Parallel()
	server := listen(t, member("s", "A"), 1, patience, nil)
	client := listen(t, member("c", "A"), 1, patience, server)
	ctx, abandon := context.WithCancel(t.Context())
	defer abandon()
	const stuck Method[string, string] = "stuck"
	stuck.Handle(server, func(context.Context, string) (string, error) {
		abandon()
		<-t.Context().Done()
		return "late", nil
	})
	if _, err := stuck.Call(ctx, client, "s", ""); err == nil || errors.Is(err, ErrNotSent) {
		t.Errorf("got %v, want an error that leaves the outcome open", err)
	}
	if got, err := echo.Call(t.Context(), client, "s", "next"); got != "next" {
		t.Errorf("the next call got %q, %v", got, err)
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add([]byte{0, 1, 0, 0, 0, 2, 'm', 'a', 'b'})
	f.Add([]byte{0, 0, 255, 255, 255, 255})
	f.Fuzz(func(t *testing.T, data []byte) {
		label, body, err := readFrame(bytes.NewReader(data), maxHelloBytes)
		if err != nil {
			return
		}
		var again bytes.Buffer
		if err := writeFrame(&again, label, body); err != nil || len(body) > maxHelloBytes || !bytes.HasPrefix(data, again.Bytes()) {
			t.Errorf("%x was read as %q, %x (error: %v)", data, label, body, err)
		}
	})
}

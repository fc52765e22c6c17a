package client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

// scripted is a server that answers as a replica in some trouble would.
type scripted struct {
	url  string
	hits atomic.Int64
}

// script answers each request with the next handler, and then keeps to the last.
func script(t *testing.T, handlers ...http.HandlerFunc) *scripted {
	s := &scripted{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		handlers[min(int(s.hits.Add(1)), len(handlers))-1](w, r)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func envelope[T any](e protocol.Envelope[T], status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		body, _ := protocol.Marshal(e)
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}
}

func answers[T any](data T, rev int64) http.HandlerFunc {
	return envelope(protocol.Envelope[T]{Status: protocol.StatusSuccess, Data: &data, Rev: &rev}, http.StatusOK)
}

func succeeds() http.HandlerFunc { return answers(protocol.Empty{}, 1) }

func refusesWith(e *protocol.Error) http.HandlerFunc {
	return envelope(protocol.Envelope[protocol.Empty]{Status: protocol.StatusError, Error: e}, e.Reason.Kind().HTTP)
}

func refuses(reason protocol.Reason) http.HandlerFunc {
	return refusesWith(protocol.Errorf(reason, "no"))
}

func stale(h http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(protocol.HeaderStale, "true")
		h(w, r)
	}
}

func hangs(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
func drops(http.ResponseWriter, *http.Request)     { panic(http.ErrAbortHandler) }

// refusingAddr is a port that the test holds, by a connection from it, and on which nothing listens.
func refusingAddr(t *testing.T) string {
	conn, err := net.Dial("tcp", strings.TrimPrefix(script(t, drops).url, "http://"))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return "http://" + conn.LocalAddr().String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, cfg client.Config, addrs ...string) *client.Client {
	t.Helper()
	cfg.Addrs = addrs
	c, err := client.New(cfg)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

var oneRound = client.Config{RetryFor: time.Nanosecond}

func resolve(ctx context.Context, c *client.Client, opts ...client.Option) (meta client.Meta, err error) {
	_, err = c.Resolve(ctx, protocol.ResolveRequest{SkillID: "a"}, append(opts, client.Into(&meta))...)
	return meta, err
}

func update(ctx context.Context, c *client.Client, ifRev *int64, opts ...client.Option) error {
	_, err := client.Do(ctx, c, protocol.RouteUpdateNode, protocol.UpdateNodeRequest{NodeID: "a-1", IfRev: ifRev}, opts...)
	return err
}

func TestReadsFailOverAndStickWithWhatWorks(t *testing.T) {
	t.Parallel()
	elsewhere := script(t, succeeds())
	for name, trouble := range map[string]http.HandlerFunc{
		"paused":     hangs,
		"dropped":    drops,
		"not ready":  refuses(protocol.NotReady),
		"stale":      stale(succeeds()),
		"stale miss": stale(refuses(protocol.NotFound)),
		"bad proxy":  func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "<html>", http.StatusBadGateway) },
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.url, http.StatusTemporaryRedirect)
		},
		"paused in the body": func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			hangs(w, r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bad, good := script(t, trouble), script(t, succeeds())
			c := connect(t, client.Config{HTTPClient: &http.Client{Transport: &http.Transport{}}}, refusingAddr(t), bad.url, good.url)
			for range 3 {
				if meta, err := resolve(t.Context(), c); err != nil || meta.Addr != good.url || meta.Stale {
					t.Fatalf("got %+v, %v", meta, err)
				}
			}
			if bad.hits.Load() != 1 || elsewhere.hits.Load() != 0 {
				t.Errorf("the bad replica had %d requests, and the redirect's target %d", bad.hits.Load(), elsewhere.hits.Load())
			}
		})
	}
}

func TestTheNewestStaleAnswerIsKeptWhenThereIsNoFreshOne(t *testing.T) {
	t.Parallel()
	older, newer := script(t, stale(answers(protocol.Empty{}, 3))), script(t, stale(answers(protocol.Empty{}, 9)))
	paused := script(t, hangs)
	c := connect(t, client.Config{}, older.url, newer.url, paused.url)
	for range 2 {
		if meta, err := resolve(t.Context(), c); err != nil || !meta.Stale || meta.Rev != 9 {
			t.Fatalf("got %+v, %v", meta, err)
		}
	}
	if n := paused.hits.Load(); n != 1 {
		t.Errorf("the paused replica was waited for %d times", n)
	}
}

func TestAStaleAnswerSurvivesTheEndOfTheContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	paused := script(t, func(w http.ResponseWriter, r *http.Request) { cancel(); hangs(w, r) })
	if meta, err := resolve(ctx, connect(t, client.Config{}, script(t, stale(succeeds())).url, paused.url)); err != nil || !meta.Stale {
		t.Fatalf("got %+v, %v", meta, err)
	}
}

func TestACallersDeadlineMovesTheNextCallOn(t *testing.T) {
	t.Parallel()
	c := connect(t, client.Config{}, script(t, hangs).url, script(t, succeeds()).url)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := update(ctx, c, new(int64(1))); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	must(t, update(t.Context(), c, new(int64(1))))
}

func TestAWriteOfUnknownOutcomeIsResentOnlyIfThatIsHarmless(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		write  func(*client.Client) error
		resent bool
	}{
		"plain": {func(c *client.Client) error { return update(t.Context(), c, nil) }, true},
		"ifRev": {func(c *client.Client) error { return update(t.Context(), c, new(int64(0))) }, false},
		"once":  {func(c *client.Client) error { return update(t.Context(), c, nil, client.Once()) }, false},
		"ifRev in the query": {func(c *client.Client) error {
			req := protocol.DeleteConfigRequest{ConfigKey: protocol.ConfigKey{Scope: "global", Key: "k"}, IfRev: new(int64(4))}
			_, err := client.Do(t.Context(), c, protocol.RouteDeleteConfig, req)
			return err
		}, false},
		"minting": {func(c *client.Client) error {
			_, err := client.Do(t.Context(), c, protocol.RouteCreateToken, protocol.TokenRequest{})
			return err
		}, false},
	} {
		for _, trouble := range []http.HandlerFunc{drops, refuses(protocol.OutcomeUnknown)} {
			next := script(t, succeeds())
			err := tc.write(connect(t, client.Config{}, script(t, trouble).url, next.url))
			if tc.resent && err != nil {
				t.Errorf("%s: %v", name, err)
			}
			if !tc.resent && (protocol.ReasonOf(err) != protocol.OutcomeUnknown || errors.Is(err, client.ErrUnreachable) || next.hits.Load() != 0) {
				t.Errorf("%s: got %v after %d resends", name, err, next.hits.Load())
			}
		}
	}
}

func TestAWriteSaysWhatBecameOfIt(t *testing.T) {
	t.Parallel()
	err := update(t.Context(), connect(t, oneRound, refusingAddr(t)), new(int64(1)))
	if !errors.Is(err, client.ErrUnreachable) || protocol.ReasonOf(err) != "" {
		t.Errorf("never sent: got %v", err)
	}
	noLeader := script(t, refuses(protocol.NoLeader))
	must(t, update(t.Context(), connect(t, oneRound, refusingAddr(t), noLeader.url, script(t, succeeds()).url), new(int64(1))))
	if err := update(t.Context(), connect(t, oneRound, noLeader.url, refusingAddr(t)), nil); protocol.ReasonOf(err) != protocol.NoLeader {
		t.Errorf("refused, then unreachable: got %v", err)
	}
	if err := update(t.Context(), connect(t, oneRound, script(t, drops).url, noLeader.url), nil); protocol.ReasonOf(err) != protocol.OutcomeUnknown {
		t.Errorf("lost, then refused: got %v", err)
	}
}

func TestRetryAdviceIsFollowedWithinBounds(t *testing.T) {
	t.Parallel()
	advising := func(retry protocol.Retry) http.HandlerFunc {
		e := protocol.Errorf(protocol.RateLimited, "slow down")
		e.Retry = retry
		return refusesWith(e)
	}
	for name, tc := range map[string]struct {
		first   http.HandlerFunc
		hits    int64
		atLeast time.Duration
	}{
		"a short wait":     {advising(protocol.Retry{Retryable: true, AfterMs: 300}), 2, 300 * time.Millisecond},
		"too long a wait":  {advising(protocol.Retry{Retryable: true, AfterMs: 3_600_000}), 1, 0},
		"no more attempts": {advising(protocol.Retry{Retryable: true, MaxAttempts: 1}), 1, 0},
		"no provider":      {refuses(protocol.NoProvider), 1, 0},
		"not retryable":    {refuses(protocol.Forbidden), 1, 0},
	} {
		s, other, began := script(t, tc.first, succeeds()), script(t, succeeds()), time.Now()
		_, err := resolve(t.Context(), connect(t, client.Config{}, s.url, other.url))
		if s.hits.Load() != tc.hits || other.hits.Load() != 0 || (err == nil) != (tc.hits == 2) || time.Since(began) < tc.atLeast {
			t.Errorf("%s: %d and %d requests in %s gave %v", name, s.hits.Load(), other.hits.Load(), time.Since(began), err)
		}
	}
}

func TestARequestCarriesItsOptionsAndOneCredential(t *testing.T) {
	t.Parallel()
	seen := make(chan string, 1)
	s := script(t, func(w http.ResponseWriter, r *http.Request) {
		seen <- strings.Join([]string{r.URL.RequestURI(), r.Header.Get("Authorization"), r.Header.Get(protocol.HeaderAdminToken)}, "|")
		succeeds()(w, r)
	})
	expect := func(want string, err error) {
		t.Helper()
		must(t, err)
		if got := <-seen; got != want {
			t.Errorf("sent %s, want %s", got, want)
		}
	}
	both := connect(t, client.Config{AppToken: "app", AdminToken: "admin"}, s.url+"/")
	_, err := both.Skill(t.Context(), "a", ">=1", client.Strong(), client.MinRev(7))
	expect("/api/sc/app/skills/a?consistency=strong&minRev=7&version=%3E%3D1|Bearer app|", err)
	_, err = both.Stats(t.Context())
	expect("/api/sc/admin/stats||admin", err)
	expect("/api/sc/node/a-1|Bearer session|", update(t.Context(), both, nil, client.Bearer("session"), client.Strong()))
	_, err = client.Do(t.Context(), both, protocol.RouteRegister, protocol.RegisterRequest{})
	expect("/api/sc/node/register||", err)
	_, err = resolve(t.Context(), connect(t, client.Config{AdminToken: "admin"}, s.url))
	expect("/api/sc/app/resolve||admin", err)

	for id, want := range map[string]protocol.Reason{"": protocol.MissingField, "a/skills": protocol.InvalidField} {
		if _, err := both.Node(t.Context(), id); protocol.ReasonOf(err) != want {
			t.Errorf("id %q: got %v", id, err)
		}
	}
}

func TestLearningKeepsTheGivenAddressesAndTheirSecurity(t *testing.T) {
	t.Parallel()
	naming := func(urls ...string) http.HandlerFunc {
		var view protocol.Cluster
		for _, url := range urls {
			view.Replicas = append(view.Replicas, protocol.Replica{HTTPURL: url})
		}
		return answers(view, 1)
	}
	a, b := script(t, succeeds()), script(t, succeeds())
	given := script(t, naming(a.url, "", a.url), naming(b.url))
	c := connect(t, client.Config{}, given.url)
	for _, learned := range []string{a.url, b.url} {
		_, err := c.Cluster(t.Context())
		if must(t, err); !slices.Equal(c.Addrs(), []string{given.url, learned}) {
			t.Errorf("knows %v", c.Addrs())
		}
	}

	secure := httptest.NewTLSServer(naming(a.url))
	defer secure.Close()
	c = connect(t, client.Config{HTTPClient: secure.Client()}, secure.URL)
	_, err := c.Cluster(t.Context())
	if must(t, err); len(c.Addrs()) != 1 {
		t.Errorf("a client on TLS knows %v", c.Addrs())
	}
}

func TestAWalkEndsIfTheCursorDoesNotAdvance(t *testing.T) {
	t.Parallel()
	s := script(t, answers(protocol.Page[protocol.Node]{HasMore: true, NextCursor: "same"}, 1))
	var last error
	for _, last = range connect(t, client.Config{}, s.url).Nodes(t.Context(), protocol.ListNodesRequest{}) {
		continue
	}
	if last == nil || s.hits.Load() != 2 {
		t.Errorf("got %v after %d pages", last, s.hits.Load())
	}
}

func TestBadAddressesAreRefused(t *testing.T) {
	t.Parallel()
	for _, addrs := range [][]string{nil, {""}, {"ftp://h"}, {"http://"}, {"http://h?x"}, {"h:port"}, {"http://me:hidden@h"}} {
		if _, err := client.New(client.Config{Addrs: addrs}); err == nil || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%q: got %v", addrs, err)
		}
	}
}

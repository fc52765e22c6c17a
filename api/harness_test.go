package api_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

const patience = time.Minute

// caller sends requests to one replica, with no retry, so that tests see each reply as it is.
type caller struct {
	t      testing.TB
	url    string
	header http.Header
	client *http.Client
}

func newCaller(t testing.TB, base string) caller {
	client := &http.Client{
		Transport: &http.Transport{MaxIdleConnsPerHost: 16}, Timeout: patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	t.Cleanup(client.CloseIdleConnections)
	return caller{t: t, url: base, header: http.Header{}, client: client}.with(protocol.HeaderProtocol, "1")
}

// start runs a cluster, and returns an admin caller for each replica.
func start(t testing.TB, n int, tune ...func(*replica.Config)) (*replicatest.Cluster, []caller) {
	// No node expires, so that state changes only when a test changes it.
	longTTL := func(cfg *replica.Config) { cfg.NodeTTL = time.Hour }
	c := replicatest.Start(t, n, append([]func(*replica.Config){longTTL}, tune...)...)
	var admins []caller
	for _, base := range c.URLs() {
		admins = append(admins, newCaller(t, base).with(protocol.HeaderAdminToken, c.Credentials.AdminToken))
	}
	return c, admins
}

// with sets a header, or removes it if the value is empty.
func (c caller) with(name, value string) caller {
	c.header = maps.Clone(c.header)
	if c.header.Set(name, value); value == "" {
		c.header.Del(name)
	}
	return c
}

func (c caller) anonymous() caller {
	return c.with(protocol.HeaderAdminToken, "").with("Authorization", "")
}

func (c caller) bearer(token string) caller {
	return c.anonymous().with("Authorization", "Bearer "+token)
}

type reply struct {
	t    testing.TB
	what string
	code int
	head http.Header
	text string
	protocol.Envelope[protocol.JSON]
}

// send takes a method and a target, such as "GET /health", and sends the target exactly as it is.
func (c caller) send(line, body string) *reply {
	c.t.Helper()
	return c.stream(line, strings.NewReader(body))
}

func (c caller) stream(line string, body io.Reader) *reply {
	c.t.Helper()
	r, err := c.try(line, body)
	if err != nil {
		c.t.Fatalf("%s: %v", line, err)
	}
	return r
}

func (c caller) try(line string, body io.Reader) (*reply, error) {
	method, target, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url, body)
	if err != nil {
		return nil, err
	}
	request.Header = c.header
	request.URL.Opaque, request.URL.RawQuery, _ = strings.Cut(target, "?")
	if strings.HasPrefix(target, "//") {
		request.URL.Opaque = "//" + request.URL.Host + request.URL.Opaque
	}
	response, err := c.client.Do(request) //nolint:bodyclose // readReply closes it
	if err != nil {
		return nil, err
	}
	return readReply(c.t, line, response)
}

func readReply(t testing.TB, what string, response *http.Response) (*reply, error) {
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	r := &reply{t: t, what: what, code: response.StatusCode, head: response.Header, text: string(text)}
	_ = protocol.Unmarshal(text, &r.Envelope) // succeeds and fails check the envelope
	return r, err
}

func (r *reply) String() string { return fmt.Sprintf("%.200s gave %d %.600s", r.what, r.code, r.text) }

func (r *reply) succeeds() *reply {
	r.t.Helper()
	if r.code != http.StatusOK || r.Status != "success" || r.Data == nil || r.Rev == nil || r.Error != nil {
		r.t.Fatalf("%s, want a success", r)
	}
	return r.hasCommonHeaders()
}

func (r *reply) fails(reason protocol.Reason, field string) *reply {
	r.t.Helper()
	kind := reason.Kind()
	if e := r.Error; r.code != kind.HTTP || r.Status != "error" || r.Data != nil ||
		e == nil || e.Reason != reason || e.Code != kind.Code || e.Field != field || e.Message == "" {
		r.t.Fatalf("%s, want %s in the field %q", r, reason, field)
	}
	return r.hasCommonHeaders()
}

func (r *reply) hasCommonHeaders() *reply {
	r.t.Helper()
	return r.has(protocol.HeaderProtocol, "1").has(protocol.HeaderRequestID, cmp.Or(r.RequestID, "an id")).
		has("Content-Type", "application/json; charset=utf-8").has("Cache-Control", "no-store").
		has("X-Content-Type-Options", "nosniff").has("Location", "")
}

func (r *reply) has(name, want string) *reply {
	r.t.Helper()
	if got := r.head.Get(name); got != want {
		r.t.Errorf("%s with %s: %q, want %q", r, name, got, want)
	}
	return r
}

func dataOf[T any](r *reply) (data T) {
	r.t.Helper()
	if err := protocol.Unmarshal(*r.succeeds().Data, &data); err != nil {
		r.t.Fatalf("%s: %v", r, err)
	}
	return data
}

func ask[Req, Reply any](c caller, route protocol.Route[Req, Reply], request Req) *reply {
	c.t.Helper()
	query := url.Values{}
	path := protocol.Params(&request, route.Path(), query)
	body, err := protocol.Marshal(request)
	if err != nil {
		c.t.Fatal(err)
	}
	return c.send(route.Method()+" "+path+"?"+query.Encode(), string(body))
}

func must[Req, Reply any](c caller, route protocol.Route[Req, Reply], request Req) Reply {
	c.t.Helper()
	return dataOf[Reply](ask(c, route, request))
}

type node struct {
	id, ref, session string
	account          protocol.Account
}

// enrol takes a node of port 1 through the five steps, each on the next replica.
func enrol(c *replicatest.Cluster, via []caller, sysID string, skills ...protocol.Declaration) (n node) {
	via[0].t.Helper()
	at := func(step int) caller { return via[step%len(via)].anonymous() }
	registration := must(at(0), protocol.RouteRegister, protocol.RegisterRequest{SysID: sysID, Port: new(1)})
	n.id, n.ref = registration.NodeID, registration.AccountRef
	n.account = must(at(1), protocol.RouteActivate,
		protocol.ActivateRequest{AccountRef: n.ref, ActivationCode: c.Credentials.ActivationCode}).AgentAccount
	n.session = must(at(2), protocol.RouteLogin, n.account).SessionToken
	must(at(3).bearer(n.session), protocol.RouteHeartbeat, protocol.HeartbeatRequest{})
	must(at(4).bearer(n.session), protocol.RouteReportSkills,
		protocol.SkillsReport{NodeID: n.id, Skills: append([]protocol.Declaration{}, skills...)})
	return n
}

func skill(id string) protocol.Declaration {
	return protocol.Declaration{SkillID: id, Version: "1.0.0"}
}

func declare(admin caller, skills ...protocol.Declaration) (rev int64) {
	admin.t.Helper()
	r := ask(admin, protocol.RouteApplySkills, protocol.ApplyRequest{Skills: skills})
	if len(dataOf[protocol.Applied](r).Succeeded) != len(skills) {
		admin.t.Fatalf("%s, want every skill declared", r)
	}
	return *r.Rev
}

// unchanged returns a check that the state is still what it is now.
func unchanged(admin caller) func() {
	hash := func() protocol.StateHash {
		return dataOf[protocol.StateHash](admin.send("GET /api/sc/admin/state-hash?consistency=strong", ""))
	}
	before := hash()
	return func() {
		admin.t.Helper()
		if after := hash(); after != before {
			admin.t.Errorf("the state went from %v to %v", before, after)
		}
	}
}

// socket is a connection on which a test writes HTTP by hand.
type socket struct {
	t testing.TB
	*net.TCPConn
	in *bufio.Reader
}

func (c caller) dial() *socket {
	c.t.Helper()
	conn, err := new(net.Dialer).DialContext(c.t.Context(), "tcp", strings.TrimPrefix(c.url, "http://"))
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return &socket{t: c.t, TCPConn: conn.(*net.TCPConn), in: bufio.NewReader(conn)}
}

// head is a request up to its body.
func (c caller) head(line string, length int) string {
	var head strings.Builder
	fmt.Fprintf(&head, "%s HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n", line, length)
	_ = c.header.Write(&head)
	return head.String() + "\r\n"
}

func (s *socket) say(text string) *socket {
	s.t.Helper()
	if _, err := io.WriteString(s, text); err != nil {
		s.t.Fatal(err)
	}
	return s
}

func (s *socket) reply() *reply {
	s.t.Helper()
	response, err := http.ReadResponse(s.in, nil) //nolint:bodyclose // readReply closes it
	if err != nil {
		s.t.Fatal(err)
	}
	r, err := readReply(s.t, "a request by hand", response)
	if err != nil {
		s.t.Fatal(err)
	}
	return r
}

func (s *socket) getsClosed(which string) {
	s.t.Helper()
	if _, err := io.Copy(io.Discard, s.in); os.IsTimeout(err) {
		s.t.Fatalf("%s is still open", which)
	}
}

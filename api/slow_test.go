package api_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/api"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

const (
	brief = time.Second
	never = time.Hour
	stats = "GET /api/sc/admin/stats"
)

func startLimited(t *testing.T, limits api.Limits) caller {
	_, admins := start(t, 1, func(cfg *replica.Config) { cfg.HTTPLimits = limits })
	return admins[0]
}

func TestSilentSlowAndIdleConnectionsAreClosed(t *testing.T) {
	t.Parallel()
	admin := startLimited(t, api.Limits{HeaderTimeout: brief, BodyTimeout: 2 * brief, IdleTimeout: brief})
	silent := admin.dial()
	slowHeaders := admin.dial().say("GET /health HTTP/1.1\r\nHost:")
	slowBody := admin.dial().say(admin.head(register, 100) + "{")
	refusedBody := admin.dial().say(admin.anonymous().head(apply, 1<<20))
	idle := admin.dial().say(admin.head(stats, 0))

	idle.reply().succeeds()
	slowBody.reply().fails(protocol.MalformedBody, "")
	for which, s := range map[string]*socket{
		"silent": silent, "slow headers": slowHeaders, "slow body": slowBody, "refused body": refusedBody, "idle": idle,
	} {
		s.getsClosed(which)
	}
}

func TestDeadlinesDoNotCutShortARequestThatWaits(t *testing.T) {
	t.Parallel()
	admin := startLimited(t, api.Limits{BodyTimeout: brief, ReplyTimeout: brief})
	admin.send(stats+"?minRev=1000000", "").fails(protocol.NotReady, "") // after two seconds
}

func TestOversizedHeadersAreRefused(t *testing.T) {
	t.Parallel()
	admin := startLimited(t, api.Limits{})
	if r := admin.with("X-Padding", strings.Repeat("x", 48<<10)).send(stats, ""); r.code != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("%s, want 431", r)
	}
}

func TestHeldConnectionsMakeRoomForNewClients(t *testing.T) {
	t.Parallel()
	const most = 8
	for kind, hold := range map[string]func(caller) *socket{
		"silent":       caller.dial,
		"slow headers": func(c caller) *socket { return c.dial().say("GET /health HTTP/1.1\r\n") },
		"slow body": func(c caller) *socket {
			s := c.dial().say(c.with("Expect", "100-continue").head(register, 100))
			s.reply() // the server is now reading the body
			return s
		},
		"idle": func(c caller) *socket {
			s := c.dial().say(c.head(stats, 0))
			s.reply().succeeds()
			return s
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			admin := startLimited(t, api.Limits{Connections: most, HeaderTimeout: never, BodyTimeout: never, IdleTimeout: never})
			var held []*socket
			for range 3 * most {
				held = append(held, hold(admin))
			}
			admin.send(stats, "").succeeds()
			for i, s := range held[:2*most+1] {
				s.getsClosed(fmt.Sprint("connection ", i))
			}
		})
	}
}

func TestABusyConnectionOutlivesNewerIdleOnes(t *testing.T) {
	t.Parallel()
	admin := startLimited(t, api.Limits{Connections: 4})
	busy := admin.dial()
	for range 20 {
		busy.say(admin.head(stats, 0)).reply().succeeds()
		admin.dial().say(admin.head(stats, 0)).reply().succeeds()
	}
}

func TestLargeBodiesShareABudgetThatSmallOnesIgnore(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	admin := startLimited(t, api.Limits{HeldBytes: size, BodyTimeout: never})
	large := padded(`{"skills":[]}`, size)
	for range 3 {
		admin.send(apply, large).succeeds()
		admin.send(stats, "").succeeds() // on the same connection, so the large one is over
	}

	// A probe can find the budget free and so get the hog refused; then another hog is needed.
	var hogs []*socket
	replicatest.Eventually(t, "the budget to be spent", func() bool {
		hogs = append(hogs, admin.dial().say(admin.head(apply, size)+large[:size-1]))
		return admin.send(apply, large).code == http.StatusTooManyRequests
	})
	admin.send(register, padded(`{"sysId":"a","port":1}`, protocol.MaxOpenBodyBytes)).succeeds()

	for _, hog := range hogs {
		_ = hog.Close()
	}
	replicatest.Eventually(t, "the budget to be freed", func() bool { return admin.send(apply, large).code == http.StatusOK })
}

func TestAReplyThatNobodyReadsIsDroppedAndFreesItsBudget(t *testing.T) {
	t.Parallel()
	admin := startLimited(t, api.Limits{HeldBytes: 700 << 10, ReplyTimeout: 2 * brief, IdleTimeout: never})
	big := skill("big")
	big.Instructions = new(strings.Repeat("x", 500<<10))
	declare(admin, big)
	const get = "GET /api/sc/app/skills/big"

	// More replies than the sockets' buffers take.
	deaf := admin.dial().say(strings.Repeat(admin.head(get, 0), 100))
	replicatest.Eventually(t, "the budget to be spent", func() bool {
		deaf.say(admin.head(get, 0))
		return admin.send(get, "").code == http.StatusTooManyRequests
	})
	replicatest.Eventually(t, "the connection to be dropped", func() bool {
		_, err := deaf.Write([]byte(admin.head(get, 0)))
		return err != nil && !os.IsTimeout(err)
	})
	admin.send(get, "").succeeds()
}

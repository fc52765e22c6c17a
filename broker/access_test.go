package broker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

func TestTopicsAreOpenOnlyToThoseInTheTable(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	owner, member, host, stranger := c.enrol(), c.enrol(), c.enrol(), c.enrol()
	c.do(owner.token, "PUT node/"+owner.id+"/roster", fmt.Sprintf(`{"agents": [{"agentId": "clerk", "nodeId": %q}]}`, host.id))
	group, topics := c.group(owner, member.id, "clerk"), protocol.NodeTopics(owner.id)
	tokens := map[string]string{
		"owner": owner.token, "member": member.token, "host": host.token, "stranger": stranger.token,
		"app": c.Credentials.AppToken, "admin": c.Credentials.AdminToken, "limited": c.mint(`, "skills": ["ocr.*"]`).Token,
	}
	const inGroup, unlimited = "owner member host app admin", "owner member host stranger app admin"
	table := []struct{ topic, publishers, subscribers string }{
		{topics.Inbox, unlimited, "owner"},
		{topics.Calls, "", "owner"},
		{topics.Results, "owner", ""},
		{group, inGroup, inGroup},
		{protocol.GroupTopicPrefix + "unreported", "app admin", "app admin"},
		{protocol.AllGroups, "", unlimited},
	}
	for _, topic := range []string{
		topics.Inbox + "/x", topics.Inbox + "x", "/" + topics.Inbox, group + "/x", protocol.GroupTopicPrefix, "ooder/node//inbox", "other",
		"ooder/#", "#", "ooder/node/+/inbox", "ooder/event/A2A/#", "$SYS/broker/uptime", "$share/g/" + topics.Inbox, strings.Repeat("é", 30_000),
	} {
		table = append(table, struct{ topic, publishers, subscribers string }{topic: topic})
	}
	for who, token := range tokens {
		c.inBothVersions(who, func(t *testing.T, c center, version byte) {
			for _, row := range table {
				if who == "owner" && version == v3 && row.subscribers == who {
					continue // it would take over from the test of the other version, and the tests of inboxes cover it
				}
				w := c.connect(0, version, token)
				want := map[byte]byte{v3: 0x80, v5: 0x87}[version]
				if slices.Contains(strings.Fields(row.subscribers), who) {
					want = 0
				}
				equal(t, "subscribing to "+row.topic, w.subscribe(row.topic, 0), want)
				_ = w.socket.Close()

				w = c.connect(0, version, token)
				switch w.post(row.topic, "hello"); {
				case strings.ContainsAny(row.topic, "+#"):
					w.disconnected(0x82)
				case slices.Contains(strings.Fields(row.publishers), who):
					w.accepted()
				default:
					w.refused(0x87, protocol.Forbidden)
				}
			}
		})
	}
}

func TestOnlyTheClustersOwnTokensConnectEvenInAuditMode(t *testing.T) {
	t.Parallel()
	c, other := start(t, 1, func(cfg *replica.Config) { cfg.Audit = true }), start(t, 1)
	c.enrol() // so that the other cluster's node has a namesake
	for name, token := range map[string]string{
		"no password": "", "a wrong password": "guess", "an activation code": c.Credentials.ActivationCode,
		"a foreign session": other.enrol().token, "a foreign minted token": other.mint("").Token,
		"a foreign app token": other.Credentials.AppToken, "a foreign admin token": other.Credentials.AdminToken,
	} {
		c.inBothVersions(name, func(t *testing.T, c center, version byte) {
			w := c.dial(0, version)
			equal(t, "the code", w.logIn(token).ReasonCode, map[byte]byte{v3: 5, v5: 0x86}[version])
			w.closed()
		})
	}
}

func TestClientIDsAreScopedToTheIdentity(t *testing.T) {
	t.Parallel()
	start(t, 1).inBothVersions("one id", func(_ *testing.T, c center, version byte) {
		sameID := func(pk *packets.Packet) { pk.Connect.ClientIdentifier, pk.Connect.Clean = "same", false }
		n := c.enrol()
		first := c.listen(0, version, n, sameID)
		impostor := c.connect(0, version, c.enrol().token, sameID)
		impostor.publish(n.inbox, "private")
		first.receive("private")
		impostor.ping()

		again := c.dial(0, version)
		equal(c.t, "session present", again.logIn(n.token, sameID).SessionPresent, false)
		first.disconnected(0x8E)
		again.ping()
	})
}

func TestTokensKeepTheirLimits(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.inBothVersions("rate", func(_ *testing.T, c center, version byte) {
		n, w := c.enrol(), c.connect(0, version, c.mint(`, "ratePerSecond": 0.001`).Token)
		w.publish(n.inbox, "first")
		w.post(n.inbox, "second")
		w.refused(0x97, protocol.RateLimited)
	})
	c.run("expiry", func(_ *testing.T, c center) {
		token := c.mint(fmt.Sprintf(`, "expiresAt": %d`, time.Now().Add(2*time.Second).UnixMilli())).Token
		w := c.dial(0, v5)
		if w.logIn(token).ReasonCode != 0x86 { // on a busy machine it may have expired already
			w.disconnected(0x87)
		}
	})
}

func revocationClosesConnectionsOnEveryReplica(_ *testing.T, c center, version byte) {
	revoked, deleted, app := c.enrol(), c.enrol(), c.mint("")
	var doomed, spared []*wire
	for i := range c.Replicas {
		for _, token := range []string{revoked.token, deleted.token, app.Token} {
			doomed = append(doomed, c.connect(i, version, token))
		}
		spared = append(spared, c.connect(i, version, c.Credentials.AppToken))
	}
	doomed = append(doomed, c.listen(1, version, revoked), c.listen(2, version, deleted))
	sessions := call[protocol.Page[protocol.Session]](c, "", "GET admin/sessions?nodeId="+revoked.id, "")
	c.do("", "DELETE admin/sessions/"+sessions.Items[0].SessionID, "")
	c.do("", "DELETE admin/nodes/"+deleted.id, "")
	c.do("", "DELETE admin/tokens/"+app.TokenID, "")
	for _, w := range doomed {
		w.disconnected(0x87)
	}
	for i, w := range spared {
		w.ping()
		equal(c.t, "connecting again", c.dial(i, v5).logIn(revoked.token).ReasonCode, 0x86)
	}
}

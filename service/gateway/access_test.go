package gateway_test

import (
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

func (c *center) limitedTo(glob string) client.Option {
	return client.Bearer(do(c, 0, protocol.RouteCreateToken, parse[protocol.TokenRequest](c.t, `{'name':'app1','role':'APP','skills':['`+glob+`']}`)).Token)
}

func TestOnlyAnUnlimitedCallerReachesAnAgent(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	w := c.node("studio", pay).work(0)
	do(c, 0, protocol.RouteReportRoster, protocol.RosterReport{NodeID: w.id, Agents: []protocol.AgentInfo{{AgentID: "clerk"}}}, client.Bearer(w.session))
	c.refusal(`{'agentId':'clerk'}`, protocol.Forbidden, c.limitedTo("*"))
	id := c.begin(`{'agentId':'clerk'}`)
	in := w.take()
	equal(t, "the call", []string{in.CallID, in.AgentID}, "["+id+" clerk]")
}

func TestTokensOfOneNameShareOnlyTheCallsThatBothMaySee(t *testing.T) {
	t.Parallel()
	c := start(t, 1)
	c.node("n", pay).work(0).echo(func() {})
	const keyed = `{'skillId':'pay','idempotencyKey':'k'}`
	id, narrowed := c.begin(keyed, c.limitedTo("pay")), c.limitedTo("text.*")
	equal(t, "the call of a repeat", c.begin(keyed, c.limitedTo("p*")), id)
	c.refusal(keyed, protocol.Forbidden, narrowed)
	_, err := try(c, 0, protocol.RouteGetCall, protocol.GetCallRequest{CallID: id}, narrowed)
	equal(t, "a read", protocol.ReasonOf(err), "NOT_FOUND")
}

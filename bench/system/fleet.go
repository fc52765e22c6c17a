package system

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/skillcenter/skillcenter/bench/load"
	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/internal/sleep"
	"github.com/skillcenter/skillcenter/protocol"
)

// beatInterval is what a node is told under the default TTL.
const beatInterval = 5 * time.Second

// Fill enrols the nodes, through every replica in turn, and calls enrolled for each. That may be nil.
func (c *Center) Fill(ctx context.Context, data Data, enrolled func(node int)) error {
	c.data, c.sessions = data, make([]http.Header, data.Nodes)
	return load.Each(ctx, fillers, data.Nodes, func(ctx context.Context, node int) error {
		err := c.enrol(ctx, node)
		if err == nil && enrolled != nil {
			enrolled(node)
		}
		return err
	})
}

func (c *Center) enrol(ctx context.Context, node int) error {
	to := c.Replicas[node%Size].Client()
	registration, err := client.Do(ctx, to, protocol.RouteRegister, protocol.RegisterRequest{
		SysID: "worker", Port: new(portOf(node)), NodeSettings: protocol.NodeSettings{Endpoint: new(endpointOf(node))},
	})
	if err != nil {
		return err
	}
	activation, err := client.Do(ctx, to, protocol.RouteActivate,
		protocol.ActivateRequest{AccountRef: registration.AccountRef, ActivationCode: c.Credentials.ActivationCode})
	if err != nil {
		return err
	}
	login, err := client.Do(ctx, to, protocol.RouteLogin, activation.AgentAccount)
	if err != nil {
		return err
	}
	c.sessions[node] = bearing(login.SessionToken)
	report := protocol.SkillsReport{NodeID: login.NodeID}
	for row := range c.data.Rows {
		report.Skills = append(report.Skills, protocol.Declaration{SkillID: c.data.skillOf(node, row), Version: version})
	}
	_, err = client.Do(ctx, to, protocol.RouteReportSkills, report, client.Bearer(login.SessionToken))
	return err
}

// Heartbeat is that of any node.
func (c *Center) Heartbeat(member int) load.Op {
	return func(context.Context) error { return c.lean[member].beat(c.sessions[rand.N(len(c.sessions))]) }
}

// Live is a node's life until ctx ends: it beats every 5 s on a connection of its own, and
// moves to the next replica when one fails. A beat counts as failed if all three refuse it.
func (c *Center) Live(ctx context.Context, node int, beats *load.Tally) {
	member := node % Size
	to := newLean(c.Replicas[member].Addrs().HTTP)
	defer func() { to.client.CloseIdleConnections() }()
	for wait := rand.N(beatInterval); sleep.For(ctx, wait); {
		began, err := time.Now(), error(nil)
		for range Size {
			if err = to.beat(c.sessions[node]); err == nil {
				break
			}
			to.client.CloseIdleConnections()
			member = (member + 1) % Size
			to = newLean(c.Replicas[member].Addrs().HTTP)
		}
		if ctx.Err() == nil {
			beats.Add(began, Failure(err))
		}
		wait = beatInterval - time.Since(began)
	}
}

// Failure names an error for a load.Tally.
func Failure(err error) string {
	if reason := protocol.ReasonOf(err); err == nil || reason != "" {
		return string(reason)
	}
	return "no reply"
}

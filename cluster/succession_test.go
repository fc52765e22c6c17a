package cluster

import (
	"slices"
	"testing"
	"time"
)

// sleepy replicas would take an hour to notice a silent leader.
func sleepy(t *testing.T, n int) *group {
	g := formed(t, n, func(cfg *Config) { cfg.ElectionTimeout = 2 * time.Second })
	put(t, g.leader(), "before")
	g.converged()
	for _, c := range g.except(g.leader()) {
		conf := c.raft.ReloadableConfig()
		conf.HeartbeatTimeout, conf.ElectionTimeout = time.Hour, time.Hour
		if err := c.raft.ReloadConfig(conf); err != nil {
			t.Fatal(err)
		}
	}
	return g
}

func TestDeadLeaderIsReplacedWithoutATimeout(t *testing.T) {
	t.Parallel()
	for _, n := range []int{3, 5} {
		g := sleepy(t, n)
		term := g.leader().raft.CurrentTerm()
		g.crash(g.leader())
		put(t, g.replicas[0], "after")
		if now := g.leader().raft.CurrentTerm(); now != term+1 {
			t.Errorf("%d replicas went from term %d to %d", n, term, now)
		}
	}
}

func TestBrokenConnectionsAloneCauseNoElection(t *testing.T) {
	t.Parallel()
	g := sleepy(t, 3)
	leader, cutOff := g.roles()
	term := leader.raft.CurrentTerm()
	unchanged := func() bool { return leader.raft.CurrentTerm() == term && cutOff.raft.CurrentTerm() == term }

	for _, c := range g.except(leader) {
		leader.port.HangUp(c.id)
	}
	throughout(t, 500*time.Millisecond, "a leader that takes connections stays", unchanged)

	g.cut(leader, cutOff)
	g.cut(cutOff, leader)
	leader.port.HangUp(cutOff.id)
	throughout(t, 500*time.Millisecond, "a leader that only a minority has lost stays", unchanged)
}

func TestNoSecondCandidateStandsOnceOneHas(t *testing.T) {
	t.Parallel()
	g := sleepy(t, 5)
	leader := g.leader()
	others := g.except(leader)
	first, term := others[0], leader.raft.CurrentTerm()
	// It stands, but its requests for votes reach nobody. The other three would be a majority.
	for _, c := range g.except(first) {
		g.cut(first, c)
	}
	g.cut(leader, first)
	first.transport.standNow(t.Context(), term)
	eventually(t, "the first candidate", func() bool { return first.raft.CurrentTerm() > term })
	g.crash(leader)
	throughout(t, time.Second, "the others wait for the first candidate", func() bool {
		return !slices.ContainsFunc(others[1:], func(c *Cluster) bool { return c.raft.CurrentTerm() != term })
	})
}

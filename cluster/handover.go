package cluster

import (
	"context"

	"github.com/hashicorp/raft"

	"github.com/skillcenter/skillcenter/internal/sleep"
)

// Handover makes the replica stop being Ready and, if it leads, passes the lead
// to another. Calls keep working meanwhile. Close must follow: Raft can be left
// wedged by a transfer that is interrupted.
func (c *Cluster) Handover(ctx context.Context) {
	c.freshness.leaving.Store(true)
	ctx, cancel := context.WithTimeout(ctx, 2*c.cfg.stallTimeout())
	defer cancel()
	for heir, ok := c.heir(c.view.Load()); ok; heir, ok = c.nextHeir(ctx) {
		err := c.await(ctx, func() raft.Future { return c.raft.LeadershipTransferToServer(heir.ID, heir.Address) })
		if err != nil && ctx.Err() == nil {
			c.warnings.warn("cannot hand over leadership", "to", replicaOf(string(heir.ID)), "error", err)
		}
	}
}

// nextHeir stays until the election is over, since the heir may need this replica's vote.
// There is a next one only if this replica has kept the lead, or won it back.
func (c *Cluster) nextHeir(ctx context.Context) (raft.Server, bool) {
	for sleep.For(ctx, retryPause) {
		v := c.view.Load()
		if v.leader != "" && v.leader != c.id {
			break
		}
		if heir, ok := c.heir(v); ok && c.transport.leads(v.term) {
			return heir, true
		}
	}
	return raft.Server{}, false
}

// heir is the voter, among those answering, with the most of the log. There is none unless this replica leads.
func (c *Cluster) heir(v *view) (best raft.Server, ok bool) {
	if v.leader != c.id || c.Err() != nil {
		return best, false
	}
	var most uint64
	for _, s := range c.transport.servers() {
		match, _ := c.transport.progress(s.ID, v.term)
		if s.Suffrage == raft.Voter && match > most && c.directory.alive(s.ID) && c.answering(s.ID, v.term) {
			best, most = s, match
		}
	}
	return best, most > 0
}

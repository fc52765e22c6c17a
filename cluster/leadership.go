package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/internal/sleep"
)

// Duty is work for the leader alone. It starts once a new leader has caught up.
// On stepping down its context ends, and no other leadership begins until it returns.
type Duty func(ctx context.Context, l *Leadership)

type duties struct {
	mu    sync.Mutex
	all   []Duty
	added signal
}

// AddDuty runs d during every leadership of this replica, the present one included.
func (c *Cluster) AddDuty(d Duty) {
	c.duties.mu.Lock()
	c.duties.all = append(c.duties.all, d)
	c.duties.mu.Unlock()
	c.duties.added.raise()
}

func (d *duties) after(n int) []Duty {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.all[n:])
}

// Leadership is one term of this replica as the leader, from the moment it has caught up.
type Leadership struct {
	c        *Cluster
	ctx      context.Context
	term     uint64
	began    time.Time
	appender *appender
	probes   *batcher[struct{}, struct{}]
	liveness *liveness
	// changing is held from deciding on a change of membership to committing it.
	changing sync.Mutex
}

// Term is the Raft term.
func (l *Leadership) Term() uint64 { return l.term }

// Reached lists this replica, and those that have answered it within d. Until it has led that long, it lists all.
func (l *Leadership) Reached(d time.Duration) (replicaIDs []string) {
	for _, s := range l.c.transport.servers() {
		if _, heard := l.c.transport.progress(s.ID, l.term); string(s.ID) == l.c.id || min(time.Since(heard), time.Since(l.began)) < d {
			replicaIDs = append(replicaIDs, replicaOf(string(s.ID)))
		}
	}
	return replicaIDs
}

// Propose is Cluster.Propose, except that the command is never sent to another
// leader, and goes ahead of clients' writes under overload.
func (l *Leadership) Propose(ctx context.Context, cmd fsm.Command) (fsm.Result, error) {
	if l.ctx.Err() != nil {
		return fsm.Result{}, errNoLeader()
	}
	ctx, cancel := context.WithTimeout(ctx, holdTime)
	defer cancel()
	o := l.c.outbox
	w := &write{body: fsm.Encode(cmd), seenRev: l.c.State().Rev(), urgent: true, pinned: true}
	if err := o.add(w); err != nil {
		return fsm.Result{}, err
	}
	b := o.lend([]*write{w})
	o.settle(b, l.appender.offer(b))
	return o.wait(ctx, l.ctx, w)
}

func (c *Cluster) leadWhenElected(ctx context.Context) {
	for ctx.Err() == nil {
		v := c.view.Load()
		if v.leader == c.id {
			c.lead(v)
		}
		<-v.ctx.Done()
	}
}

// lead catches up, serves and runs the duties until the view ends, then waits for them.
func (c *Cluster) lead(v *view) {
	l := &Leadership{c: c, ctx: v.ctx, term: v.term, began: time.Now()}
	for _, err := l.barrier(); err != nil; _, err = l.barrier() {
		if !sleep.For(v.ctx, retryPause) {
			return
		}
	}
	l.appender, l.liveness = newAppender(), newLiveness(l)
	l.probes = newBatcher(l.probe)

	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { l.appendAll() })
	wg.Go(func() { l.probes.run(v.ctx) })
	wg.Go(func() { l.liveness.keepTime(v.ctx) })
	c.leading.Store(l)
	defer c.leading.Store(nil)

	for started := 0; ; {
		for _, duty := range c.duties.after(started) {
			wg.Go(func() { duty(v.ctx, l) })
			started++
		}
		if !c.duties.added.wait(v.ctx) {
			return
		}
	}
}

// leadership is the present one, if this replica leads and has caught up.
func (c *Cluster) leadership() (*Leadership, error) {
	l := c.leading.Load()
	if l == nil || l.ctx.Err() != nil || c.Err() != nil {
		return nil, errNotLeading
	}
	return l, nil
}

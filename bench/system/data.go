// Package system starts what the benchmark measures, as child processes on loopback, and gives the same
// work to each: skillcenter, etcd, and a bare HTTP handler.
//
// Every operation checks its reply, so a refusal is never counted as an answer.
package system

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
)

// Size is how many members a cluster has.
const Size = 3

const (
	// fillers is how many requests are in flight while data is loaded.
	fillers = 64
	// providersEach is how many nodes provide a skill.
	providersEach = 3
	version       = "1.0.0"
	// writtenKeys is how many keys the writes go to.
	writtenKeys = 1000
	// ValueBytes is the size of an ordinary write.
	ValueBytes = 1024
)

// Cluster is what a failover is timed on. Members are numbered from 0.
type Cluster interface {
	// Leader waits until every member serves, and says which one leads.
	Leader(ctx context.Context) (int, error)
	// Put is one durable write of ValueBytes through a member.
	Put(ctx context.Context, member int) error
	// Strike kills a member or suspends it, and returns what undoes that.
	Strike(member int, kill bool) (undo func() error, err error)
}

// Data is a number of nodes that each provide Rows skills. Three neighbours provide the same ones.
type Data struct{ Nodes, Rows int }

// skillOf leaves a last node or two with skills of their own.
func (d Data) skillOf(node, row int) string {
	return "skill." + strconv.Itoa(node/providersEach*d.Rows+row)
}

// anySkill has three providers.
func (d Data) anySkill() string {
	return d.skillOf(rand.N(d.Nodes-d.Nodes%providersEach), rand.N(d.Rows))
}

// portOf keeps node ids of one length.
func portOf(node int) int { return 10_000 + node }

func nodeIDOf(node int) string { return "worker-" + strconv.Itoa(portOf(node)) }

func endpointOf(node int) string { return fmt.Sprintf("http://worker.example:%d", portOf(node)) }

// writes makes values that all differ, since skillcenter would skip the work for one that changes nothing.
type writes struct{ count atomic.Int64 }

// next is a key, and a JSON string of that many bytes.
func (w *writes) next(size int) (key string, value []byte) {
	n := w.count.Add(1)
	return "k" + strconv.FormatInt(n%writtenKeys, 10), fmt.Appendf(nil, `"%016d%s"`, n, strings.Repeat("x", size-18))
}

//go:build unix

package workload_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/skillcenter/skillcenter/jepsen/history"
	"github.com/skillcenter/skillcenter/protocol"
)

func TestRegisterChecker(t *testing.T) {
	var uneventful []op
	for i := range plenty {
		uneventful = append(uneventful, at(2*i, 2*i, op{Kind: "write", Key: "other", Value: fmt.Sprint(i)}), at(2*i+1, 2*i+1, op{Kind: "read", Key: "other", Value: fmt.Sprint(i)}))
	}
	write := func(t int, value string, o history.Outcome) op {
		return at(t, t+1, op{Kind: "write", Value: value, Outcome: o})
	}
	read := func(t int, value string) op { return at(t, t+1, op{Kind: "read", Value: value}) }
	x, illegal := write(0, "x", history.OK), "not linearizable"
	judge(t, "register", uneventful, map[string]story{
		"an open write lands late":   {ops: []op{x, write(2, "y", history.Unknown), read(10, "x"), read(20, "y")}},
		"an open cas never lands":    {ops: []op{x, at(2, 3, op{Kind: "cas", Expect: "w", Value: "y", Outcome: history.Unknown}), read(10, "x")}},
		"a stale read":               {ops: []op{x, write(2, "y", history.OK), read(10, "x")}, want: illegal},
		"a lost write":               {ops: []op{x, read(10, "")}, want: illegal},
		"a refused write is read":    {ops: []op{write(0, "x", history.Failed), read(10, "x")}, want: illegal},
		"a write is applied twice":   {ops: []op{write(0, "x", history.Unknown), read(2, "x"), write(4, "y", history.OK), read(10, "x")}, want: illegal},
		"two compare-and-sets win":   {ops: []op{x, at(2, 9, op{Kind: "cas", Expect: "x", Value: "y"}), at(2, 9, op{Kind: "cas", Expect: "x", Value: "z"})}, want: illegal},
		"a conflict without a cause": {ops: []op{x, at(2, 3, op{Kind: "cas", Expect: "x", Value: "y", Outcome: history.Failed, Reason: protocol.RevConflict})}, want: illegal},
	})
}

func TestSetChecker(t *testing.T) {
	var uneventful []op
	var held []history.Item
	for i := range plenty {
		uneventful, held = append(uneventful, at(0, 1, op{Kind: "add", Key: fmt.Sprint(i)})), append(held, history.Item{Key: fmt.Sprint(i)})
	}
	withX := append(slices.Clone(held), history.Item{Key: "x"})
	ending := func(outcome history.Outcome, a, b []history.Item) []op {
		return []op{at(0, 1, op{Kind: "add", Key: "x", Outcome: outcome}), at(9, 9, op{Kind: "read", Items: a}), at(9, 9, op{Kind: "read", Replica: "b", Items: b})}
	}
	judge(t, "set", uneventful, map[string]story{
		"an open one is there":     {ops: ending(history.Unknown, withX, withX)},
		"an open one is not":       {ops: ending(history.Unknown, held, held)},
		"one replica lost one":     {ops: ending(history.OK, withX, held), want: "b lost x"},
		"a refused one is there":   {ops: ending(history.Failed, withX, held), want: "a holds x, which a refused"},
		"one was never asked for ": {ops: ending(history.OK, withX, withX)[1:], want: "nobody added"},
	})
}

func TestLivenessChecker(t *testing.T) {
	// leaders gives probes from 0 on, under leaders that each last that many milliseconds.
	leaders := func(each, count int) (probes []op) {
		for ms := 0; ms < each*count; ms += 100 {
			probes = append(probes, at(ms, ms+1, op{Kind: "probe", Value: fmt.Sprint(ms / each)}))
		}
		return probes
	}
	uneventful := []op{at(100_000, 100_001, op{Kind: "activate", Key: "other"}), at(105_000, 105_001, op{Kind: "watch", Key: "other", Value: "OFFLINE"})}
	for i := range plenty {
		uneventful = append(uneventful, at(100_002+i, 100_002+i, op{Kind: "beat", Key: "other", Value: "ACTIVE"}), at(100_000+i, 100_000+i, op{Kind: "probe"}))
	}
	born := at(0, 10, op{Kind: "activate", Key: "n"})
	saw := func(kind string, t int, status string) op {
		return at(t, t+10, op{Kind: kind, Key: "n", Value: status})
	}
	unanswered := at(50, 60, op{Kind: "beat", Key: "n", Outcome: history.Unknown, Reason: protocol.OutcomeUnknown})
	const early, late = "had expired", "was live"
	judge(t, "liveness", uneventful, map[string]story{
		"on time":                        {ops: append(leaders(9000, 1), born, saw("watch", 4900, "ACTIVE"), saw("watch", 5100, "OFFLINE"))},
		"offline within the TTL":         {ops: []op{born, saw("beat", 2000, "ACTIVE"), saw("watch", 4500, "OFFLINE")}, want: early},
		"expired between two heartbeats": {ops: []op{born, saw("beat", 1000, "ACTIVE"), saw("beat", 2000, "ONLINE")}, want: early},
		"an earlier gap explains it":     {ops: []op{born, saw("beat", 4000, "ACTIVE"), saw("beat", 5000, "ONLINE")}},
		"but not an expiry after that":   {ops: []op{born, saw("beat", 4000, "ACTIVE"), saw("watch", 5000, "OFFLINE")}, want: early},
		"an outage is held against it":   {ops: []op{born, saw("beat", 6000, "ONLINE")}, faults: []history.Fault{{Leaderless: span(1000, 5000)}}, want: early},
		"late under one leader":          {ops: append(leaders(9000, 1), born, saw("watch", 5200, "ACTIVE")), want: late},
		"late with no leader":            {ops: []op{born, saw("watch", 20_000, "ACTIVE")}},
		"late under changing leaders":    {ops: append(leaders(2000, 8), born, saw("watch", 12_000, "ACTIVE")), want: late},
		"late under fleeting leaders":    {ops: append(leaders(1000, 20), born, saw("watch", 19_000, "ACTIVE"))},
		"late after an unanswered beat":  {ops: append(leaders(9000, 1), born, unanswered, saw("watch", 8000, "ACTIVE"))},
	})
}

func TestFeedChecker(t *testing.T) {
	uneventful := []op{at(0, 1, op{Kind: "page", Key: "m", Value: "first", Rev: 2, Items: []history.Item{{Key: "k", Value: "1", Rev: 2}}})}
	for range plenty {
		uneventful = append(uneventful, at(0, 1, op{Kind: "change"}), at(2, 3, op{Kind: "page", Key: "m", Rev: 2}))
	}
	page := func(rev int64, items ...history.Item) op {
		return at(4, 5, op{Kind: "page", Key: "m", Rev: rev, Items: items})
	}
	center := func(items ...history.Item) op { return at(9, 9, op{Kind: "center", Items: items}) }
	k := func(value string, rev int64) history.Item { return history.Item{Key: "k", Value: value, Rev: rev} }
	judge(t, "feed", uneventful, map[string]story{
		"a deletion arrives":    {ops: []op{page(3, k("", 3)), center()}},
		"it starts again":       {ops: []op{at(4, 5, op{Kind: "page", Key: "m", Value: "first", Rev: 1}), center()}},
		"a deletion is dropped": {ops: []op{page(3), center()}, want: "still has k"},
		"an update is dropped":  {ops: []op{page(3), center(k("2", 0))}, want: `has "1" for k`},
		"a record is dropped":   {ops: []op{center(k("1", 0), history.Item{Key: "new", Value: "1"})}, want: `has "" for new`},
		"changes go back":       {ops: []op{page(3, k("1", 1)), center(k("1", 0))}, want: "after a change at 2"},
		"pages go back":         {ops: []op{page(1), center(k("1", 0))}, want: "after one at 2"},
		"a needless expiry":     {ops: []op{at(4, 5, op{Kind: "page", Key: "m", Outcome: history.Failed, Reason: protocol.CursorExpired}), center(k("1", 0))}, want: "expired"},
	})
}

func TestResolveChecker(t *testing.T) {
	var uneventful []op
	for i := range plenty {
		uneventful = append(uneventful, at(i, i, op{Kind: "write", Rev: int64(1 + i)}), at(i, i, op{Kind: "resolve", Rev: 1}))
	}
	refusal := func(reason protocol.Reason) []op {
		return []op{at(5000, 5001, op{Kind: "resolve", Outcome: history.Failed, Reason: reason})}
	}
	restart := func(replica string) []history.Fault {
		return []history.Fault{{Span: span(1000, 2000), Restarted: []string{replica}}}
	}
	judge(t, "resolve", uneventful, map[string]story{
		"a little behind":           {ops: []op{at(1900, 1901, op{Kind: "resolve", Rev: 1})}},
		"far behind, and says so":   {ops: []op{at(5000, 5001, op{Kind: "resolve", Rev: 1, Stale: true})}},
		"far behind, and hides it":  {ops: []op{at(5000, 5001, op{Kind: "resolve", Rev: plenty - 1})}, want: "as if it were current"},
		"it needs a leader":         {ops: refusal(protocol.NoLeader), faults: restart("a"), want: "refused to resolve"},
		"silent while paused":       {ops: refusal(""), faults: []history.Fault{{Span: span(4000, 6000), Paused: "a"}}},
		"silent while down":         {ops: refusal(""), faults: restart("a")},
		"silent for no cause":       {ops: refusal(""), faults: []history.Fault{{Span: span(4000, 6000), Paused: "b"}}, want: "silence"},
		"not ready after a restart": {ops: refusal(protocol.NotReady), faults: restart("a")},
		"not ready without one":     {ops: refusal(protocol.NotReady), faults: restart("b"), want: "refused to resolve"},
	})
}

func TestConvergenceChecker(t *testing.T) {
	uneventful := []op{at(0, 1, op{Kind: "write"}), at(5, 6, op{Kind: "hash", Rev: 7, Value: "x"})}
	wrote := at(2, 3, op{Kind: "write", Replica: "b"})
	hash := func(rev int64, value string) op {
		return at(7, 8, op{Kind: "hash", Replica: "b", Rev: rev, Value: value})
	}
	judge(t, "convergence", uneventful, map[string]story{
		"all is well":         {ops: []op{wrote, hash(7, "x")}},
		"the states differ":   {ops: []op{wrote, hash(7, "y")}, want: "at rev 7"},
		"one stays behind":    {ops: []op{wrote, hash(6, "y")}, want: "b did not reach"},
		"one takes no write":  {ops: []op{at(2, 3, op{Kind: "write", Replica: "b", Outcome: history.Unknown}), hash(7, "x")}, want: "b took no write"},
		"one exited unbidden": {ops: []op{wrote, hash(7, "x"), at(9, 9, op{Kind: "crash", Value: "b crashed", Outcome: history.Failed})}, want: "b crashed"},
	})
}

func TestInboxChecker(t *testing.T) {
	send := func(t int, value, after string, o history.Outcome) op {
		return at(t, t+5, op{Kind: "send", Key: "n", Value: value, Expect: after, Outcome: o})
	}
	got := func(t int, value string) op { return at(t, t, op{Kind: "receive", Key: "n", Value: value}) }
	uneventful := []op{at(999, 999, op{Kind: "drain", Key: "n"})}
	for i := range plenty {
		uneventful = append(uneventful, send(0, fmt.Sprint(i), "", history.OK), got(i, fmt.Sprint(i)))
	}
	x, y := send(100, "x", "", history.OK), send(110, "y", "", history.OK)
	judge(t, "inbox", uneventful, map[string]story{
		"one is delivered again":    {ops: []op{x, y, got(200, "x"), got(201, "y"), got(202, "x")}},
		"an open one lands late":    {ops: []op{send(100, "x", "", history.Unknown), y, got(200, "y"), got(201, "x")}},
		"an open one never does":    {ops: []op{send(100, "x", "", history.Unknown)}},
		"two publishers race":       {ops: []op{x, send(101, "y", "", history.OK), got(200, "y"), got(201, "x")}},
		"one is lost":               {ops: []op{x, y, got(200, "y")}, want: "never got x"},
		"one overtakes":             {ops: []op{x, y, got(200, "y"), got(201, "x")}, want: "got x after y"},
		"one overtakes in a burst":  {ops: []op{x, send(101, "y", "x", history.Unknown), send(102, "z", "y", history.OK), got(200, "z"), got(201, "x")}, want: "got x after z"},
		"a refused one arrives":     {ops: []op{send(100, "x", "", history.Failed), got(200, "x")}, want: "refused"},
		"one reaches another inbox": {ops: []op{x, at(200, 200, op{Kind: "receive", Key: "m", Value: "x"})}, want: "nobody sent to it"},
	})
}

func TestCallsChecker(t *testing.T) {
	const once, again = "calls.once", "calls.again"
	run := func(key, skill, value string) op {
		return at(1, 1, op{Kind: "run", Key: key, Expect: skill, Value: value})
	}
	keyed := func(t int, key, value string) op { return at(t, t+1, op{Kind: "keyed call", Key: key, Value: value}) }
	fails := func(t int, kind string, reason protocol.Reason) op {
		return at(t, t+1, op{Kind: kind, Key: "x", Outcome: history.Failed, Reason: reason})
	}
	uneventful := []op{run("k", again, "k1"), run("k", again, "k2"), keyed(2, "k", "k2"), keyed(4, "k", "k2")}
	for i := range plenty {
		uneventful = append(uneventful, run(fmt.Sprint(i), once, fmt.Sprint("r", i)), at(0, 2, op{Kind: "call", Key: fmt.Sprint(i), Value: fmt.Sprint("r", i)}))
	}
	ran := run("x", once, "x1")
	judge(t, "calls", uneventful, map[string]story{
		"one is lost, for good":      {ops: []op{ran, fails(2, "keyed call", protocol.ProviderLost), fails(4, "keyed call", protocol.ProviderLost)}},
		"a key is refused, then run": {ops: []op{fails(0, "keyed call", protocol.NoProvider), ran, keyed(4, "x", "x1")}},
		"one runs twice":             {ops: []op{ran, run("x", once, "x2")}, want: "ran again"},
		"a key has two results":      {ops: []op{keyed(6, "k", "k1")}, want: "two outcomes"},
		"a lost one succeeds":        {ops: []op{ran, fails(2, "keyed call", protocol.ProviderLost), keyed(4, "x", "x1")}, want: "two outcomes"},
		"a key is forgotten":         {ops: []op{ran, keyed(2, "x", "x1"), fails(4, "keyed call", protocol.NoProvider)}, want: "for no cause"},
		"it gets another's result":   {ops: []op{ran, keyed(2, "x", "k2")}, want: "none of its runs"},
		"a refused one runs":         {ops: []op{ran, fails(2, "call", protocol.NoLeader)}, want: "refused it"},
	})
}

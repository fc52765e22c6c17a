package gateway

import (
	"bytes"
	"cmp"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
	"github.com/skillcenter/skillcenter/protocol/selection"
)

// callable is a view in which only subscribed nodes are candidates, and only with the rows that pass.
type callable struct {
	selection.Source
	state  *fsm.State
	passes func(fsm.Row) bool
}

func (c callable) mark(n selection.Node) selection.Node {
	n.Unsubscribed = c.state.Holder(n.NodeID, protocol.CallsTopic) == nil
	return n
}

func (c callable) Providers(skillID string) iter.Seq2[selection.Node, string] {
	return func(yield func(selection.Node, string) bool) {
		for n, version := range c.Source.Providers(skillID) {
			if c.passes(fsm.Row{SkillID: skillID, Version: version}) && !yield(c.mark(n), version) {
				return
			}
		}
	}
}

func (c callable) Node(nodeID string) (selection.Node, bool) {
	n, known := c.Source.Node(nodeID)
	return c.mark(n), known
}

func resolve(state *fsm.State, view View, req protocol.ResolveRequest, passes func(fsm.Row) bool) (protocol.Resolution, error) {
	return selection.Resolve(callable{view(state), state, passes}, &req, rand.Float64)
}

func anyRow(fsm.Row) bool { return true }

func sameLine(a, b fsm.Row) bool {
	return a.SkillID == b.SkillID && protocol.Line(a.Version) == protocol.Line(b.Version)
}

// Offered is the lowest callable version of the line that an unversioned call would use, or empty.
// What is valid for it is valid for every provider of that line.
func Offered(state *fsm.State, view View, skillID string) (version string) {
	lower := func(r fsm.Row) bool {
		return version == "" || protocol.Line(r.Version) == protocol.Line(version) &&
			protocol.Prerelease(r.Version) == protocol.Prerelease(version) && protocol.CompareVersions(r.Version, version) < 0
	}
	for {
		found, err := resolve(state, view, protocol.ResolveRequest{SkillID: skillID}, lower)
		if err != nil {
			return version
		}
		version = found.Version
	}
}

// Notice is a deprecated version that a call uses, or with Argument an argument of one.
type Notice struct {
	Version  *fsm.Version
	Argument *contract.DeprecatedArgument
}

// choice is an attempt, and what went into it.
type choice struct {
	fsm.Attempt
	timeoutMs int64
	notices   []Notice
}

// chooser finds an attempt for a call in one state.
type chooser struct {
	*Gateway
	state     *fsm.State
	view      View
	target    protocol.ResolveRequest
	arguments protocol.JSON
}

// choose keeps to the line of its first candidate, and there passes over versions that refuse the
// arguments: during a rollout, only some providers know the newest argument.
func (c chooser) choose(within func(fsm.Row) bool) (choice, error) {
	var refused []fsm.Row
	var refusal error
	passes := func(r fsm.Row) bool {
		return within(r) && (refused == nil || sameLine(r, refused[0]) && !slices.Contains(refused, r))
	}
	for {
		found, via, err := c.candidate(passes)
		if err != nil {
			return choice{}, cmp.Or(refusal, err)
		}
		chosen, err := c.prepare(found, via)
		if protocol.ReasonOf(err) != protocol.InvalidArguments || found.SkillID == "" {
			return chosen, err
		}
		refused, refusal = append(refused, chosen.Row), cmp.Or(refusal, err)
	}
}

// candidate turns to adapters only if no provider is in the range.
func (c chooser) candidate(passes func(fsm.Row) bool) (protocol.Resolution, *adaptation, error) {
	found, err := resolve(c.state, c.view, c.target, passes)
	if protocol.ReasonOf(err) != protocol.NoProvider || c.target.Version == "" || c.target.Digest != "" {
		return found, nil, err
	}
	adaptations, anyVersion := map[fsm.Row]*adaptation{}, c.target
	anyVersion.Version = ""
	found, none := resolve(c.state, c.view, anyVersion, func(r fsm.Row) bool {
		if _, known := adaptations[r]; !known {
			adaptations[r] = adaptationOf(c.state, r, c.target.Version)
		}
		return passes(r) && adaptations[r] != nil
	})
	if none != nil {
		return found, nil, err
	}
	return found, adaptations[fsm.Row{SkillID: found.SkillID, Version: found.Version}], nil
}

func (c chooser) prepare(found protocol.Resolution, via *adaptation) (out choice, err error) {
	out.NodeID, out.ClientID = found.NodeID, c.state.Holder(found.NodeID, protocol.CallsTopic).ClientID
	out.Row = fsm.Row{SkillID: found.SkillID, Version: found.Version}
	version, arguments := c.state.Version(found.SkillID, found.Version), c.arguments
	if via != nil {
		if arguments, err = c.check(&out, via.from, arguments); err != nil {
			return out, err
		}
		if arguments, err = via.adapt(arguments); err != nil {
			return out, err
		}
		out.RenameResult = via.RenameResult
	}
	if arguments, err = c.check(&out, version, arguments); !bytes.Equal(arguments, c.arguments) {
		out.Arguments = arguments
	}
	if version != nil {
		out.Idempotent = version.About.Idempotent != nil && *version.About.Idempotent
		out.timeoutMs = *cmp.Or(version.About.TimeoutMs, new(int64))
	}
	return out, err
}

// check holds arguments to one version, which may be nil, and fills in its defaults.
func (c chooser) check(out *choice, v *fsm.Version, arguments protocol.JSON) (protocol.JSON, error) {
	compiled, err := c.contracts.of(v)
	if err != nil {
		return nil, err
	}
	arguments, deprecated, err := compiled.Prepare(arguments)
	if v != nil && v.About.Deprecation != nil {
		out.notices = append(out.notices, Notice{Version: v})
	}
	for _, argument := range deprecated {
		out.notices = append(out.notices, Notice{v, &argument})
	}
	return arguments, err
}

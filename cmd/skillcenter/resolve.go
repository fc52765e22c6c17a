package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/protocol"
)

func skillAndRange(arg string) (id, version string, err error) {
	id, version, ranged := strings.Cut(arg, "@")
	if id == "" || ranged && version == "" {
		err = usagef("%s is not SKILL or SKILL@RANGE", protocol.Quote(arg))
	}
	return id, version, err
}

func resolveCommand() *cobra.Command {
	req := protocol.ResolveRequest{Labels: labels{}}
	cmd := &cobra.Command{
		Use:     "resolve SKILL[@RANGE]",
		Short:   "Ask which node should get a call",
		Example: "  skillcenter resolve ocr.scan\n  skillcenter resolve 'ocr.scan@^1.2' --label zone=eu --explain\n  skillcenter resolve --capability read --scene intake",
		Args:    cobra.ExactArgs(1),
	}
	f := cmd.Flags()
	capability := f.Bool("capability", false, "the argument names a capability, not a skill")
	agent := f.Bool("agent", false, "the argument names an agent of the roster, not a skill")
	f.StringVar(&req.SceneID, "scene", "", "follow the capability bindings of this `scene`")
	f.Var(labels(req.Labels), "label", "only nodes with this label; may be repeated")
	f.StringSliceVar(&req.Exclude, "exclude", nil, "comma-separated `nodes` to leave out")
	f.StringVar(&req.Digest, "digest", "", "only versions with this contract digest")
	f.StringVar(&req.AffinityKey, "affinity-key", "", "give the same node for the same `key`")
	f.BoolVar(&req.Explain, "explain", false, "say why other providers were left out")
	return looking(cmd, false, func(ctx context.Context, l look) error {
		id, version, err := skillAndRange(l.args[0])
		if err != nil {
			return err
		}
		switch req.Version = version; {
		case *capability && *agent:
			return usagef("give only one of --capability and --agent")
		case *capability:
			req.CapabilityID = id
		case *agent:
			req.AgentID = id
		default:
			req.SkillID = id
		}
		r, err := l.Resolve(ctx, req, l.opts...)
		if err != nil {
			return err
		}
		if l.asJSON {
			return printJSON(l.stdout, r)
		}
		t := newTable(l.stdout)
		t.row("Node", r.NodeID)
		t.field("Endpoint", r.Endpoint)
		t.field("Agent", r.AgentID)
		if r.SkillID != "" {
			t.row("Skill", r.SkillID+"@"+r.Version)
		}
		t.field("Digest", r.Digest)
		t.row("Status", string(r.Status))
		t.row("Load", loadText(r.Load))
		for _, a := range r.Alternatives {
			t.row("Alternative", strings.Join(strings.Fields(a.NodeID+" "+a.SkillID+" "+a.Version+" "+a.Endpoint), " "))
		}
		for _, e := range r.Excluded {
			t.row("Excluded", e.NodeID+" "+string(e.Why))
		}
		return t.Flush()
	})
}

package service

import (
	"context"
	"slices"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// ReportKBs replaces the knowledge bases that the node holds.
func (c *Call) ReportKBs(ctx context.Context, req *protocol.KBReport) (protocol.Count, error) {
	if err := distinct("kbs", "kbId", req.KBs, func(kb protocol.ReportedKB) string { return kb.KBID }); err != nil {
		return protocol.Count{}, err
	}
	for i, kb := range req.KBs {
		if kb.Address.IndexPath == "" && kb.Address.VFSPath == "" {
			c.warn("kbs[%d].address has no indexPath or vfsPath, so %s cannot be read while this node is offline", i, kb.KBID)
		}
	}
	claims := each(req.KBs, func(kb protocol.ReportedKB) fsm.Claim {
		return fsm.Claim{ID: kb.KBID, Address: fsm.Address(kb.Address), KB: &fsm.KB{
			Name: kb.Name, Description: kb.Description, Tags: kb.Tags, DocumentCount: kb.DocumentCount, EmbeddingModel: kb.EmbeddingModel,
			Bindings: each(kb.Bindings, func(b protocol.KBBinding) fsm.KBBinding { return fsm.KBBinding(b) }),
		}}
	})
	return c.report(ctx, req.NodeID, len(claims), &fsm.ReportClaims{NodeID: req.NodeID, KBs: claims})
}

// ListKBs lists the knowledge bases that pass the filters.
func (c *Call) ListKBs(_ context.Context, req *protocol.ListKBsRequest) (protocol.Page[protocol.KB], error) {
	return c.FindKBs(nil, req)
}

// FindKBs is ListKBs, narrowed by words in the id, name or description.
func (c *Call) FindKBs(words Words, req *protocol.ListKBsRequest) (protocol.Page[protocol.KB], error) {
	kbs := where(c.state.AllLatest(fsm.KindKB), func(kb *fsm.Claim) bool {
		bound := func(to protocol.BindingType, id string) bool {
			return id == "" || slices.ContainsFunc(kb.KB.Bindings, func(b fsm.KBBinding) bool {
				return b.Type == to && b.TargetID == id && c.seesBinding(b)
			})
		}
		return bound(protocol.BindSkill, req.SkillID) && bound(protocol.BindScene, req.SceneID) && bound(protocol.BindAgent, req.AgentID) &&
			words.In(kb.ID, kb.KB.Name, kb.KB.Description) && (req.Temperature == "" || req.Temperature == c.temperatureOfKB(kb.ID))
	})
	return page("kb", req.Paging, kbs, claimID, c.kbView)
}

// GetKB reads a knowledge base with its addresses.
func (c *Call) GetKB(_ context.Context, req *protocol.GetKBRequest) (protocol.KB, error) {
	latest := c.state.Latest(fsm.KindKB, req.KBID)
	if latest == nil {
		return protocol.KB{}, protocol.Errorf(protocol.NotFound, "no node reports a knowledge base %s", req.KBID)
	}
	return c.kbView(latest), nil
}

func claimID(c *fsm.Claim) string { return c.ID }

func (c *Call) seesBinding(b fsm.KBBinding) bool {
	return b.Type != protocol.BindSkill || c.who.sees(b.TargetID)
}

// kbRecord is a knowledge base as one claim describes it, with every address as it is stored.
func (c *Call) kbRecord(claim *fsm.Claim) protocol.KB {
	kb := claim.KB
	out := protocol.KB{Rev: c.state.RevOf(fsm.KindKB, claim.ID), KBInfo: protocol.KBInfo{
		KBID: claim.ID, Name: kb.Name, Description: kb.Description, Tags: kb.Tags, DocumentCount: kb.DocumentCount, EmbeddingModel: kb.EmbeddingModel,
	}}
	for b := range where(slices.Values(kb.Bindings), c.seesBinding) {
		out.Bindings = append(out.Bindings, protocol.KBBinding(b))
	}
	for holder := range c.state.ClaimsOn(fsm.KindKB, claim.ID) {
		out.Addresses = append(out.Addresses, protocol.KBAddress{NodeID: holder.NodeID, Address: protocol.Address(holder.Address)})
	}
	return out
}

func (c *Call) kbView(claim *fsm.Claim) protocol.KB {
	out := c.kbRecord(claim)
	var hot, cold []protocol.KBAddress
	for _, a := range out.Addresses {
		if a.Temperature = c.temperatureOf(a.NodeID); a.Temperature == protocol.Hot {
			hot = append(hot, a)
		} else {
			a.Endpoint = ""
			cold = append(cold, a)
		}
	}
	out.Addresses = slices.Concat(hot, cold)
	return out
}

func (c *Call) temperatureOf(nodeID string) protocol.Temperature {
	if c.state.Node(nodeID).Status.Live() {
		return protocol.Hot
	}
	return protocol.Cold
}

func (c *Call) temperatureOfKB(kbID string) protocol.Temperature {
	for claim := range c.state.ClaimsOn(fsm.KindKB, kbID) {
		if c.temperatureOf(claim.NodeID) == protocol.Hot {
			return protocol.Hot
		}
	}
	return protocol.Cold
}

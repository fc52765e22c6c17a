package console

import (
	"slices"

	"github.com/skillcenter/skillcenter/protocol"
)

func listNodes(v *visit) (Reply, error) {
	req, err := listRequest[protocol.ListNodesRequest](v)
	if err != nil {
		return Reply{}, err
	}
	page, err := v.call.FindNodes(v.words(), req)
	if err != nil {
		return Reply{}, err
	}
	return show(v, "nodes", "Nodes", page)
}

type nodeData struct {
	protocol.Node
	InboxDepth int
	Rows       protocol.Page[protocol.SkillRef]
}

func (v *visit) nodeRequest() (*protocol.NodeRequest, error) {
	req := &protocol.NodeRequest{NodeID: v.Param("nodeId")}
	return req, protocol.Check(req)
}

func showNode(v *visit) (Reply, error) {
	req, err := v.nodeRequest()
	if err != nil {
		return Reply{}, err
	}
	node, err := v.call.GetNode(v.Context(), req)
	if err != nil {
		return Reply{}, err
	}
	words := v.words()
	rows := slices.DeleteFunc(node.Skills, func(r protocol.SkillRef) bool { return !words.In(r.SkillID, r.Version) })
	return show(v, "node", phrase(node.NodeID), nodeData{node, v.call.InboxDepth(node.NodeID), pageOf(v, rows)})
}

func drainNode(v *visit) (Reply, error) {
	req, err := v.nodeRequest()
	if err != nil {
		return Reply{}, err
	}
	draining := v.text("draining") != "false"
	if _, err := v.call.EditNode(v.Context(), &protocol.UpdateNodeRequest{NodeID: req.NodeID, Draining: &draining}); err != nil {
		return Reply{}, err
	}
	return v.redirect(root + "/nodes/" + req.NodeID + "?done=" + map[bool]string{true: "drained", false: "resumed"}[draining]), nil
}

func evictNode(v *visit) (Reply, error) {
	req, err := v.nodeRequest()
	if err != nil {
		return Reply{}, err
	}
	if _, err := v.call.EvictNode(v.Context(), req); err != nil {
		return Reply{}, err
	}
	return v.redirect(root + "/nodes?done=evicted"), nil
}

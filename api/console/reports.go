package console

import "github.com/skillcenter/skillcenter/protocol"

type knowledgeData struct {
	protocol.Page[protocol.KB]
	protocol.KnowledgeCounts
}

func listKnowledge(v *visit) (Reply, error) {
	req, err := listRequest[protocol.ListKBsRequest](v)
	if err != nil {
		return Reply{}, err
	}
	page, err := v.call.FindKBs(v.words(), req)
	if err != nil {
		return Reply{}, err
	}
	stats, err := v.call.Stats(v.Context(), nil)
	if err != nil {
		return Reply{}, err
	}
	return show(v, "knowledge", "Knowledge", knowledgeData{page, stats.Knowledge})
}

func listScenes(v *visit) (Reply, error) { return showList(v, "scenes", "Scenes", v.call.FindScenes) }
func listRoster(v *visit) (Reply, error) { return showList(v, "roster", "Roster", v.call.FindAgents) }

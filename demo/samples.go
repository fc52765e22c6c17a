package demo

import (
	"fmt"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

// sampleNode has an endpoint in the reserved .example domain: the center never calls it.
func sampleNode(sysID string, port int, zone string, skill protocol.Declaration) client.NodeConfig {
	cfg := client.NodeConfig{Skills: []protocol.Declaration{skill}}
	cfg.SysID, cfg.Port = sysID, &port
	cfg.Endpoint = new(fmt.Sprintf("http://%s.example:%d", sysID, port))
	cfg.Labels = map[string]string{"zone": zone}
	return cfg
}

func scanSkill() protocol.Declaration {
	return protocol.Declaration{
		SkillID: "ocr.scan", Version: "1.2.0", Name: new("Scan"), Description: new("Reads the text in an image"), Tags: []string{"vision"},
		InputSchema: protocol.JSON(`{"type":"object","properties":{"imageUrl":{"type":"string"}},"required":["imageUrl"]}`),
	}
}

func textSkill(id, name, description string) protocol.Declaration {
	return protocol.Declaration{
		SkillID: id, Version: "1.0.0", Name: &name, Description: &description, Tags: []string{"language"},
		InputSchema: protocol.JSON(`{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`),
	}
}

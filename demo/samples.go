package demo

import (
	"fmt"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/examples"
)

// sampleNode provides the skills of an example file. Its endpoint is in the reserved .example domain: the center never calls it.
func sampleNode(sysID string, port int, zone, example string) client.NodeConfig {
	cfg := client.NodeConfig{Skills: examples.Skills(example)}
	cfg.SysID, cfg.Port = sysID, &port
	cfg.Endpoint = new(fmt.Sprintf("http://%s.example:%d", sysID, port))
	cfg.Labels = map[string]string{"zone": zone}
	period := time.Duration(60+port%7*10) * time.Second
	cfg.Load = func() (float64, int) { return 0.1 + 0.5*tide(period), 0 }
	return cfg
}

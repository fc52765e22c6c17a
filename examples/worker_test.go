package examples_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func TestThePythonWorkerServesThroughTheLossOfEachReplica(t *testing.T) {
	t.Parallel()
	pythons := slices.DeleteFunc([]string{"python3", "/usr/bin/python3"}, func(python string) bool {
		return exec.CommandContext(t.Context(), python, "-c", "import paho.mqtt").Run() != nil
	})
	if len(pythons) == 0 {
		t.Skip("it needs python3 with paho-mqtt")
	}
	cluster := replicatest.Start(t, 3)
	worker := exec.CommandContext(t.Context(), pythons[0], "worker.py")
	worker.Env = append(os.Environ(), "SC_ADDR="+strings.Join(cluster.URLs(), ","), "SC_ACTIVATION_CODE="+cluster.Credentials.ActivationCode)
	worker.Stderr = t.Output()
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = worker.Wait() })
	c, err := client.New(client.Config{Addrs: cluster.URLs(), AppToken: cluster.Credentials.AppToken})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	req := protocol.CallRequest{Arguments: protocol.JSON(`{"text":"hello"}`)}
	req.SkillID = "text.shout"
	shouts := func() bool {
		record, err := c.Call(t.Context(), req)
		return err == nil && string(record.Result) == `{"text":"HELLO"}`
	}
	replicatest.Eventually(t, "a first answer", shouts)
	for i := range cluster.Replicas {
		cluster.Stop(i)
		replicatest.Eventually(t, "an answer without a replica", shouts)
		cluster.Restart(i)
	}
}

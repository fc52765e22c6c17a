package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

// A node provides a skill, and a consumer finds it and sends it a message.
func Example() {
	url, credentials, stopReplica := startReplica()
	defer stopReplica()
	c, err := client.New(client.Config{Addrs: []string{url}, AppToken: credentials.AppToken})
	check(err)
	defer c.Close()

	life, logOut := context.WithCancel(context.Background())
	defer logOut()
	cfg := client.NodeConfig{
		ActivationCode: credentials.ActivationCode,
		Skills:         []protocol.Declaration{{SkillID: "ocr.scan", Version: "1.2.0"}},
	}
	cfg.SysID, cfg.Port, cfg.Endpoint = "ocr", new(9001), new("http://ocr:9001")
	node, err := client.StartNode(life, c, cfg)
	check(err)

	ctx := context.Background()
	found, err := c.Resolve(ctx, protocol.ResolveRequest{SkillID: "ocr.scan", Version: "^1"})
	check(err)
	fmt.Println(found.NodeID, found.Endpoint, found.Version)
	for skill, err := range c.Skills(ctx, protocol.ListSkillsRequest{}) {
		check(err)
		fmt.Println(skill.SkillID, skill.Versions, skill.LiveProviders)
	}

	mirror, err := client.StartMirror(life, c, client.MirrorConfig{})
	check(err)
	found, err = mirror.Resolve(protocol.ResolveRequest{SkillID: "ocr.scan", AffinityKey: "user-7"})
	check(err)
	fmt.Println(found.NodeID, "from the mirror")

	check(c.Send(ctx, node.ID(), protocol.Message{Payload: []byte("hello")}))
	receiving, stop := context.WithCancel(ctx)
	defer stop()
	inbox, err := node.Receive(receiving, func(_ context.Context, m protocol.Message) error {
		fmt.Printf("%s\n", m.Payload)
		stop()
		return nil
	})
	check(err)
	check(inbox.Wait())

	logOut()
	check(node.Wait())
	check(mirror.Wait())
	_, err = c.Resolve(ctx, protocol.ResolveRequest{SkillID: "ocr.scan"})
	fmt.Println(protocol.ReasonOf(err))
	// Output:
	// ocr-9001 http://ocr:9001 1.2.0
	// ocr.scan [1.2.0] 1
	// ocr-9001 from the mirror
	// hello
	// NO_PROVIDER
}

// A worker runs a function as a skill, and a consumer calls it.
func ExampleNode_Serve() {
	url, credentials, stopReplica := startReplica()
	defer stopReplica()
	c, err := client.New(client.Config{Addrs: []string{url}, AppToken: credentials.AppToken})
	check(err)
	defer c.Close()
	life, logOut := context.WithCancel(context.Background())
	defer logOut()
	cfg := client.NodeConfig{ActivationCode: credentials.ActivationCode, Skills: []protocol.Declaration{{SkillID: "math.add"}}}
	cfg.SysID, cfg.Port = "math", new(0)
	node, err := client.StartNode(life, c, cfg)
	check(err)

	type terms struct {
		A int `json:"a"`
		B int `json:"b"`
	}
	add := client.Typed(func(_ context.Context, t terms) (int, error) { return t.A + t.B, nil })
	worker, err := node.Serve(life, client.WorkerConfig{Handle: client.Funcs{"math.add": add}.Handle})
	check(err)

	req := protocol.CallRequest{Arguments: protocol.JSON(`{"a": 2, "b": 3}`)}
	req.SkillID = "math.add"
	record, err := c.Call(context.Background(), req)
	check(err)
	fmt.Println(record.State, record.Result)

	logOut()
	check(worker.Wait())
	check(node.Wait())
	// Output: SUCCEEDED 5
}

// startReplica stands for a cluster that is already running.
func startReplica() (url string, _ protocol.Credentials, stop func()) {
	dir, err := os.MkdirTemp("", "skillcenter-example-")
	check(err)
	cfg := replica.Config{HTTPAddr: "127.0.0.1:0", MQTTAddr: "127.0.0.1:0"}
	cfg.DataDir, cfg.RaftAddr, cfg.GossipAddr = dir, "127.0.0.1:0", "127.0.0.1:0"
	cfg.BootstrapExpect, cfg.NodeTTL = 1, time.Minute
	r, err := replica.Start(context.Background(), cfg)
	check(err)
	return r.URL(), r.Credentials(), func() {
		check(r.Stop(context.Background()))
		check(os.RemoveAll(dir))
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

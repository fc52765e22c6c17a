package system

import (
	"context"
	"io"
	"net/http"
	"path/filepath"

	"github.com/julienschmidt/httprouter"

	"github.com/skillcenter/skillcenter/bench/load"
	"github.com/skillcenter/skillcenter/jepsen/testbed"
	"github.com/skillcenter/skillcenter/protocol"
)

// Bare is an httprouter handler that decodes a resolve and encodes a fixed answer: what HTTP and JSON cost alone.
type Bare struct {
	process child
	ports   testbed.Loopback
	resolve load.Op
}

// StartBare returns when it answers. Close it even after an error.
func StartBare(ctx context.Context, dir string, data Data, appToken string) (*Bare, error) {
	b := new(Bare)
	addrs, err := b.ports.Place(ctx, 0)
	if err != nil {
		return b, err
	}
	to, header := newLean(addrs.HTTP), bearing(appToken)
	b.resolve = func(context.Context) error { return to.resolve("", header, data.anySkill()) }
	b.process = child{role: "bare", logPath: filepath.Join(dir, "bare.log"), args: []string{addrs.HTTP}}
	if err := b.process.start(); err != nil {
		return b, err
	}
	return b, testbed.Poll(ctx, "the bare handler", b.resolve)
}

// Resolve sends what Center.Resolve does.
func (b *Bare) Resolve() load.Work { return load.Shared(b.resolve) }

// Close kills it.
func (b *Bare) Close() error {
	b.process.kill()
	return b.ports.Close()
}

func serveBare(args []string) error {
	answer := protocol.Resolution{
		NodeID: nodeIDOf(0), Endpoint: endpointOf(0), Inbox: protocol.NodeTopics(nodeIDOf(0)).Inbox, Status: protocol.Active, Version: version,
	}
	for node := 1; node < providersEach; node++ {
		answer.Alternatives = append(answer.Alternatives, protocol.Alternative{NodeID: nodeIDOf(node), Endpoint: endpointOf(node), Version: version})
	}
	router := httprouter.New()
	router.POST(protocol.RouteResolve.Path(), func(w http.ResponseWriter, r *http.Request, _ httprouter.Params) {
		var request protocol.ResolveRequest
		if body, err := io.ReadAll(r.Body); err != nil || protocol.Unmarshal(body, &request) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		data := answer
		data.SkillID = request.SkillID
		reply, _ := protocol.Marshal(&protocol.Envelope[protocol.Resolution]{
			Status: protocol.StatusSuccess, Data: &data, Rev: new(int64(40_000)), RequestID: "0123456789abcdef",
		})
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply)
	})
	return http.ListenAndServe(args[0], router)
}

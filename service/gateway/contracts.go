package gateway

import (
	"sync"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

// maxCompiledBytes bounds the text of the schemas that are kept compiled.
const maxCompiledBytes = 16 << 20

// contracts compiles each stored contract once. A record never changes, so its address stands for its text.
type contracts struct {
	mu    sync.Mutex
	known map[*fsm.Contract]func() (*contract.Compiled, error)
	bytes int
}

// of takes nil for a version that is gone, or a call that has none: any object is then valid.
func (cs *contracts) of(v *fsm.Version) (*contract.Compiled, error) {
	var stored *fsm.Contract
	if v != nil {
		stored = v.Contract
	}
	return cs.compiler(stored)()
}

func (cs *contracts) compiler(stored *fsm.Contract) func() (*contract.Compiled, error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if known := cs.known[stored]; known != nil {
		return known
	}
	if cs.known == nil {
		cs.known = map[*fsm.Contract]func() (*contract.Compiled, error){}
	}
	cs.bytes += weight(stored)
	for victim := range cs.known { // in the map's order, which is random
		if cs.bytes <= maxCompiledBytes {
			break
		}
		cs.bytes -= weight(victim)
		delete(cs.known, victim)
	}
	var terms contract.Contract
	if stored != nil {
		terms.InputSchema, terms.OutputSchema = stored.InputSchema, stored.OutputSchema
	}
	cs.known[stored] = sync.OnceValues(terms.Compile)
	return cs.known[stored]
}

// weight includes the instructions, which an entry keeps in memory after its version is gone.
func weight(c *fsm.Contract) int {
	const overhead = 256
	if c == nil {
		return overhead
	}
	return overhead + len(c.InputSchema) + len(c.OutputSchema) + len(c.Instructions)/16
}

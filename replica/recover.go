package replica

import (
	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/protocol"
)

// Recover makes the stopped replica in dataDir the only voter of a new cluster. progress is told of the log entries replayed.
func Recover(dataDir string, progress func(done, total int64)) (protocol.Recovery, error) {
	return cluster.Recover(dataDir, progress)
}

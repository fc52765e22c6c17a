package replica

import (
	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/service"
)

// What a zero in Config stands for.
const (
	DefaultNodeTTL           = cluster.DefaultNodeTTL
	DefaultElectionTimeout   = cluster.DefaultElectionTimeout
	DefaultSnapshotThreshold = cluster.DefaultSnapshotThreshold
	DefaultTrailingLogs      = cluster.DefaultTrailingLogs
	DefaultStateBudget       = cluster.DefaultStateBudget
	DefaultRosterOwner       = service.DefaultRosterOwner
	DefaultIdempotencyWindow = service.DefaultIdempotencyWindow
)

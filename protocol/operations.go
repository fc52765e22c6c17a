package protocol

// BackupType is the media type of a backup.
const BackupType = "application/octet-stream"

// Backup stands for a body that is not JSON: the bytes of a backup, which end in the SHA-256 of all before.
type Backup struct{}

// RestoreRequest has a Backup as its body. Force lets it replace data.
type RestoreRequest struct {
	Force bool `json:"-" query:"force"`
}

// Contents says in a few counts what a cluster holds after a restore or a recovery.
type Contents struct {
	Rev           int64 `json:"rev"`
	Nodes         int   `json:"nodes"`
	Versions      int   `json:"versions"`
	ConfigEntries int   `json:"configEntries"`
}

// Recovery is the cluster of one that a survivor has become.
type Recovery struct {
	ReplicaID string `json:"replicaId"`
	ClusterID string `json:"clusterId"`
	Contents
}

// ReplicaRef names a replica.
type ReplicaRef struct {
	ReplicaID string `json:"-" path:"replicaId" check:"id"`
}

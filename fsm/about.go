package fsm

import "github.com/skillcenter/skillcenter/protocol"

// About describes a version. In a command, nil leaves a field as it is and an
// empty value clears it. In a record, a field that is not set is nil.
type About struct {
	Name         *string              `cbor:"1,keyasint,omitzero"`
	Description  *string              `cbor:"2,keyasint,omitzero"`
	Tags         []string             `cbor:"3,keyasint,omitzero"`
	Category     *string              `cbor:"4,keyasint,omitzero"`
	SubCategory  *string              `cbor:"5,keyasint,omitzero"`
	SceneID      *string              `cbor:"6,keyasint,omitzero"`
	Author       *string              `cbor:"7,keyasint,omitzero"`
	License      *string              `cbor:"8,keyasint,omitzero"`
	DownloadURL  *string              `cbor:"9,keyasint,omitzero"`
	Checksum     *string              `cbor:"10,keyasint,omitzero"`
	Capabilities []Capability         `cbor:"11,keyasint,omitzero"`
	DeclaredBy   *protocol.DeclaredBy `cbor:"12,keyasint,omitzero"`
	Idempotent   *bool                `cbor:"13,keyasint,omitzero"`
	TimeoutMs    *int64               `cbor:"14,keyasint,omitzero"`
	Examples     []Example            `cbor:"15,keyasint,omitzero"`
	Annotations  []byte               `cbor:"16,keyasint,omitzero"`
	Metadata     []byte               `cbor:"17,keyasint,omitzero"`
	Deprecation  *Deprecation         `cbor:"18,keyasint,omitzero"`
	Adapters     []Adapter            `cbor:"19,keyasint,omitzero"`
}

// Capability is something that several skills may be able to do.
type Capability struct {
	CapabilityID string `cbor:"1,keyasint"`
	Name         string `cbor:"2,keyasint,omitempty"`
	Description  string `cbor:"3,keyasint,omitempty"`
}

// Example is a saved case.
type Example struct {
	Name      string `cbor:"1,keyasint,omitempty"`
	Arguments []byte `cbor:"2,keyasint,omitempty"`
	Expect    []byte `cbor:"3,keyasint,omitempty"`
}

// Deprecation marks a version as on its way out. Commands leave DeprecatedAt to the machine.
type Deprecation struct {
	Message      string `cbor:"1,keyasint,omitempty"`
	Replacement  string `cbor:"2,keyasint,omitempty"`
	SunsetAt     int64  `cbor:"3,keyasint,omitempty"`
	DeprecatedAt int64  `cbor:"4,keyasint,omitempty"`
}

// Adapter says how callers of other versions can use this one.
type Adapter struct {
	From            string            `cbor:"1,keyasint"`
	RenameArguments map[string]string `cbor:"2,keyasint,omitempty"`
	SetArguments    []byte            `cbor:"3,keyasint,omitempty"`
	DropArguments   []string          `cbor:"4,keyasint,omitempty"`
	RenameResult    map[string]string `cbor:"5,keyasint,omitempty"`
}

func (a *About) merge(update About, now int64) {
	mergeValue(&a.Name, update.Name)
	mergeValue(&a.Description, update.Description)
	mergeList(&a.Tags, update.Tags)
	mergeValue(&a.Category, update.Category)
	mergeValue(&a.SubCategory, update.SubCategory)
	mergeValue(&a.SceneID, update.SceneID)
	mergeValue(&a.Author, update.Author)
	mergeValue(&a.License, update.License)
	mergeValue(&a.DownloadURL, update.DownloadURL)
	mergeValue(&a.Checksum, update.Checksum)
	mergeList(&a.Capabilities, update.Capabilities)
	mergeValue(&a.DeclaredBy, update.DeclaredBy)
	mergeValue(&a.Idempotent, update.Idempotent)
	mergeValue(&a.TimeoutMs, update.TimeoutMs)
	mergeList(&a.Examples, update.Examples)
	mergeList(&a.Annotations, update.Annotations)
	mergeList(&a.Metadata, update.Metadata)
	mergeList(&a.Adapters, update.Adapters)

	since := now
	if a.Deprecation != nil {
		since = a.Deprecation.DeprecatedAt
	}
	if mergeValue(&a.Deprecation, update.Deprecation); a.Deprecation != nil {
		dated := *a.Deprecation
		dated.DeprecatedAt = since
		a.Deprecation = &dated
	}
}

func mergeValue[T comparable](field **T, update *T) {
	var zero T
	switch {
	case update == nil:
	case *update == zero:
		*field = nil
	default:
		*field = update
	}
}

func mergeList[T any](field *[]T, update []T) {
	switch {
	case update == nil:
	case len(update) == 0:
		*field = nil
	default:
		*field = update
	}
}

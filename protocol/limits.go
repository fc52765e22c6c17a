package protocol

import (
	"slices"
	"time"
)

// Limits that code needs by name. Limits lists those that apply to fields.
const (
	MaxOpenBodyBytes = 32 << 10 // of a request that carries no credential
	MaxBodyBytes     = 4 << 20
	MaxPageBytes     = 4 << 20
	MaxDepth         = 64
	DefaultPageSize  = 100
	MaxPageSize      = 1000
	MaxReportItems   = 2000
	MaxWait          = time.Minute
	DefaultWeight    = 100
	MaxAlternatives  = 3
	MaxExclusions    = 20
	MaxSummaries     = 100 // that one node keeps
)

// Unit is what a Limit counts.
type Unit string

// The units.
const (
	Characters Unit = "characters"
	Bytes      Unit = "bytes"
	Items      Unit = "items"
	Number     Unit = "" // the value itself
)

// Limit is one row of the table that drives validation, the OpenAPI document and the manual.
type Limit struct {
	Name     string // as check tags have it
	Of       string // what it applies to, in words
	Unit     Unit
	Min, Max int64
	// Pattern is a regular expression that every valid, non-empty value matches.
	Pattern string
	// Keys names the limit on a map's keys.
	Keys string

	// form returns what is wrong with a non-empty string, and a hint.
	form func(string) (problem, hint string)
}

const (
	maxID      = 128
	maxShortID = 64
	// maxNodeID has room for sysId-port~instance.
	maxNodeID = maxShortID + len("-65535~") + maxShortID
	maxInt64  = 1<<63 - 1
	idPattern = `^[A-Za-z0-9][A-Za-z0-9_.-]*$`
)

var limits = []Limit{
	{Name: "id", Of: "an id or config key", Unit: Characters, Max: maxID, Pattern: idPattern, form: idForm},
	{Name: "shortId", Of: "sysId, instance, peerType", Unit: Characters, Max: maxShortID, Pattern: idPattern, form: idForm},
	{Name: "nodeId", Of: "a nodeId with an instance", Unit: Characters, Max: int64(maxNodeID), Pattern: `^[A-Za-z0-9][A-Za-z0-9_.~-]*$`, form: nodeIDForm},
	{Name: "scope", Of: "a config scope", Unit: Characters, Max: int64(len("node:") + maxNodeID), Pattern: `^(global|type:.+|node:.+)$`, form: scopeForm},
	{Name: "glob", Of: "a glob", Unit: Characters, Max: 256, Pattern: `^[A-Za-z0-9_.~*?-]+$`, form: globForm},
	{Name: "version", Of: "a skill's version", Unit: Characters, Max: 128, form: versionForm},
	{Name: "range", Of: "a version range", Unit: Characters, Max: 256, form: rangeForm},
	{Name: "digest", Of: "a digest", Unit: Characters, Max: 71, Pattern: digestPattern, form: digestForm},
	{Name: "name", Of: "a name or other short text", Unit: Characters, Max: 256},
	{Name: "description", Of: "a description", Unit: Characters, Max: 16384},
	{Name: "summary", Of: "a summary's text", Unit: Characters, Max: 4096},
	{Name: "url", Of: "a node's endpoint", Unit: Characters, Max: 2048, form: urlForm},
	{Name: "path", Of: "another URL or path, a search or an affinityKey", Unit: Characters, Max: 2048},
	{Name: "cursor", Of: "a cursor", Unit: Characters, Max: 1024},
	{Name: "credential", Of: "a credential or accountRef", Unit: Characters, Max: MaxOpenBodyBytes},
	{Name: "tag", Of: "a tag or label key", Unit: Characters, Max: 64},
	{Name: "tags", Of: "tags", Unit: Items, Max: 64},
	{Name: "labels", Of: "labels (a value is a name)", Unit: Items, Max: 32, Keys: "tag"},
	{Name: "items", Of: "items in a report, or in a list inside one", Unit: Items, Max: MaxReportItems},
	{Name: "batch", Of: "calls in a batch", Unit: Items, Max: MaxBatchCalls},
	{Name: "renames", Of: "renames in an adapter", Unit: Items, Max: 256, Keys: "name"},
	{Name: "globs", Of: "globs in a policy or token", Unit: Items, Max: 256},
	{Name: "schema", Of: "one schema, or other free-form JSON of a skill", Unit: Bytes, Max: 256 << 10},
	{Name: "instructions", Of: "instructions", Unit: Bytes, Max: 512 << 10},
	{Name: "configValue", Of: "a config value", Unit: Bytes, Max: 64 << 10},
	{Name: "port", Of: "port", Max: 65535},
	{Name: "weight", Of: "weight", Min: 1, Max: 1000},
	{Name: "load", Of: "load", Max: 1},
	{Name: "llmTemperature", Of: "a model's temperature", Max: 100},
	{Name: "count", Of: "a count or rate", Max: 1<<31 - 1},
	{Name: "priority", Of: "a priority", Min: -(1 << 31), Max: 1<<31 - 1},
	{Name: "pageSize", Of: "pageSize", Min: 1, Max: MaxPageSize},
	{Name: "waitMs", Of: "waitMs", Max: MaxWait.Milliseconds()},
	{Name: "timeoutMs", Of: "timeoutMs", Max: time.Hour.Milliseconds()},
	{Name: "time", Of: "a time", Max: 253402300799999}, // the end of the year 9999
	{Name: "rev", Of: "a rev or documentCount", Max: maxInt64},
}

// Limits is the table of limits on fields.
func Limits() []Limit { return slices.Clone(limits) }

// LimitNamed is the row that a check tag names. It panics if there is none.
func LimitNamed(name string) *Limit {
	for _, l := range limits {
		if l.Name == name {
			return &l
		}
	}
	panic("protocol: no limit is named " + name)
}

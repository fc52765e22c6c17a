package main

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/protocol"
)

func nodesCommand() *cobra.Command {
	var filter protocol.ListNodesRequest
	filter.PageSize = protocol.MaxPageSize
	cmd := &cobra.Command{Use: "nodes", Short: "List the nodes", Args: cobra.NoArgs}
	f := cmd.Flags()
	f.StringVar((*string)(&filter.Status), "status", "", "only nodes that are REGISTERED, ACTIVE, ONLINE or OFFLINE")
	f.StringVar(&filter.SysID, "sys-id", "", "only nodes of this system")
	f.StringVar(&filter.PeerType, "peer-type", "", "only nodes of this type")
	return looking(cmd, false, func(ctx context.Context, l look) error {
		header := []string{"NODE", "STATUS", "LOAD", "WEIGHT", "ENDPOINT", "LABELS"}
		return printList(l.stdout, l.asJSON, l.Nodes(ctx, filter, l.opts...), header, nodeCells)
	})
}

func statusText(n protocol.NodeRecord) string {
	if n.Draining {
		return string(n.Status) + ",draining"
	}
	return string(n.Status)
}

func nodeCells(n protocol.Node) []string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(n.Labels)) {
		pairs = append(pairs, key+"="+n.Labels[key])
	}
	return []string{n.NodeID, statusText(n.NodeRecord), loadText(n.Load), strconv.Itoa(n.Weight), n.Endpoint, brief(strings.Join(pairs, ","))}
}

func loadText(load float64) string { return strconv.FormatFloat(load, 'f', 2, 64) }

func skillsCommand() *cobra.Command {
	var filter protocol.ListSkillsRequest
	filter.PageSize = protocol.MaxPageSize
	cmd := &cobra.Command{Use: "skills [QUERY]", Short: "List or search the catalog"}
	f := cmd.Flags()
	f.StringArrayVar(&filter.Tags, "tag", nil, "only skills with this `tag`; may be repeated")
	f.StringVar(&filter.Category, "category", "", "only skills in this category")
	f.StringVar(&filter.CapabilityID, "capability", "", "only skills with this capability")
	f.StringVar(&filter.NodeID, "node", "", "only skills that this node provides")
	live := f.Bool("live", false, "only skills with a live provider; --live=false, only those without")
	return looking(cmd, false, func(ctx context.Context, l look) error {
		filter.Query = strings.Join(l.args, " ")
		if f.Changed("live") {
			filter.Live = live
		}
		header := []string{"SKILL", "VERSIONS", "LIVE", "NAME", "DESCRIPTION"}
		return printList(l.stdout, l.asJSON, l.Skills(ctx, filter, l.opts...), header, func(s protocol.SkillEntry) []string {
			return []string{s.SkillID, brief(strings.Join(s.Versions, ",")), strconv.Itoa(s.LiveProviders), brief(s.Name), brief(s.Description)}
		})
	})
}

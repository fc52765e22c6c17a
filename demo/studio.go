package demo

import (
	"context"
	"errors"
	"fmt"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

const retiredSkill = "text.length"

// Liven follows the Tour. It gives each view of the console something to show, and sends traffic until Close.
func (d *Demo) Liven(ctx context.Context) error {
	c, err := d.connect(d.replicas...)
	if err != nil {
		return err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopOthers := d.stopNodes
	d.stopNodes = func() {
		stop()
		stopOthers()
	}
	defer context.AfterFunc(ctx, stop)() // only if this is cut short
	if err := errors.Join(d.openStudio(life, c), d.visitArchive(life, c)); err != nil {
		return fmt.Errorf("report the samples: %w", err)
	}
	d.traffic.Go(func() { sendTraffic(life, c) })
	return nil
}

// SignInLink opens the console, once.
func (d *Demo) SignInLink() string { return d.replicas[0].SignInLink() }

// openStudio starts the node that has the roster, a scene, hot knowledge and a deprecated skill.
func (d *Demo) openStudio(ctx context.Context, c *client.Client) error {
	cfg := sampleNode(replica.DefaultRosterOwner, 9301, "eu", "plain-words/SKILL.md")
	cfg.ActivationCode = d.Credentials().ActivationCode
	cfg.Skills = append(cfg.Skills, protocol.Declaration{
		SkillID: retiredSkill, Description: new("Gives the length of a text."), Tags: []string{"text"},
		Deprecation: &protocol.Deprecation{Message: "It counts bytes, and not characters.", Replacement: "text.count"},
	})
	node, err := client.StartNode(ctx, c, cfg)
	if err != nil {
		return err
	}
	d.nodes = append(d.nodes, node)
	return errors.Join(
		node.SetKBs(ctx, []protocol.ReportedKB{sampleKB(node, "style-guide", "House style", 42)}),
		node.SetScenes(ctx, []protocol.SceneInfo{{
			SceneID: "copy-desk", Name: "Copy desk", Description: "Shortens a draft to fit its slot.",
			Participants:       []protocol.Participant{{ParticipantID: "editor", Type: protocol.AgentParticipant, Role: "lead"}},
			CapabilityBindings: []protocol.CapabilityBinding{{CapabilityID: "measure", SkillID: "text.count", Version: "^1", Priority: 10}},
			KBBindings:         []protocol.SceneKBBinding{{KBID: "style-guide"}},
		}}),
		node.SetRoster(ctx, []protocol.AgentInfo{
			{AgentID: "editor", Name: "Editor", Role: "lead", SkillIDs: []string{"text.count", "text.slug"}},
			{AgentID: "forecaster", Name: "Forecaster", Role: "writer", SkillIDs: []string{"temperature.convert"}, Enabled: new(false)},
		}, 1))
}

// visitArchive starts a node and stops it, which leaves its knowledge cold.
func (d *Demo) visitArchive(ctx context.Context, c *client.Client) error {
	cfg := sampleNode("archive", 9401, "us", "text.count.yaml")
	cfg.ActivationCode = d.Credentials().ActivationCode
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	node, err := client.StartNode(ctx, c, cfg)
	if err != nil {
		return err
	}
	err = node.SetKBs(ctx, []protocol.ReportedKB{sampleKB(node, "back-numbers", "Back numbers", 1280)})
	stop()
	return errors.Join(err, node.Wait())
}

func sampleKB(on *client.Node, id, name string, documents int64) protocol.ReportedKB {
	return protocol.ReportedKB{
		KBInfo:  protocol.KBInfo{KBID: id, Name: name, DocumentCount: documents, Bindings: []protocol.KBBinding{{Type: protocol.BindScene, TargetID: "copy-desk"}}},
		Address: protocol.Address{Endpoint: "http://" + on.ID() + ".example/kb/" + id, VFSPath: "/kb/" + id},
	}
}

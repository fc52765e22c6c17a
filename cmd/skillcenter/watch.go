package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// watchPoll also bounds how long a paused or cut-off replica can hide changes.
	watchPoll  = 10 * time.Second
	watchPause = 500 * time.Millisecond
)

func watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "watch",
		Short:   "Print the current state, and then each change",
		Example: "  skillcenter watch --kinds node,skill\n  skillcenter watch --json --once > state.jsonl",
		Args:    cobra.NoArgs,
	}
	var w watcher
	f := cmd.Flags()
	kinds := f.StringSlice("kinds", nil, "comma-separated `kinds`: "+strings.Join(protocol.Kind("").Values(), ", ")+" (default all, or the cursor's)")
	f.StringVar(&w.req.Cursor, "cursor", "", "resume from the `cursor` that an earlier watch printed as it ended")
	f.BoolVar(&w.once, "once", false, "exit once there is nothing more, instead of waiting")
	return looking(cmd, false, func(ctx context.Context, l look) error {
		w.look, w.req.PageSize = l, protocol.MaxPageSize
		for _, kind := range commaList(*kinds...) {
			w.req.Kinds = append(w.req.Kinds, protocol.Kind(kind))
		}
		err := w.follow(ctx)
		if protocol.ReasonOf(err) == protocol.CursorExpired {
			return hintedError{err, "deletions may have been missed; watch again without --cursor"}
		}
		if w.started {
			fmt.Fprintln(l.stderr, "resume with: --cursor", printable(w.req.Cursor))
		}
		return err
	})
}

// watcher prints the change feed.
type watcher struct {
	look
	once    bool
	req     protocol.ChangesRequest // of the first page that is not printed whole
	started bool
}

// follow waits out an outage only once it has had an answer: before that, the address may be wrong.
func (w *watcher) follow(ctx context.Context) error {
	for waiting := false; ctx.Err() == nil; {
		page, err := w.Changes(ctx, w.req, w.opts...)
		if err != nil {
			if ctx.Err() != nil {
				break
			}
			if !w.started || w.once || !passing(err) {
				return err
			}
			if !waiting {
				warn(w.stderr, "waiting for the cluster: "+err.Error())
			}
			waiting = true
			select {
			case <-ctx.Done():
			case <-time.After(watchPause):
			}
			continue
		}
		for _, change := range page.Items {
			if err := w.print(change); err != nil {
				return err
			}
		}
		w.req.Cursor, w.started, waiting = page.NextCursor, true, false
		if !page.HasMore {
			if w.once {
				return nil
			}
			w.req.WaitMs = watchPoll.Milliseconds()
		}
	}
	if w.once {
		return ctx.Err() // the state was not printed whole
	}
	return nil
}

func passing(err error) bool {
	refusal, refused := errors.AsType[*protocol.Error](err)
	return errors.Is(err, client.ErrUnreachable) || refused && refusal.Retry.Retryable
}

func (w *watcher) print(c protocol.Change) (err error) {
	var line string
	if w.asJSON {
		line, err = jsonText(c)
	} else {
		line, err = changeText(c)
	}
	if err == nil {
		_, err = fmt.Fprintln(w.stdout, line)
	}
	return err
}

func changeText(c protocol.Change) (string, error) {
	about, err := gist(c)
	return printable(strings.TrimSpace(fmt.Sprintf("%-6d %-6s %s  %s", c.Rev, c.Kind, c.ID, brief(about)))), err
}

// gist is the few words about a record that a person most often watches for.
func gist(c protocol.Change) (string, error) {
	switch {
	case c.Deleted:
		return "deleted", nil
	case c.Kind == protocol.KindNode:
		return gistOf(c, func(n protocol.NodeRecord) string { return fmt.Sprintf("%s skills=%d", statusText(n), len(n.Skills)) })
	case c.Kind == protocol.KindSkill:
		return gistOf(c, skillGist)
	case c.Kind == protocol.KindKB:
		return gistOf(c, func(kb protocol.KB) string { return fmt.Sprintf("addresses=%d %s", len(kb.Addresses), kb.Name) })
	case c.Kind == protocol.KindScene:
		return gistOf(c, func(s protocol.Scene) string { return fmt.Sprintf("participants=%d %s", len(s.Participants), s.Name) })
	case c.Kind == protocol.KindAgent:
		return gistOf(c, func(a protocol.Agent) string {
			return fmt.Sprintf("node=%s enabled=%t %s", a.NodeID, a.Enabled == nil || *a.Enabled, a.Name)
		})
	case c.Kind == protocol.KindConfig:
		return gistOf(c, func(e protocol.ConfigEntry) string { return string(e.Value) + " " + e.VFSPath })
	}
	return "", nil
}

func gistOf[T any](c protocol.Change, words func(T) string) (string, error) {
	var record T
	if err := protocol.Unmarshal(c.Value, &record); err != nil {
		return "", fmt.Errorf("read %s %s: %w", c.Kind, c.ID, err)
	}
	return words(record), nil
}

func skillGist(s protocol.SkillRecord) string {
	var words []string
	if s.Policy.DefaultVersion != "" {
		words = append(words, "default="+s.Policy.DefaultVersion)
	}
	for _, v := range s.Versions {
		words = append(words, v.Version)
	}
	return strings.Join(words, " ")
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
)

// standardStream in place of a file is stdout, or stdin.
const standardStream = "-"

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "backup FILE", Short: "Save the cluster's state to a file, or with - to stdout", Args: cobra.ExactArgs(1)}
	stale := cmd.Flags().Bool("stale", false, "take what one replica has, which needs no quorum")
	looking(cmd, true, func(ctx context.Context, l look) error {
		if !*stale {
			l.opts = append(l.opts, client.Strong())
		}
		err := backUp(ctx, l)
		if protocol.ReasonOf(err) == protocol.NoLeader {
			return hintedError{err, "without a quorum, --stale saves what one replica has"}
		}
		return err
	})
	cmd.ValidArgsFunction = nil
	return cmd
}

func backUp(ctx context.Context, l look) error {
	path := l.args[0]
	meter := &meter{bar: newProgress(l.stderr, "Saving")}
	save := func(w io.Writer) error {
		defer meter.bar.clear()
		return l.Backup(ctx, io.MultiWriter(w, meter), l.opts...)
	}
	if path == standardStream {
		return save(l.stdout)
	}
	if err := replaceFile(path, save); err != nil {
		return err
	}
	saved := struct {
		File  string `json:"file"`
		Bytes int64  `json:"bytes"`
	}{path, meter.done}
	return printOutcome(l, saved, fmt.Sprintf("Saved %s to %s.", new(byteSize(meter.done)), path))
}

// replaceFile leaves what is at path as it is until its successor is whole and on disk.
func replaceFile(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return usagef("%s is not a regular file", path)
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*") // with mode 0600
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := cmp.Or(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restore FILE", Short: "Replace the cluster's state with a backup, or with - one from stdin", Args: cobra.ExactArgs(1)}
	var req protocol.RestoreRequest
	cmd.Flags().BoolVar(&req.Force, "force", false, "replace the data that the cluster holds")
	looking(cmd, true, func(ctx context.Context, l look) error { return restore(ctx, l, req, cmd.InOrStdin()) })
	cmd.ValidArgsFunction = nil
	return cmd
}

func restore(ctx context.Context, l look, req protocol.RestoreRequest, backup io.Reader) error {
	path, meter := l.args[0], &meter{bar: newProgress(l.stderr, "Restoring")}
	if path != standardStream {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // it was only read
		info, err := file.Stat()
		if err != nil || info.IsDir() {
			return cmp.Or(err, usagef("%s is a folder", path))
		}
		backup, meter.total = file, info.Size()
	}
	contents, err := l.Restore(ctx, req, io.TeeReader(backup, meter), l.opts...)
	meter.bar.clear()
	if err == nil {
		if _, err := l.Cluster(ctx, client.Strong()); protocol.ReasonOf(err) == protocol.Unauthenticated {
			fmt.Fprintln(l.stderr, "warning: this admin token is not among the backup's; from now on, use one that is")
		}
		return printOutcome(l, contents, "Restored "+describeContents(contents)+".")
	}
	err = fmt.Errorf("restore %s: %w", path, err)
	if protocol.ReasonOf(err) == protocol.InUse && !req.Force {
		return hintedError{err, "take a backup, then restore with --force"}
	}
	return err
}

func describeContents(c protocol.Contents) string {
	return fmt.Sprintf("the state at rev %d (nodes: %d, skill versions: %d, config entries: %d)", c.Rev, c.Nodes, c.Versions, c.ConfigEntries)
}

// meter shows the bytes that are written to it.
type meter struct {
	bar         *progress
	done, total int64
}

func (m *meter) Write(b []byte) (int, error) {
	m.done += int64(len(b))
	m.bar.show(m.done, m.total, func(n int64) string { return new(byteSize(n)).String() })
	return len(b), nil
}

package client

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
)

// transferPatience is how long a backup on its way may stall.
const transferPatience = 30 * time.Second

// Backup writes a backup to w, and checks its checksum. After an error, what w has is no backup.
// It is of one replica's state, as the options choose it: with Strong it has every write acknowledged before.
func (c *Client) Backup(ctx context.Context, w io.Writer, opts ...Option) error {
	meta, err := c.chooseReplica(ctx, opts)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(transferPatience, func() { cancel(errSilent) })
	defer watchdog.Stop()
	resp, err := c.transfer(ctx, string(protocol.RouteBackup), protocol.RouteBackup.Method(), meta.Addr+protocol.RouteBackup.Path(), nil)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		_, err := readEnvelope[protocol.Empty](resp)
		return err
	}
	check := &trailer{sum: sha256.New()}
	if _, err := io.Copy(io.MultiWriter(w, check), watchedReader{resp.Body, watchdog, transferPatience}); err != nil {
		return fmt.Errorf("copy the backup from %s: %w", meta.Addr, err)
	}
	if !bytes.Equal(check.tail, check.sum.Sum(nil)) {
		return fmt.Errorf("the backup from %s arrived damaged: its checksum is wrong", meta.Addr)
	}
	return nil
}

// Restore replaces the cluster's state with a backup. It is sent once, to one replica, and never repeated.
func (c *Client) Restore(ctx context.Context, req protocol.RestoreRequest, backup io.Reader, opts ...Option) (protocol.Contents, error) {
	meta, err := c.chooseReplica(ctx, append([]Option{Strong()}, opts...))
	if err != nil {
		return protocol.Contents{}, err
	}
	target := fmt.Sprintf("%s%s?force=%t", meta.Addr, protocol.RouteRestore.Path(), req.Force)
	var contents protocol.Contents
	resp, err := c.transfer(ctx, string(protocol.RouteRestore), protocol.RouteRestore.Method(), target, io.NopCloser(backup))
	if err == nil {
		defer resp.Body.Close()
		contents, err = readEnvelope[protocol.Contents](resp)
	}
	if err != nil && protocol.ReasonOf(err) == "" {
		err = (&request{write: true}).lost(meta.Addr, true, err)
	}
	return contents, err
}

// chooseReplica does the failing over that a stream cannot.
func (c *Client) chooseReplica(ctx context.Context, opts []Option) (Meta, error) {
	var meta Meta
	_, err := c.Stats(ctx, append(opts[:len(opts):len(opts)], Into(&meta))...)
	if theirs := optionsOf(opts).meta; theirs != nil {
		*theirs = meta
	}
	return meta, err
}

func (c *Client) transfer(ctx context.Context, route, method, target string, body io.Reader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, target, body)
	if err != nil {
		return nil, err
	}
	if req.Header = c.header(route, ""); body != nil {
		req.Header.Set("Content-Type", protocol.BackupType)
	}
	return c.http.Do(req)
}

func readEnvelope[Reply any](resp *http.Response) (none Reply, err error) {
	body, err := io.ReadAll(io.LimitReader(resp.Body, protocol.MaxBodyBytes))
	var envelope protocol.Envelope[Reply]
	switch {
	case errors.Join(err, protocol.Unmarshal(body, &envelope)) != nil || envelope.Data == nil && envelope.Error == nil:
		return none, fmt.Errorf("the reply (HTTP %d) is not skillcenter's", resp.StatusCode)
	case envelope.Error != nil:
		return none, envelope.Error
	}
	return *envelope.Data, nil
}

// trailer sums all that is written but the last bytes, which should be that sum.
type trailer struct {
	sum  hash.Hash
	tail []byte
}

func (t *trailer) Write(b []byte) (int, error) {
	t.tail = append(t.tail, b...)
	if over := len(t.tail) - sha256.Size; over > 0 {
		t.sum.Write(t.tail[:over])
		t.tail = append(t.tail[:0], t.tail[over:]...)
	}
	return len(b), nil
}

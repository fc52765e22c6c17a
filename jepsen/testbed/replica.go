//go:build unix

package testbed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/skillcenter/skillcenter/client"
)

// maxIdleConns is how many connections to one replica are kept for reuse.
const maxIdleConns = 64

// Replica is one member of a Cluster, through all its starts.
type Replica struct {
	Index int // on the Network, and in Cluster.Replicas unless it is the Spare
	ID    string
	// LogPath is the file to which every start appends its output.
	DataDir, LogPath string
	// Disk holds DataDir. It is nil unless Config.Disks is set.
	Disk *Disk

	cluster *Cluster
	http    *http.Client
	place   atomic.Pointer[place]
	process atomic.Pointer[process]
	// expected is what ExpectExit waits to hear.
	expected atomic.Pointer[regexp.Regexp]
	// starting is held by whatever needs the replica to stay down meanwhile.
	starting sync.Mutex
}

type place struct {
	addrs  Addrs
	client *client.Client
}

// Addrs are the replica's present addresses. Reach them through the Network's Dial.
func (r *Replica) Addrs() Addrs { return r.place.Load().addrs }

// URL is the base of the replica's HTTP API.
func (r *Replica) URL() string { return "http://" + r.Addrs().HTTP }

// Client has the admin and app tokens, and this replica's address alone. Readdress makes a new one.
func (r *Replica) Client() *client.Client { return r.place.Load().client }

// Running reports whether the replica has a process, paused or not.
func (r *Replica) Running() bool { return r.process.Load().alive() }

// PID is that of the replica's latest process.
func (r *Replica) PID() int { return r.process.Load().cmd.Process.Pid }

// Paused reports whether the replica's process is suspended.
func (r *Replica) Paused() bool {
	p := r.process.Load()
	return p.alive() && p.paused.Load()
}

// Start starts a replica that is down. It does not wait for it to listen.
func (r *Replica) Start() error {
	return r.whileDown("start", func() error {
		log, err := os.OpenFile(r.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		defer func() { _ = log.Close() }()
		logStart, err := log.Seek(0, io.SeekEnd)
		if err != nil {
			return err
		}
		cmd := r.command()
		cmd.Stdout, cmd.Stderr = log, log
		p, err := spawn(cmd, logStart, func(f func() error) error { return r.cluster.cfg.Network.Enter(r.Index, f) }, r.exited)
		if err == nil {
			r.process.Store(p)
		}
		return err
	})
}

func (r *Replica) command() *exec.Cmd {
	c, addrs := r.cluster, r.Addrs()
	var seeds []string
	for _, peer := range c.Replicas {
		seeds = append(seeds, peer.Addrs().Gossip)
	}
	args := []string{
		"serve", "--id", r.ID, "--data-dir", r.DataDir,
		"--http", addrs.HTTP, "--mqtt", addrs.MQTT, "--raft", addrs.Raft, "--gossip", addrs.Gossip,
		"--join", strings.Join(seeds, ","),
	}
	if r != c.Spare {
		args = append(args, "--bootstrap-expect", strconv.Itoa(len(c.Replicas)))
	}
	cmd := exec.Command(c.cfg.Binary, append(args, c.cfg.Flags...)...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SC_") })
	cmd.Env = slices.Concat(inherited, []string{"SC_SECRET=" + string(c.Secret)}, c.cfg.Env)
	return cmd
}

func (r *Replica) exited(p *process) {
	// A write on a connection to the dead process would have an unknown outcome for no reason.
	r.http.CloseIdleConnections()
	r.judgeExit(p)
}

// Kill sends SIGKILL, if the replica is running, and returns when it is gone.
func (r *Replica) Kill() { Kill(r) }

// Kill sends SIGKILL to all the replicas before it waits for any.
func Kill(replicas ...*Replica) {
	var dying []*process
	for _, r := range replicas {
		if p := r.process.Load(); p.alive() {
			p.kill()
			dying = append(dying, p)
		}
	}
	for _, p := range dying {
		<-p.ended
	}
}

// Stop sends SIGTERM, and fails unless the replica exits with status 0. One that takes too long is killed.
func (r *Replica) Stop(ctx context.Context) error {
	p, err := r.running("stop")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, MaxWait)
	defer cancel()
	p.stopped.Store(true)
	p.signal(syscall.SIGTERM)
	p.signal(syscall.SIGCONT)
	select {
	case <-p.ended:
	case <-ctx.Done():
		p.kill()
		<-p.ended
		return fmt.Errorf("stop %s: killed it, as it had not exited: %w", r.ID, ctx.Err())
	}
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("stop %s: %s", r.ID, p.cmd.ProcessState)
	}
	return nil
}

// Pause sends SIGSTOP.
func (r *Replica) Pause() error { return r.suspend("pause", syscall.SIGSTOP) }

// Resume sends SIGCONT.
func (r *Replica) Resume() error { return r.suspend("resume", syscall.SIGCONT) }

func (r *Replica) suspend(verb string, s syscall.Signal) error {
	p, err := r.running(verb)
	if err == nil {
		p.signal(s)
		p.paused.Store(s == syscall.SIGSTOP)
	}
	return err
}

// Wipe deletes the data directory of a replica that is down.
func (r *Replica) Wipe() error {
	return r.whileDown("wipe", func() error { return os.RemoveAll(r.DataDir) })
}

// Readdress gives a replica that is down four new addresses. Others are told of them at their next start.
func (r *Replica) Readdress(ctx context.Context) error {
	return r.whileDown("address", func() error {
		addrs, err := r.cluster.cfg.Network.Place(ctx, r.Index)
		if err != nil {
			return err
		}
		tokens := r.cluster.Credentials
		c, err := client.New(client.Config{
			Addrs: []string{"http://" + addrs.HTTP}, AppToken: tokens.AppToken, AdminToken: tokens.AdminToken, HTTPClient: r.http,
		})
		if err == nil {
			r.place.Store(&place{addrs: addrs, client: c})
		}
		return err
	})
}

// LogTail is the last lines of the replica's log.
func (r *Replica) LogTail(lines int) (string, error) {
	log, err := os.ReadFile(r.LogPath)
	all := slices.Collect(strings.Lines(string(log)))
	return strings.Join(all[max(0, len(all)-lines):], ""), err
}

func (r *Replica) running(verb string) (*process, error) {
	if p := r.process.Load(); p.alive() {
		return p, nil
	}
	return nil, fmt.Errorf("%s %s: it is not running", verb, r.ID)
}

func (r *Replica) whileDown(verb string, f func() error) (err error) {
	r.starting.Lock()
	defer r.starting.Unlock()
	switch {
	case r.cluster.closed.Load():
		err = errors.New("the cluster is closed")
	case r.Running():
		err = errors.New("it is running")
	default:
		err = f()
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", verb, r.ID, err)
	}
	return nil
}

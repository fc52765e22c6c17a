package bridge

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// stopPatience is how long a child has to exit after its stdin closes, and again after SIGTERM.
	stopPatience = 2 * time.Second
	// outputPatience is how long after its exit a child's own children may keep its output open.
	outputPatience = 200 * time.Millisecond
)

// child is an MCP server in a process group of its own, as a transport and as its connection.
// The SDK's own would stop only the launcher of a server, and gives up at a stray line of output.
type child struct {
	cmd    *exec.Cmd
	stderr io.Writer
	gone   context.CancelCauseFunc

	stdin  io.WriteCloser
	stdout *io.PipeReader
	lines  *bufio.Scanner
	outbox chan []byte
	exited chan struct{}
	stop   sync.Once
}

func newChild(cfg *Config, gone context.CancelCauseFunc) *child {
	cmd := exec.Command(cfg.Command[0], cfg.Command[1:]...) //nolint:gosec,noctx // the operator's own command, which Close stops
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(strings.ToUpper(v), "SC_") })
	cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = cfg.Stderr, outputPatience, ownGroup()
	return &child{cmd: cmd, stderr: cmp.Or(cfg.Stderr, io.Discard), gone: gone, outbox: make(chan []byte), exited: make(chan struct{})}
}

// Connect implements mcp.Transport.
func (c *child) Connect(context.Context) (_ mcp.Connection, err error) {
	if c.stdin, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, output := io.Pipe()
	c.cmd.Stdout, c.stdout, c.lines = output, stdout, bufio.NewScanner(stdout)
	c.lines.Buffer(nil, mcp.DefaultMaxLineLength)
	if err := c.cmd.Start(); err != nil {
		return nil, err
	}
	go c.feed()
	go func() {
		_ = c.cmd.Wait() // ProcessState says how it ended
		signalGroup(c.cmd.Process, syscall.SIGKILL)
		c.gone(fmt.Errorf("the process ended: %s", c.cmd.ProcessState))
		_ = output.Close()
		close(c.exited)
	}()
	return c, nil
}

// feed keeps a child that does not read from holding up those who write to it.
func (c *child) feed() {
	for {
		select {
		case line := <-c.outbox:
			_, _ = c.stdin.Write(line) // its exit, or the call's deadline, reports a failure
		case <-c.exited:
			return
		}
	}
}

func (c *child) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := onWire(message)
	if err != nil {
		return err
	}
	select {
	case c.outbox <- append(line, '\n'):
		return nil
	case <-c.exited:
		return io.ErrClosedPipe
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *child) Read(context.Context) (jsonrpc.Message, error) {
	for c.lines.Scan() {
		if message, err := jsonrpc.DecodeMessage(slices.Clone(c.lines.Bytes())); err == nil {
			return message, nil
		}
		fmt.Fprintln(c.stderr, c.lines.Text())
	}
	if errors.Is(c.lines.Err(), bufio.ErrTooLong) {
		c.gone(fmt.Errorf("it wrote a line of over %d bytes", mcp.DefaultMaxLineLength))
	}
	return nil, io.EOF
}

// Close returns once the process has ended.
func (c *child) Close() error {
	if c.cmd.Process == nil {
		return nil
	}
	c.stop.Do(func() {
		_, _ = c.stdin.Close(), c.stdout.Close()
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			select {
			case <-c.exited:
				return
			case <-time.After(stopPatience):
				signalGroup(c.cmd.Process, signal)
			}
		}
		<-c.exited
	})
	return nil
}

func (*child) SessionID() string { return "" }

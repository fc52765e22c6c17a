package api

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"
)

func TestAConnectionIsNeverDisplacedWhileItsUseCaseRuns(t *testing.T) {
	t.Parallel()
	table := newConnTable(2)
	admit := func() *conn {
		socket, _ := net.Pipe()
		return table.admit(t.Context(), socket).Value(connKey{}).(*conn)
	}
	closed := func(c *conn) bool { return errors.Is(c.socket.SetDeadline(time.Time{}), io.ErrClosedPipe) }

	oldest := admit()
	oldest.setWorking(true)
	idle := admit()
	third := admit()
	if closed(oldest) || !closed(idle) || closed(third) {
		t.Fatal("the idle connection, and only that, should have made room")
	}
	third.setWorking(true)
	if extra := admit(); closed(oldest) || closed(third) || !closed(extra) {
		t.Fatal("with all at work, the newcomer should have been turned away")
	}
	oldest.setWorking(false)
	if last := admit(); !closed(oldest) || closed(last) {
		t.Fatal("the connection that finished should have made room")
	}
}

package replica

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// Failed handshakes beyond this rate are logged at debug level, so that no client can fill the log.
	handshakeLogEvery, handshakeLogBurst = 10 * time.Second, 5
	// maxCloseWait is short because an accept loop closes the connections that it displaces.
	maxCloseWait = 10 * time.Millisecond
	// maxLinger is how long a client without TLS may go on sending. Closing sooner could lose it the refusal.
	maxLinger = time.Second

	// What a client without TLS is told: in HTTP, or by the fatal alert unexpected_message.
	httpRefusal = "HTTP/1.0 400 Bad Request\r\nContent-Type: text/plain\r\n\r\nClient sent an HTTP request to an HTTPS server. Use https://.\n"
	mqttRefusal = "\x15\x03\x03\x00\x02\x02\x0a"
)

// tlsListener gives connections that shake hands in their first read. So a
// handshake takes a place among its server's connections, and runs within the
// deadline of the first request or packet. Not being *tls.Conn, they are never served as HTTP/2.
type tlsListener struct {
	net.Listener
	config   *tls.Config
	refusal  string
	log      *slog.Logger
	failures *rate.Limiter
}

// secure puts the listener for a scheme, http or mqtt, on TLS.
func (c *certificate) secure(l net.Listener, scheme string) net.Listener {
	secured := &tlsListener{
		Listener: l, refusal: mqttRefusal, log: c.log.With("listener", scheme),
		failures: rate.NewLimiter(rate.Every(handshakeLogEvery), handshakeLogBurst),
		config: &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current.Load(), nil },
		},
	}
	if scheme == "http" {
		secured.refusal, secured.config.NextProtos = httpRefusal, []string{"http/1.1"}
	}
	return secured
}

func (l *tlsListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &tlsConn{Conn: tls.Server(socket, l.config), listener: l}, nil
}

// tlsConn needs its server to set a read deadline, and to read before it writes.
type tlsConn struct {
	*tls.Conn
	listener *tlsListener
	began    atomic.Bool
}

// SetReadDeadline also bounds the writes of a handshake that is yet to come.
func (c *tlsConn) SetReadDeadline(t time.Time) error {
	if !c.began.Load() {
		return c.SetDeadline(t)
	}
	return c.Conn.SetReadDeadline(t)
}

// Read reports a failed handshake as a client that left, which no server logs again.
func (c *tlsConn) Read(p []byte) (int, error) {
	if !c.began.Swap(true) {
		if err := c.Handshake(); err != nil {
			c.refuse(err)
			return 0, io.EOF
		}
	}
	return c.Conn.Read(p)
}

func (c *tlsConn) refuse(cause error) {
	l, level := c.listener, slog.LevelDebug
	// A port probe sends nothing, and a displaced connection was closed from here.
	if !errors.Is(cause, io.EOF) && !errors.Is(cause, net.ErrClosed) && l.failures.Allow() {
		level = slog.LevelInfo
	}
	l.log.Log(context.Background(), level, "a TLS handshake failed", "source", c.RemoteAddr().String(), "cause", cause.Error())
	if plain, ok := errors.AsType[tls.RecordHeaderError](cause); ok && plain.Conn != nil {
		defer time.AfterFunc(maxLinger, func() { _ = plain.Conn.Close() }).Stop()
		_, _ = io.WriteString(plain.Conn, l.refusal)
		if socket, ok := plain.Conn.(*net.TCPConn); ok {
			_ = socket.CloseWrite()
		}
		_, _ = io.Copy(io.Discard, plain.Conn)
	}
}

// Close does not wait for a client that will not take the closing alert.
func (c *tlsConn) Close() error {
	defer time.AfterFunc(maxCloseWait, func() { _ = c.NetConn().Close() }).Stop()
	return c.Conn.Close()
}

package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/skillcenter/skillcenter/protocol"
)

const (
	dialPatience = 3 * time.Second
	// keepAlive is how many seconds of a client's silence a broker should bear.
	keepAlive = 30
)

var errNoBroker = fmt.Errorf("%w: the cluster names no broker that this client may use; set Config.Brokers", ErrUnreachable)

// dialAny tries each known broker once, and then any others that the cluster names.
// It gives ErrTLS only if all of them did.
func (c *Client) dialAny(ctx context.Context, clientID, token string) (conn *brokerConn, err error) {
	tried := map[string]bool{}
	var mismatch, other error // the last ErrTLS, and the last failure of another kind
	tryNew := func() (over bool) {
		for _, addr := range c.brokers.bestFirst() {
			if tried[addr.url] {
				continue
			}
			tried[addr.url] = true
			if conn, err = c.dial(ctx, addr.url, clientID, token); err == nil {
				c.brokers.worked(addr.url)
				return true
			}
			if refused(err) {
				return true
			}
			if !errors.Is(ctx.Err(), context.Canceled) { // a broker that used up the caller's deadline did fail
				c.brokers.failed(addr.url)
			}
			if err = fmt.Errorf("%w: %s: %w", ErrUnreachable, addr.url, err); errors.Is(err, ErrTLS) {
				mismatch = err
			} else {
				other = err
			}
			if err = besides(cmp.Or(other, mismatch), mismatch); ctx.Err() != nil {
				return true
			}
		}
		return false
	}
	if tryNew() {
		return conn, err
	}
	_, unlisted := c.Brokers(ctx, Bearer(token), inOneRound())
	if tryNew() {
		return conn, err
	}
	return nil, cmp.Or(err, unlisted, errNoBroker)
}

func (c *Client) dial(ctx context.Context, addr, clientID, token string) (*brokerConn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, dialPatience, errSilent)
	defer cancel()
	socket, err := c.openSocket(ctx, addr)
	if err != nil {
		return nil, explainTLS(err, "mqtt")
	}
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	if err = logIn(socket, clientID, token); !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		socket.Close()
		return nil, err
	}
	return newBrokerConn(socket, addr, token), nil
}

func (c *Client) openSocket(ctx context.Context, addr string) (net.Conn, error) {
	u, err := url.Parse(addr)
	if err != nil {
		return nil, err
	}
	if u.Scheme == "mqtt" {
		return new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "1883")))
	}
	var dialer tls.Dialer
	if t, ok := c.http.Transport.(*http.Transport); ok {
		// Cloning the transport waits for its own first edit of these settings, which adds HTTP's protocols.
		if dialer.Config = t.Clone().TLSClientConfig; dialer.Config != nil {
			dialer.Config.NextProtos = nil
		}
	}
	return dialer.DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "8883")))
}

func newClientID() string { return "go-" + rand.Text() }

func logIn(socket net.Conn, clientID, token string) error {
	hello, err := encode(&packets.Connect{
		ProtocolName: "MQTT", ProtocolVersion: 5, CleanStart: true, KeepAlive: keepAlive, ClientID: clientID,
		UsernameFlag: true, Username: "go", PasswordFlag: true, Password: []byte(token),
		Properties: &packets.Properties{ReceiveMaximum: new(uint16(inboxWindow))},
	})
	if err != nil {
		return err
	}
	if _, err := socket.Write(hello); err != nil {
		return err
	}
	first := make([]byte, 1)
	if _, err := io.ReadFull(socket, first); err != nil {
		return err
	}
	if first[0] == tlsAlert {
		return errNeedsMQTTS
	}
	reply, err := packets.ReadPacket(io.MultiReader(bytes.NewReader(first), socket))
	if err != nil {
		return err
	}
	ack, ok := reply.Content.(*packets.Connack)
	if !ok {
		return errors.New("its reply is not a broker's")
	}
	return refusalIn(ack.Properties, ack.ReasonCode)
}

// blame sends the broker of a connection that has ended to the back of the line, if that was its failing.
func (c *Client) blame(conn *brokerConn) {
	cause := context.Cause(conn.life)
	if !errors.Is(cause, errClosed) && !errors.Is(cause, ErrTakenOver) && protocol.ReasonOf(cause) != protocol.Unauthenticated {
		c.brokers.failed(conn.addr)
	}
}

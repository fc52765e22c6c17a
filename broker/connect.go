package broker

import (
	"errors"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/internal/gather"
)

const (
	maxClientIDBytes = 256
	// maxPendingBytes is how much a client may publish ahead of the commit before it is no longer read.
	maxPendingBytes = 512 << 10
	// tlsHandshake is the first byte from a client that expects TLS. No MQTT packet starts with it.
	tlsHandshake = 0x16
)

var errUnwantedTLS = errors.New("the client began a TLS handshake where MQTT was expected")

// logIn reads the CONNECT and answers it. It may have set c.link even if it fails.
func (c *conn) logIn() error {
	pk, err := c.read(maxConnectBytes, c.broker.limits.ConnectTimeout)
	if c.socket.first == tlsHandshake {
		// An answer that is not TLS tells the client its mistake. A mere close could be a broker that is full.
		_, _ = c.socket.Write([]byte{packets.Connack << 4, 3, 0, packets.ErrUnsupportedProtocolVersion.Code, 0})
		return errUnwantedTLS
	}
	if err != nil {
		return err
	}
	if pk.FixedHeader.Type != packets.Connect {
		return packets.ErrProtocolViolationRequireFirstConnect
	}
	c.client.ParseConnect("mqtt", pk)
	if err = checkConnect(&pk); err == nil {
		c.link, err = c.broker.service.Connect(c.life, string(pk.Connect.Password), c.client.ID)
	}
	if err != nil {
		_ = c.broker.mochi.SendConnack(c.client, connackCode(err, c.isV5()), false, nil)
		return err
	}
	c.broker.loggedIn(c)
	c.publishes = gather.New(window, maxPendingBytes, c.commit)
	// No session is ever present: the inbox outlives a connection, and a subscription does not.
	return c.broker.mochi.SendConnack(c.client, packets.CodeSuccess, false, &packets.Properties{
		MaximumPacketSize: maxPacketBytes, RetainAvailableFlag: true, SharedSubAvailableFlag: true, SubIDAvailableFlag: true,
	})
}

func checkConnect(pk *packets.Packet) error {
	switch code := pk.ConnectValidate(); {
	case code == packets.ErrProtocolViolationProtocolVersion:
		return packets.ErrUnsupportedProtocolVersion
	case pk.Connect.WillFlag:
		return packets.Code{Code: packets.ErrNotAuthorized.Code, Reason: "wills are not allowed"}
	case code != packets.CodeSuccess:
		return code
	case len(pk.Connect.ClientIdentifier) > maxClientIDBytes:
		return packets.ErrClientIdentifierNotValid
	case pk.Properties.AuthenticationMethod != "":
		return packets.ErrBadAuthenticationMethod
	}
	return nil
}

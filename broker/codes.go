package broker

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// refusalCode is one that a PUBACK and a DISCONNECT can both have. Its text is the protocol's reason, a colon and the message.
func refusalCode(err error) packets.Code {
	code, reason := packets.ErrUnspecifiedError, protocol.ReasonOf(err)
	switch reason {
	case "":
		return code
	case protocol.Unauthenticated, protocol.Forbidden:
		code = packets.ErrNotAuthorized
	case protocol.NotFound:
		code = packets.ErrTopicNameInvalid
	case protocol.QuotaExceeded, protocol.RateLimited:
		code = packets.ErrQuotaExceeded
	case protocol.TooLarge:
		code = packets.ErrImplementationSpecificError
	}
	code.Reason = fmt.Sprint(reason, ": ", err)
	return code
}

func disconnectCode(cause error) packets.Code {
	if code, ok := errors.AsType[packets.Code](cause); ok {
		return code
	}
	code := refusalCode(cause)
	switch {
	case errors.Is(cause, service.ErrTakenOver):
		return packets.ErrSessionTakenOver
	case protocol.ReasonOf(cause) == protocol.NotReady:
		code.Code = packets.ErrUseAnotherServer.Code
	}
	return code
}

func connackCode(err error, v5 bool) packets.Code {
	code, ours := errors.AsType[packets.Code](err)
	if !ours {
		code = packets.Code{Code: packets.ErrServerUnavailable.Code, Reason: refusalCode(err).Reason}
		if protocol.ReasonOf(err) == protocol.Unauthenticated {
			code.Code = packets.ErrBadUsernameOrPassword.Code
		}
	}
	switch {
	case v5:
		return code
	case code.Code == packets.ErrUnsupportedProtocolVersion.Code:
		return packets.Err3UnsupportedProtocolVersion
	case code.Code == packets.ErrClientIdentifierNotValid.Code:
		return packets.Err3ClientIdentifierNotValid
	case code.Code == packets.ErrServerUnavailable.Code:
		return packets.Err3ServerUnavailable
	}
	return packets.Err3NotAuthorized
}

// subackCode is that of a filter which was refused.
func subackCode(err error, v5 bool) byte {
	if code := refusalCode(err).Code; v5 && (code == packets.ErrNotAuthorized.Code || code == packets.ErrQuotaExceeded.Code) {
		return code
	}
	return packets.ErrUnspecifiedError.Code
}

func readError(err error) error {
	_, broken := errors.AsType[*net.OpError](err)
	switch _, coded := errors.AsType[packets.Code](err); {
	case err == nil || coded:
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return packets.ErrKeepAliveTimeout
	case broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return errLeft
	}
	return packets.ErrMalformedPacket
}

package api

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"reflect"
	"time"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/service"
)

// backupRoutes stream, so their limits are on each wait for the client, and not on the whole.
func backupRoutes() []Route {
	down := Route{
		Name: string(protocol.RouteBackup), Method: protocol.RouteBackup.Method(), Path: protocol.RouteBackup.Path(),
		Tier: service.Admin, Read: true, Summary: "Download a backup", Download: protocol.BackupType,
		Request: reflect.TypeFor[protocol.Empty](), Reply: reflect.TypeFor[protocol.Backup](), run: sendBackup,
	}
	up := Route{
		Name: string(protocol.RouteRestore), Method: protocol.RouteRestore.Method(), Path: protocol.RouteRestore.Path(),
		Tier: service.Admin, Summary: "Replace the cluster's state with a backup", Upload: protocol.BackupType,
		Request: reflect.TypeFor[protocol.RestoreRequest](), Reply: reflect.TypeFor[protocol.Contents](), run: takeBackup,
	}
	return []Route{down, up}
}

func sendBackup(x *exchange) ([]byte, error) {
	if err := bind(x, new(protocol.Empty)); err != nil {
		return nil, err
	}
	x.setHeader("Content-Type", protocol.BackupType)
	x.begin(http.StatusOK)
	if x.call.Backup(download{x}) != nil {
		panic(http.ErrAbortHandler) // the client has gone or stalled, and must not take this for the end
	}
	return nil, nil
}

type download struct{ x *exchange }

func (d download) Write(b []byte) (int, error) {
	d.x.extendReply()
	return d.x.w.Write(b)
}

func takeBackup(x *exchange) ([]byte, error) {
	var request protocol.RestoreRequest
	if err := bindParams(x, &request); err != nil {
		return nil, err
	}
	limit := x.call.MaxBackupBytes()
	if x.r.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	body := &upload{x: x, limit: limit}
	x.conn.setWorking(true)
	defer x.conn.setWorking(false)
	contents, err := x.call.Restore(x.r.Context(), &request, body)
	if err := cmp.Or(body.failure, err); err != nil {
		return nil, err
	}
	return success(x, &contents)
}

// upload is a body of any length up to its limit.
type upload struct {
	x           *exchange
	read, limit int64
	failure     error
}

func (u *upload) Read(b []byte) (int, error) {
	if u.x.bodyRead {
		return 0, io.EOF
	}
	patience := u.x.server.http.ReadTimeout
	_ = http.NewResponseController(u.x.w).SetReadDeadline(time.Now().Add(patience)) // net/http lifts it at the end of the body
	n, err := u.x.r.Body.Read(b)
	switch u.read += int64(n); {
	case u.read > u.limit:
		u.failure = tooLarge(u.limit)
	case errors.Is(err, io.EOF):
		u.x.bodyRead = true
	case errors.Is(err, os.ErrDeadlineExceeded):
		u.failure = protocol.Errorf(protocol.MalformedBody, "no more of the backup arrived within %s", patience)
	}
	return n, cmp.Or(u.failure, err)
}

package api

import (
	"net/http"

	"github.com/skillcenter/skillcenter/protocol"
)

func health(x *exchange) error {
	x.send(http.StatusOK, []byte(`{"status":"ok"}`))
	return nil
}

func ready(x *exchange) error {
	if !x.server.service.Ready() {
		return protocol.Errorf(protocol.NotReady, "this replica has no leader, has not caught up, or is stopping")
	}
	x.send(http.StatusOK, []byte(`{"status":"ready"}`))
	return nil
}

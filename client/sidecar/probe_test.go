package sidecar_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/skillcenter/skillcenter/client/sidecar"
)

func TestAProbePassesOnlyOnSuccess(t *testing.T) {
	t.Parallel()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Location", "/200")
		w.WriteHeader(status)
	}))
	defer service.Close()
	for status, healthy := range map[string]bool{"200": true, "204": true, "302": false, "404": false, "503": false} {
		probe, err := sidecar.Probe(service.URL + "/" + status)
		if err != nil {
			t.Fatal(err)
		}
		if err := probe(t.Context()); (err == nil) != healthy {
			t.Errorf("status %s gave %v", status, err)
		}
	}
}

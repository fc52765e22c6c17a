package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/client/bridge/bridgetest"
	"github.com/skillcenter/skillcenter/internal/testcert"
)

func TestTLSFromServeToACall(t *testing.T) {
	t.Parallel()
	ca := testcert.NewCA(t)
	pair, sh := ca.Issue("sc"), newShell(t)
	sh.onFreePorts().with("SC_TLS_CERT="+pair.CertFile).start("serve").exits(1, "needs --tls-key", "SC_TLS_CERT")
	server := sh.onFreePorts().with("SC_TLS_KEY="+pair.KeyFile).start("serve", "--tls-cert", pair.CertFile)
	url, broker := server.prints(`HTTP +(https://\S+)`), server.prints(`MQTT +(mqtts://\S+)`)
	must(t, os.Rename(ca.File, filepath.Join(sh.dir, "ca.pem")))
	sh.eventuallySucceeds("ready", "--addr", strings.TrimPrefix(url, "https://"), "--ca-cert", "ca.pem")

	welcomed := strings.Fields(strings.ReplaceAll(server.prints(`\$\(skillcenter (env .*)\)`), "'", ""))
	sh.start(welcomed...).exits(0, "SC_MQTT_URLS='"+broker, "SC_CA_CERT='"+pair.CertFile)
	user := newShell(t) // in another folder
	for name, value := range decoded[map[string]string](sh.start("env", "--json", "--addr", url, "--ca-cert", "ca.pem")) {
		user = user.with(name + "=" + value)
	}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"said":"hello"}`) }))
	defer service.Close()
	user.write("greet.yaml", "skillId: greet")
	node := user.start("node", "--sys-id", "greeter", "--port", "1", "--skills", "greet.yaml", "--forward", service.URL)
	node.prints("is live")
	user.start("call", "greet", "{}").exits(0, "hello")
	user.start("watch", "--once").exits(0, "greeter-1")

	wary := user.with("SC_CA_CERT=" + testcert.NewCA(t).File)
	wary.start("ready").exits(1, "unknown authority", "--ca-cert")
	wary.start("node", "--sys-id", "other", "--port", "1").exits(1, "unknown authority", "--ca-cert")
	wary.start(append([]string{"provide", "--sys-id", "tools", "--"}, bridgetest.Command()...)...).exits(1, "unknown authority")
	user.start("drain", "greeter-1", "--addr", strings.Replace(url, "https", "http", 1)).exits(1, "use https://")
	user.start("status", "--ca-cert", pair.KeyFile).exits(2, "--ca-cert", pair.KeyFile, "no PEM certificate")
	node.terminate()
	server.terminate()
}

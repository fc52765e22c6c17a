package replica_test

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/paho"

	"github.com/skillcenter/skillcenter/internal/testcert"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func onTLS(t *testing.T, pair testcert.Pair) replica.Config {
	cfg := lone(t)
	cfg.MQTTAddr, cfg.TLSCert, cfg.TLSKey = anyPort, pair.CertFile, pair.KeyFile
	return cfg
}

// reach connects with no TLS, and for 5 s: half of a replica's default deadlines.
func reach(t *testing.T, addr string) net.Conn {
	t.Helper()
	socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(5 * time.Second))
	return socket
}

func shake(t *testing.T, addr string, cfg *tls.Config) (*tls.Conn, error) {
	t.Helper()
	cfg.ServerName = "127.0.0.1"
	socket := tls.Client(reach(t, addr), cfg)
	return socket, socket.HandshakeContext(t.Context())
}

func expectHangUp(t *testing.T, socket net.Conn) {
	t.Helper()
	if _, err := io.Copy(io.Discard, socket); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%s kept the connection", socket.RemoteAddr())
	}
}

func TestTLSSettingsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	ca := testcert.NewCA(t)
	pair, other := ca.Issue("one"), ca.Issue("other")
	absent, locked := filepath.Join(pair.Dir, "absent.pem"), filepath.Join(pair.Dir, "locked.pem")
	if err := os.WriteFile(locked, pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: []byte("opaque")}), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, bad := range [][]string{
		{pair.CertFile, "", "needs --tls-key"},
		{"", pair.KeyFile, "needs --tls-cert"},
		{absent, pair.KeyFile, "--tls-cert: open " + absent},
		{pair.CertFile, pair.Dir, "--tls-key: ", pair.Dir},
		{pair.CertFile, other.KeyFile, "--tls-key " + other.KeyFile, "does not match"},
		{pair.KeyFile, pair.CertFile, "--tls-cert " + pair.KeyFile, "switched"},
		{pair.CertFile, locked, "--tls-key " + locked, "passphrase"},
	} {
		refused(t, onTLS(t, testcert.Pair{CertFile: bad[0], KeyFile: bad[1]}), bad[2:]...)
	}
	cfg := onTLS(t, pair)
	cfg.MQTTURL = "mqtt://127.0.0.1:1883"
	refused(t, cfg, "--advertise-mqtt", "mqtts://")
}

func TestTLSServesStockClientsThroughARenewal(t *testing.T) {
	t.Parallel()
	ca := testcert.NewCA(t)
	pair, renewed := ca.Issue("old"), ca.Issue("renewed")
	r := start(t, onTLS(t, pair))
	if r.URL() != "https://"+r.HTTPAddr() || r.MQTTURL() != "mqtts://"+r.MQTTAddr() {
		t.Errorf("it advertises %s and %s", r.URL(), r.MQTTURL())
	}
	web, err := shake(t, r.HTTPAddr(), &tls.Config{RootCAs: ca.Pool, NextProtos: []string{"h2", "http/1.1"}})
	if got := web.ConnectionState().NegotiatedProtocol; err != nil || got != "http/1.1" {
		t.Errorf("negotiated %q, %v", got, err)
	}
	if _, err := shake(t, r.HTTPAddr(), &tls.Config{RootCAs: ca.Pool, MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}); err == nil {
		t.Error("TLS 1.1 was accepted")
	}
	socket, err := shake(t, r.MQTTAddr(), &tls.Config{RootCAs: ca.Pool, MaxVersion: tls.VersionTLS12})
	if err != nil {
		t.Fatal(err)
	}
	_ = socket.SetDeadline(time.Time{})
	stock := paho.NewClient(paho.ClientConfig{Conn: socket})
	if _, err := stock.Connect(t.Context(), &paho.Connect{ClientID: "stock", PasswordFlag: true, Password: []byte(r.Credentials().AppToken)}); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = stock.Disconnect(&paho.Disconnect{}) }()

	if err := errors.Join(os.Rename(renewed.CertFile, pair.CertFile), os.Rename(renewed.KeyFile, pair.KeyFile)); err != nil {
		t.Fatal(err)
	}
	for _, addr := range []string{r.HTTPAddr(), r.MQTTAddr()} {
		replicatest.Eventually(t, "the renewed certificate", func() bool {
			socket, err := shake(t, addr, &tls.Config{RootCAs: ca.Pool})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = socket.Close() }()
			return socket.ConnectionState().PeerCertificates[0].Subject.CommonName == "renewed"
		})
	}
	if _, err := stock.Publish(t.Context(), &paho.Publish{Topic: "ooder/event/A2A/review", QoS: 1}); err != nil {
		t.Errorf("the connection from before the renewal gave %v", err)
	}
}

func TestTLSHandshakeThatStallsMeetsTheFirstDeadline(t *testing.T) {
	t.Parallel()
	cfg := onTLS(t, testcert.NewCA(t).Issue("sc"))
	cfg.HTTPLimits.HeaderTimeout, cfg.MQTTLimits.ConnectTimeout = 50*time.Millisecond, 50*time.Millisecond
	r := start(t, cfg)
	for _, addr := range []string{r.HTTPAddr(), r.MQTTAddr()} {
		silent, begun := reach(t, addr), reach(t, addr)
		_, _ = begun.Write([]byte{0x16, 3, 1, 1, 0}) // it may have been closed already
		expectHangUp(t, silent)
		expectHangUp(t, begun)
	}
}

func TestTLSHandshakeThatStallsIsDisplaced(t *testing.T) {
	t.Parallel()
	ca := testcert.NewCA(t)
	cfg := onTLS(t, ca.Issue("sc"))
	cfg.HTTPLimits.Connections, cfg.MQTTLimits.Connections = 1, 1
	r := start(t, cfg)
	for _, addr := range []string{r.HTTPAddr(), r.MQTTAddr()} {
		stalled := reach(t, addr)
		if _, err := shake(t, addr, &tls.Config{RootCAs: ca.Pool}); err != nil {
			t.Errorf("the newcomer got %v", err)
		}
		expectHangUp(t, stalled)
	}
}

func TestTLSHandshakesThatFailDoNotFillTheLog(t *testing.T) {
	t.Parallel()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })
	cfg := onTLS(t, testcert.NewCA(t).Issue("sc"))
	cfg.Logger = slog.New(slog.NewTextHandler(log, nil))
	r := start(t, cfg)
	for range 50 {
		for _, addr := range []string{r.HTTPAddr(), r.MQTTAddr()} {
			socket := reach(t, addr)
			_, _ = io.WriteString(socket, "GET / HTTP/1.1\r\n\r\n")
			expectHangUp(t, socket)
			socket.Close()
		}
	}
	text, err := os.ReadFile(log.Name())
	if lines := strings.Count(string(text), "source="); err != nil || lines < 2 || lines > 20 || !strings.Contains(string(text), "a TLS handshake failed") {
		t.Errorf("100 failures gave %d lines (%v):\n%s", lines, err, text)
	}
}

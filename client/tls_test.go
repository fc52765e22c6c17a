package client_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/internal/testcert"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
	"github.com/skillcenter/skillcenter/replica/replicatest"
)

func serving(pair testcert.Pair) func(*replica.Config) {
	return func(cfg *replica.Config) { cfg.TLSCert, cfg.TLSKey = pair.CertFile, pair.KeyFile }
}

func TestTLSMistakesAreExplainedAtOnceAndApplyNothing(t *testing.T) {
	ca := testcert.NewCA(t)
	one := func(tune ...func(*replica.Config)) *replica.Replica {
		return replicatest.Start(t, 1, tune...).Replicas[0]
	}
	center := startCenter(t, 1, serving(ca.Issue("sc")))
	secure := center.Replicas[0]
	for _, mistake := range []struct {
		at                  *replica.Replica
		roots               *x509.CertPool
		s, onHTTP, onBroker string
	}{
		{secure, testcert.NewCA(t).Pool, "s", "--ca-cert", "--ca-cert"},
		{secure, ca.Pool, "", "use https://", "use mqtts://"},
		{one(), ca.Pool, "s", "use http://", "use mqtt://"},
		{one(serving(ca.Issue("expired", testcert.Expired))), ca.Pool, "s", "renew", "renew"},
		{one(serving(ca.Issue("nameless", func(c *x509.Certificate) { c.IPAddresses = nil }))), ca.Pool, "s", "use a name", "use a name"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		expect := func(what string, err error, advice string) {
			t.Helper()
			if !errors.Is(err, client.ErrTLS) || !errors.Is(err, client.ErrUnreachable) || protocol.ReasonOf(err) != "" ||
				ctx.Err() != nil || !strings.Contains(err.Error(), advice) {
				t.Fatalf("%s gave %v; want %q, with no retries", what, err, advice)
			}
		}
		cfg := client.Config{RootCAs: mistake.roots, Brokers: []string{"mqtt" + mistake.s + "://" + mistake.at.MQTTAddr()}, RetryFor: time.Hour}
		c := connect(t, cfg, "http"+mistake.s+"://"+mistake.at.HTTPAddr())
		_, err := c.Call(ctx, pay(`{"text":"`+strings.Repeat("x", 500_000)+`"}`))
		expect("a large write", err, mistake.onHTTP)
		_, err = client.StartNode(ctx, c, center.config("pay"))
		expect("StartNode", err, mistake.onHTTP)
		_, err = client.StartMirror(ctx, c, client.MirrorConfig{})
		expect("StartMirror", err, mistake.onHTTP)
		expect("Send", c.Send(ctx, "ocr-1", text("hello")), mistake.onBroker)
		_, err = c.Listen(ctx, func(context.Context, protocol.Message) error { return nil })
		expect("Listen", err, mistake.onBroker)
		cancel()
	}
}

func TestTLSMistakeAtOneAddressLeavesTheOthersTheirTurns(t *testing.T) {
	untrusted := startCenter(t, 1, serving(testcert.NewCA(t).Issue("sc"))).Replicas[0]
	electing := script(t, refuses(protocol.NoLeader), succeeds())
	must(t, update(t.Context(), connect(t, client.Config{}, electing.url, untrusted.URL()), nil))

	down := refusingAddr(t)
	cfg := client.Config{Brokers: []string{strings.TrimPrefix(down, "http://"), untrusted.MQTTURL()}, RetryFor: time.Millisecond}
	c := connect(t, cfg, down, untrusted.URL())
	for _, err := range []error{update(t.Context(), c, nil), c.Send(t.Context(), "ocr-1", text("hello"))} {
		if errors.Is(err, client.ErrTLS) || !errors.Is(err, client.ErrUnreachable) || !strings.Contains(err.Error(), "--ca-cert") {
			t.Errorf("got %v; want an outage that mentions the certificate", err)
		}
	}
}

func TestTLSTroubleIsWaitedOutByANodeThatHasJoined(t *testing.T) {
	ca := testcert.NewCA(t)
	center := startCenter(t, 1, serving(ca.Issue("sc")), func(cfg *replica.Config) { cfg.NodeTTL = time.Second })
	var refusing atomic.Bool
	var refusedHTTP, refusedMQTT atomic.Int64
	verify := func(state tls.ConnectionState) error {
		if !refusing.Load() {
			return nil
		}
		map[bool]*atomic.Int64{true: &refusedHTTP, false: &refusedMQTT}[state.NegotiatedProtocol != ""].Add(1)
		return &tls.CertificateVerificationError{Err: x509.UnknownAuthorityError{}}
	}
	own := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: ca.Pool, NextProtos: []string{"http/1.1"}, VerifyConnection: verify},
	}}
	life, end := context.WithCancel(t.Context())
	defer end()
	node, err := client.StartNode(life, connect(t, client.Config{HTTPClient: own}, center.URLs()...), center.config("pay"))
	must(t, err)
	inbox := make(chan string, 1)
	subscription, err := node.Receive(life, func(_ context.Context, m protocol.Message) error {
		select {
		case inbox <- string(m.Payload):
		default: // a spare copy
		}
		return nil
	})
	must(t, err)

	refusing.Store(true)
	center.Restart(0)
	replicatest.Eventually(t, "refused handshakes", func() bool { return refusedHTTP.Load() > 2 && refusedMQTT.Load() > 2 })
	refusing.Store(false)
	sender := connect(t, client.Config{RootCAs: ca.Pool, AppToken: center.Credentials.AppToken}, center.Replicas[0].HTTPAddr())
	must(t, sender.Send(life, node.ID(), text("hello")))
	replicatest.Eventually(t, "the message", func() bool { return len(inbox) > 0 })
	end()
	must(t, errors.Join(subscription.Wait(), node.Wait()))
}

func TestTLSTrustComesFromABundleAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	first, second := testcert.NewCA(t), testcert.NewCA(t)
	var bundle []byte
	want := x509.NewCertPool()
	for _, ca := range []*testcert.CA{first, second} {
		text, err := os.ReadFile(ca.File)
		must(t, err)
		want.AppendCertsFromPEM(text)
		bundle = append(bundle, "\uFEFF"+strings.ReplaceAll(string(text), "\n", "\r\n")+"\r\n"...)
	}
	must(t, os.WriteFile(first.File, bundle, 0o600))
	if got, err := client.ReadCAs(first.File); err != nil || !got.Equal(want) {
		t.Errorf("the bundle did not give both CAs: %v", err)
	}
	key := first.Issue("sc").KeyFile
	if _, err := client.ReadCAs(key); err == nil || !strings.Contains(err.Error(), key) {
		t.Errorf("a key gave %v", err)
	}
	if _, err := client.New(client.Config{Addrs: []string{"127.0.0.1:1"}, RootCAs: want, HTTPClient: &http.Client{}}); err == nil {
		t.Error("RootCAs were taken beside an HTTPClient that would not use them")
	}
}

package replica

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/skillcenter/skillcenter/api"
	"github.com/skillcenter/skillcenter/broker"
	"github.com/skillcenter/skillcenter/cluster"
	"github.com/skillcenter/skillcenter/protocol"
)

// Config describes a replica. Without a Secret, one that joins no other keeps its own in DataDir.
type Config struct {
	cluster.Config
	// HTTPAddr and MQTTAddr are bound; port 0 picks a free one. With no MQTTAddr there is no broker.
	HTTPAddr, MQTTAddr string
	HTTPLimits         api.Limits
	MQTTLimits         broker.Limits
	// TLSCert and TLSKey are PEM files that put both listeners on TLS. They are read again when they change.
	TLSCert, TLSKey string
	// Overrides that are not empty replace the credentials that come from the secret.
	Overrides protocol.Credentials
	// Audit lets through, and counts, node and app requests that have no valid credential.
	Audit bool
	// RosterOwner, IntrospectionURL, MaxTombstones and IdempotencyWindow are as in service.Config.
	RosterOwner, IntrospectionURL string
	MaxTombstones                 int
	IdempotencyWindow             time.Duration
	SDKAnonymousReads             bool
}

func (cfg *Config) check() error {
	if cfg.DataDir == "" {
		return errors.New("--data-dir is empty")
	}
	if _, _, err := net.SplitHostPort(cfg.HTTPAddr); err != nil {
		return fmt.Errorf("--http %q is not host:port", cfg.HTTPAddr)
	}
	if _, _, err := net.SplitHostPort(cfg.MQTTAddr); err != nil && cfg.MQTTAddr != "" {
		return fmt.Errorf("--mqtt %q is not host:port", cfg.MQTTAddr)
	}
	if cfg.TLSCert != "" && cfg.TLSKey == "" {
		return fmt.Errorf("--tls-cert %s needs --tls-key", cfg.TLSCert)
	}
	if cfg.TLSKey != "" && cfg.TLSCert == "" {
		return fmt.Errorf("--tls-key %s needs --tls-cert", cfg.TLSKey)
	}
	if cfg.IdempotencyWindow < 0 {
		return errors.New("--idempotency-window is negative")
	}
	if cfg.Secret == "" && len(cfg.Join) > 0 {
		return errors.New("--join needs the cluster's secret: set SC_SECRET or --secret-file")
	}
	if err := protocol.CheckID("--roster-owner", cmp.Or(cfg.RosterOwner, DefaultRosterOwner)); err != nil {
		return err
	}
	if cfg.IntrospectionURL != "" && !isURL(cfg.IntrospectionURL, "http") {
		return errors.New("--app-introspection-url is not a URL like https://host/introspect") // it may hold a password
	}
	for _, given := range []struct{ name, value string }{
		{"the cluster secret", string(cfg.Secret)},
		{"SC_ADMIN_TOKEN", cfg.Overrides.AdminToken},
		{"SC_APP_TOKEN", cfg.Overrides.AppToken},
		{"SC_ACTIVATION_CODE", cfg.Overrides.ActivationCode},
	} {
		if err := protocol.Secret(given.value).Check(given.name); err != nil && given.value != "" {
			return err
		}
	}
	return nil
}

func isURL(text, scheme string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == scheme || u.Scheme == scheme+"s") && u.Hostname() != ""
}

// advertisedURL is what clients are told of the listener for a scheme: the URL given, or one made from where it is bound.
func (cfg *Config) advertisedURL(scheme, given, addr string, l net.Listener) (string, error) {
	bound, flag := l.Addr().(*net.TCPAddr), "--advertise-"+scheme
	if cfg.TLSCert != "" {
		if isURL(given, scheme) && !isURL(given, scheme+"s") {
			return "", fmt.Errorf("%s %q must start with %ss://, since --tls-cert is set", flag, given, scheme)
		}
		scheme += "s"
	}
	if given != "" {
		if !isURL(given, scheme) || strings.ContainsAny(given, "?#") {
			return "", fmt.Errorf("%s %q is not a URL like %s://host:%d", flag, given, scheme, bound.Port)
		}
		return strings.TrimRight(given, "/"), nil
	}
	advertise := cfg.Advertise
	if bound.IP.IsLoopback() {
		advertise = "" // no other address leads to it
	}
	host, err := cluster.AdvertiseHost(advertise, addr)
	if err != nil {
		return "", err
	}
	return scheme + "://" + net.JoinHostPort(host, strconv.Itoa(bound.Port)), nil
}

func (cfg *Config) credentials() protocol.Credentials {
	defaults := cfg.Secret.Credentials()
	return protocol.Credentials{
		AdminToken:     cmp.Or(cfg.Overrides.AdminToken, defaults.AdminToken),
		AppToken:       cmp.Or(cfg.Overrides.AppToken, defaults.AppToken),
		ActivationCode: cmp.Or(cfg.Overrides.ActivationCode, defaults.ActivationCode),
	}
}

package main

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skillcenter/skillcenter/client"
	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/replica"
)

const (
	defaultHTTP    = "127.0.0.1:8125"
	defaultDataDir = "./skillcenter-data"
	// commandRetry rides out an election without keeping a person waiting for a cluster that is down.
	commandRetry = 3 * time.Second

	varCACert     = "SC_CA_CERT"
	varSecret     = "SC_SECRET"
	varAdminToken = "SC_ADMIN_TOKEN"
	varAppToken   = "SC_APP_TOKEN"
	varActivation = "SC_ACTIVATION_CODE"
)

// target is the cluster that a command talks to, and where its secret is.
type target struct {
	addr, mqtt, caCert, secretFile, dataDir string
}

func (t *target) addrFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&t.addr, "addr", "", "comma-separated `URLs` of replicas (default $SC_ADDR, else http://"+defaultHTTP+")")
	cmd.Flags().StringVar(&t.caCert, "ca-cert", "", "PEM `file` of the CAs to trust in place of the system's; makes https the default (default $"+varCACert+")")
}

func (t *target) mqttFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&t.mqtt, "mqtt", variable("SC_MQTT_URLS"), "comma-separated `URLs` of brokers to try before those that the cluster names, or $SC_MQTT_URLS")
}

func (t *target) flags(cmd *cobra.Command) {
	t.addrFlags(cmd)
	cmd.Flags().StringVar(&t.secretFile, "secret-file", "", "`file` with the cluster secret (default $SC_SECRET_FILE)")
	cmd.Flags().StringVar(&t.dataDir, "data-dir", "", "`folder` of a replica that made its own secret (default $SC_DATA_DIR, else "+defaultDataDir+")")
}

func (t *target) caFile() string { return cmp.Or(t.caCert, variable(varCACert)) }

// rootCAs are nil if the system's are to be trusted.
func (t *target) rootCAs() (*x509.CertPool, error) {
	if t.caFile() == "" {
		return nil, nil
	}
	roots, err := client.ReadCAs(t.caFile())
	if err != nil {
		return nil, usagef("--ca-cert or %s: %v", varCACert, err)
	}
	return roots, nil
}

func (t *target) connect(cred protocol.Credentials) (*client.Client, error) {
	roots, err := t.rootCAs()
	if err != nil {
		return nil, err
	}
	addrs := commaList(cmp.Or(t.addr, variable("SC_ADDR"), defaultHTTP))
	c, err := client.New(client.Config{
		Addrs: addrs, Brokers: commaList(t.mqtt), RootCAs: roots, AppToken: cred.AppToken, AdminToken: cred.AdminToken, RetryFor: commandRetry,
	})
	switch {
	case err != nil && t.mqtt != "":
		return nil, usagef("--addr, --mqtt, SC_ADDR or SC_MQTT_URLS: %v", err)
	case err != nil:
		return nil, usagef("--addr or SC_ADDR: %v", err)
	}
	return c, nil
}

// connectNode gives a node its activation code, and its client no other credential.
func (t *target) connectNode(n *client.NodeConfig) (*client.Client, error) {
	cred, err := t.credentials(func(c protocol.Credentials) bool { return c.ActivationCode != "" })
	if err != nil {
		return nil, needing(varActivation, err)
	}
	n.ActivationCode = cred.ActivationCode
	return t.connect(protocol.Credentials{})
}

// credentialVariables are the credentials that the environment sets. The others are empty.
func credentialVariables() (cred protocol.Credentials, err error) {
	read := func(name string) string {
		if strings.ContainsFunc(variable(name), protocol.Steers) {
			err = usagef("%s holds a control character", name)
		}
		return variable(name)
	}
	cred = protocol.Credentials{AdminToken: read(varAdminToken), AppToken: read(varAppToken), ActivationCode: read(varActivation)}
	return cred, err
}

// secretVariable is the secret that the environment sets, if it sets one.
func secretVariable() (protocol.Secret, error) {
	secret := protocol.Secret(variable(varSecret))
	if secret == "" {
		return "", nil
	}
	return secret, secret.Check(varSecret)
}

// errNoSecret means that nothing named a secret, and the data directory has none.
var errNoSecret = errors.New("there is no cluster secret")

// credentials are those of the environment. Unless they are enough, the secret supplies the rest.
func (t *target) credentials(enough func(protocol.Credentials) bool) (protocol.Credentials, error) {
	cred, err := credentialVariables()
	if err != nil || enough(cred) {
		return cred, err
	}
	secret, err := t.secret()
	if err != nil {
		return cred, err
	}
	derived := secret.Credentials()
	return protocol.Credentials{
		AdminToken:     cmp.Or(cred.AdminToken, derived.AdminToken),
		AppToken:       cmp.Or(cred.AppToken, derived.AppToken),
		ActivationCode: cmp.Or(cred.ActivationCode, derived.ActivationCode),
	}, nil
}

func (t *target) secret() (protocol.Secret, error) {
	if secret, err := secretVariable(); secret != "" {
		return secret, err
	}
	if file := cmp.Or(t.secretFile, variable("SC_SECRET_FILE")); file != "" {
		return replica.ReadSecret(file)
	}
	dir := cmp.Or(t.dataDir, variable("SC_DATA_DIR"), defaultDataDir)
	secret, err := replica.ReadSecret(filepath.Join(dir, replica.SecretFile))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w in %s", errNoSecret, dir)
	}
	return secret, err
}

// needing adds to a missing secret the advice to set it, or the credentials that it would have given.
func needing(variables string, err error) error {
	if errors.Is(err, errNoSecret) {
		return hintedError{err, "set " + variables + ", or give the secret by SC_SECRET, --secret-file or --data-dir"}
	}
	return err
}

package protocol

import (
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"unicode/utf8"
)

// MinSecretLength applies to the cluster secret and to credentials that override the default ones.
const MinSecretLength = 16

// Secret is the cluster secret, from which every key and default credential is derived.
type Secret string

// String keeps the secret out of logs and messages.
func (Secret) String() string { return "[secret]" }

// MarshalText keeps the secret out of JSON.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// Check refuses a secret that is too short. The name says where it came from.
func (s Secret) Check(name string) error {
	if n := utf8.RuneCountInString(string(s)); n < MinSecretLength {
		return fmt.Errorf("%s has %d characters, and needs at least %d", name, n, MinSecretLength)
	}
	return nil
}

// Key is 32 bytes of HKDF-SHA256, different for each purpose.
func (s Secret) Key(purpose string) []byte {
	key, err := hkdf.Key(sha256.New, []byte(s), []byte("skillcenter"), purpose, sha256.Size)
	if err != nil {
		panic(err) // only for a length that HKDF cannot give
	}
	return key
}

// Credentials are the three built-in credentials.
type Credentials struct {
	AdminToken, AppToken, ActivationCode string
}

// Credentials are the defaults that the secret stands for.
func (s Secret) Credentials() Credentials {
	derive := func(name string) string {
		return "sc_" + name + "_" + base64.RawURLEncoding.EncodeToString(s.Key("credential "+name))
	}
	return Credentials{AdminToken: derive("admin"), AppToken: derive("app"), ActivationCode: derive("activation")}
}

package protocol_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
)

const secret protocol.Secret = "0123456789abcdef"

func TestSecretIsNeverPrinted(t *testing.T) {
	t.Parallel()
	holder := struct{ Secret protocol.Secret }{secret}
	text, err := protocol.Marshal(holder)
	if shown := fmt.Sprintf("%s %v %+v %q", text, holder, holder, secret); err != nil || strings.Contains(shown, string(secret)) {
		t.Errorf("got %s, %v", shown, err)
	}
	if err := secret.Check("SC_SECRET"); err != nil {
		t.Error(err)
	}
	if err := secret[1:].Check("SC_SECRET"); err == nil || strings.Contains(err.Error(), string(secret[1:])) {
		t.Errorf("a short secret gives %v", err)
	}
}

// An upgrade that derived other credentials would lock out every client.
func TestCredentialVectors(t *testing.T) {
	t.Parallel()
	want := protocol.Credentials{
		AdminToken:     "sc_admin_yNNcKQDwbwaa5bqU5UCfFe5ca1JAToGlHvlVOXHofKU",
		AppToken:       "sc_app_HNoi7SQ8VD8klumyc_8-sHlMXlxkeEBr9S2h5mAsZbY",
		ActivationCode: "sc_activation_yj8ofd6gsTpMAeUz7GxSXUzOowhciYhNudo4aZJelaA",
	}
	if got := secret.Credentials(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

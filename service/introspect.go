package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

const (
	// builtinPrefix starts the credentials that come from the cluster secret.
	builtinPrefix = "sc_"

	introspectionTimeout = 3 * time.Second
	// How long an answer is kept, for an active token and for any other.
	activeLife, inactiveLife = 30 * time.Second, 2 * time.Second
	// maxVerdicts bounds the cache, which is emptied when it is full.
	maxVerdicts           = 10_000
	maxIntrospections     = 32 // at once
	maxIntrospectionBytes = 64 << 10
)

// verdict is what the endpoint said of a token.
type verdict struct {
	caller string // empty if the token is not active
	until  time.Time
}

// introspector asks an RFC 7662 endpoint about app tokens that are not the cluster's own.
type introspector struct {
	url      string
	http     *http.Client
	log      *slog.Logger
	warnings rate.Sometimes
	flights  singleflight.Group

	mu       sync.Mutex
	verdicts map[[sha256.Size]byte]verdict
}

func newIntrospector(endpoint string, log *slog.Logger) *introspector {
	return &introspector{
		url: endpoint, log: log, warnings: rate.Sometimes{Interval: 10 * time.Second}, verdicts: map[[sha256.Size]byte]verdict{},
		http: &http.Client{
			Timeout:       introspectionTimeout,
			Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, MaxConnsPerHost: maxIntrospections, IdleConnTimeout: activeLife},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

func (v *introspector) verify(ctx context.Context, credential string) (*caller, error) {
	// One of ours that was mistyped, or sent to the wrong route, is not for a third party to see.
	own := []string{sessionPrefix, credentialPrefix, tokenPrefix, referencePrefix, builtinPrefix}
	if slices.ContainsFunc(own, func(prefix string) bool { return strings.HasPrefix(credential, prefix) }) {
		return nil, nil
	}
	key := sha256.Sum256([]byte(credential))
	said, known := v.recall(key)
	if !known {
		shared, err, _ := v.flights.Do(string(key[:]), func() (any, error) { return v.ask(context.WithoutCancel(ctx), credential) })
		if err != nil {
			v.warnings.Do(func() { v.log.Warn("cannot check app tokens at --app-introspection-url", "error", err) })
			return nil, protocol.Errorf(protocol.NotReady, "the token cannot be checked, because the introspection endpoint gave no answer")
		}
		said = shared.(verdict)
		v.keep(key, said)
	}
	if said.caller == "" {
		return nil, protocol.Errorf(protocol.Unauthenticated, "the token is not one of this cluster's, and is not active at its introspection endpoint")
	}
	return &caller{actor: fsm.Actor{Name: said.caller}}, nil
}

func (v *introspector) recall(key [sha256.Size]byte) (verdict, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	said := v.verdicts[key]
	return said, time.Now().Before(said.until)
}

func (v *introspector) keep(key [sha256.Size]byte, said verdict) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.verdicts) >= maxVerdicts {
		clear(v.verdicts)
	}
	v.verdicts[key] = said
}

func (v *introspector) ask(ctx context.Context, token string) (verdict, error) {
	form := url.Values{"token": {token}, "token_type_hint": {"access_token"}}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, v.url, strings.NewReader(form.Encode()))
	if err != nil {
		return verdict{}, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Accept", "application/json")
	resp, err := v.http.Do(req)
	if err != nil {
		return verdict{}, errors.Unwrap(err) // without the URL, which may hold a secret
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return verdict{}, fmt.Errorf("it answered %d", resp.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxIntrospectionBytes))
	if err != nil {
		return verdict{}, err
	}
	return readVerdict(body, time.Now())
}

func readVerdict(body []byte, now time.Time) (verdict, error) {
	var answer struct {
		Active   *bool   `json:"active"`
		Expiry   float64 `json:"exp"`
		Subject  string  `json:"sub"`
		ClientID string  `json:"client_id"`
	}
	if protocol.Unmarshal(body, &answer) != nil || answer.Active == nil {
		return verdict{}, errors.New("its answer is not RFC 7662 JSON")
	}
	life := activeLife.Seconds()
	if answer.Expiry != 0 {
		life = min(life, answer.Expiry-float64(now.UnixMilli())/1000)
	}
	if !*answer.Active || life <= 0 {
		return verdict{until: now.Add(inactiveLife)}, nil
	}
	// The prefix keeps the endpoint from naming one of the cluster's nodes.
	name := fmt.Sprintf("oauth:%.200s", cmp.Or(answer.Subject, answer.ClientID))
	return verdict{caller: name, until: now.Add(time.Duration(life * float64(time.Second)))}, nil
}

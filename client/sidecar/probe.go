// Package sidecar holds what a node needs to stand in for a service in another process.
//
// A call is sent to the service once. It is offered for a retry only if it never
// arrived, or the service asked for that. No proxy is used, and no redirect followed.
package sidecar

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/skillcenter/skillcenter/protocol"
)

// Probe makes a health check for client.NodeConfig.Healthy. It passes when a GET
// of the URL gives a 2xx status. It uses no proxy and follows no redirect, and
// connects afresh each time, as a new caller of the service would.
func Probe(address string) (func(context.Context) error, error) {
	c, err := clientFor(address)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return err
		}
		resp, err := c.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode/100 != 2 {
			return fmt.Errorf("%s answered %d %s", req.URL.Redacted(), resp.StatusCode, http.StatusText(resp.StatusCode))
		}
		return nil
	}, nil
}

func clientFor(address string) (*http.Client, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, fmt.Errorf("%s is not a URL like http://127.0.0.1:9001/health", protocol.Quote(address))
	}
	return &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

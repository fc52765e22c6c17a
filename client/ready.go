package client

import (
	"context"
	"fmt"
	"net/http"
)

// Ready asks the first of Config.Addrs, once, whether it knows a leader and has caught up. It needs no credential.
func (c *Client) Ready(ctx context.Context) error {
	addr := c.book.given[0]
	resp, _, err := c.exchange(ctx, &request{method: http.MethodGet, target: "/ready", header: http.Header{}}, addr, heldPatience)
	if err != nil {
		return fmt.Errorf("%s: %w", addr, err)
	}
	if resp.status != http.StatusOK {
		return fmt.Errorf("%s/ready answered %d %s", addr, resp.status, http.StatusText(resp.status))
	}
	return nil
}

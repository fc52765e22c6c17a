package service

import (
	"context"
	"fmt"

	"github.com/skillcenter/skillcenter/fsm"
	"github.com/skillcenter/skillcenter/protocol"
)

// distinct refuses a list in which two items have one key, since one of them would be lost.
func distinct[T any](list, field string, items []T, key func(T) string) error {
	first := make(map[string]int, len(items))
	for i, item := range items {
		if earlier, seen := first[key(item)]; seen {
			return protocol.Invalid(fmt.Sprintf("%s[%d].%s", list, i, field), "repeats that of %s[%d]", list, earlier)
		}
		first[key(item)] = i
	}
	return nil
}

// report commits a statement of count items about the caller's own node.
func (c *Call) report(ctx context.Context, nodeID string, count int, cmd fsm.Command) (protocol.Count, error) {
	if _, err := c.ownNode(nodeID); err != nil {
		return protocol.Count{}, err
	}
	_, err := c.propose(ctx, cmd)
	return protocol.Count{Count: count}, err
}

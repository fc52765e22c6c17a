package client

import "golang.org/x/time/rate"

// MakeNoKeys is a client that has used up its own keys.
func (c *Client) MakeNoKeys() { c.ownKeys = rate.NewLimiter(0, 0) }

// Held counts the calls in hand.
func (w *Worker) Held() int { return len(w.held) }

// Remembered counts the attempts that would be ignored.
func (w *Worker) Remembered() (count int) {
	for range w.seen.Range {
		count++
	}
	return count
}

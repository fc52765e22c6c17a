// Package gather hands items on in order, as many at once as have gathered.
//
// Batches never overlap, and what waits is bounded in items and bytes. The
// function that runs a batch must not call Add or Drain on its own queue.
package gather

import "sync"

// Queue runs one batch at a time, on a goroutine that lasts only while there is
// work, so an idle queue costs no more than its fields.
type Queue[T any] struct {
	run                func([]T)
	maxItems, maxBytes int

	mu      sync.Mutex
	changed sync.Cond
	items   []T
	bytes   int
	running bool
}

// New makes a queue that is full at either limit. The batch being run does not count.
func New[T any](maxItems, maxBytes int, run func([]T)) *Queue[T] {
	q := &Queue[T]{run: run, maxItems: maxItems, maxBytes: maxBytes}
	q.changed.L = &q.mu
	return q
}

func (q *Queue[T]) full() bool { return len(q.items) >= q.maxItems || q.bytes >= q.maxBytes }

// Add waits for room.
func (q *Queue[T]) Add(item T, size int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.full() {
		q.changed.Wait()
	}
	q.push(item, size)
}

// Offer drops the item if there is no room.
func (q *Queue[T]) Offer(item T, size int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.full() {
		q.push(item, size)
	}
}

func (q *Queue[T]) push(item T, size int) {
	if q.items, q.bytes = append(q.items, item), q.bytes+size; !q.running {
		q.running = true
		go func() {
			for items := q.take(); items != nil; items = q.take() {
				q.run(items)
			}
		}()
	}
}

func (q *Queue[T]) take() (items []T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	items, q.items, q.bytes = q.items, nil, 0
	q.running = items != nil
	q.changed.Broadcast()
	return items
}

// Drain waits until all that was added has been run.
func (q *Queue[T]) Drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.running {
		q.changed.Wait()
	}
}

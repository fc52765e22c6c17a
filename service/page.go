package service

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

// pageBytes is what a page's items may take, which leaves room for its envelope.
const pageBytes = protocol.MaxPageBytes - 8<<10

func errCursor() *protocol.Error {
	return protocol.Invalid("cursor", "is not one that this list gave out").WithHint("pass nextCursor as it came, or start without one")
}

// filling counts what has gone into a page.
type filling struct{ items, maxItems, bytes int }

func newFilling(p protocol.Paging) filling {
	return filling{maxItems: cmp.Or(p.PageSize, protocol.DefaultPageSize)}
}

func (f *filling) full() bool { return f.items == f.maxItems }

// take reports whether an item of that size fits. The first always does.
func (f *filling) take(size int) bool {
	if f.items > 0 && f.bytes+size >= pageBytes {
		return false
	}
	f.items, f.bytes = f.items+1, f.bytes+size+len(",")
	return true
}

// page cuts one page from records, which are in order of key. A cursor is the
// last key given out, so it means the same on every replica and at every rev.
func page[R, T any](list string, p protocol.Paging, records iter.Seq[R], key func(R) string, view func(R) T) (protocol.Page[T], error) {
	var out protocol.Page[T]
	last, ok := strings.CutPrefix(string(decodeChecked(p.Cursor)), list+":")
	if p.Cursor != "" && !ok {
		return out, errCursor()
	}
	fill := newFilling(p)
	for r := range records {
		if out.TotalCount++; out.HasMore || key(r) <= last {
			continue
		}
		if out.HasMore = fill.full(); out.HasMore {
			continue
		}
		item := view(r)
		encoded, err := protocol.Marshal(item)
		if err != nil {
			return out, fmt.Errorf("encode an item of %s: %w", list, err)
		}
		if out.HasMore = !fill.take(len(encoded)); !out.HasMore {
			out.Items, last = append(out.Items, item), key(r)
		}
	}
	if out.HasMore {
		out.NextCursor = encodeChecked([]byte(list + ":" + last))
	}
	return out, nil
}

func where[T any](seq iter.Seq[T], keep func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		for v := range seq {
			if keep(v) && !yield(v) {
				return
			}
		}
	}
}

// passes is a filter of a list: an empty one passes everything.
func passes[T comparable](filter, value T) bool {
	var none T
	return filter == none || filter == value
}

// Words narrow a list to the records that mention each of them, in any letter case.
type Words []string

// WordsOf splits what someone typed.
func WordsOf(text string) Words { return strings.Fields(strings.ToLower(text)) }

// In reports whether each word is part of some field.
func (w Words) In(fields ...string) bool {
	return !slices.ContainsFunc(w, func(word string) bool {
		return !slices.ContainsFunc(fields, func(field string) bool { return strings.Contains(strings.ToLower(field), word) })
	})
}

func count[T any](seq iter.Seq[T]) (n int) {
	for range seq {
		n++
	}
	return n
}

func collect[From, To any](seq iter.Seq[From], convert func(From) To) (out []To) {
	for v := range seq {
		out = append(out, convert(v))
	}
	return out
}

// each converts a list, keeping nil apart from empty.
func each[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	out := make([]To, len(list))
	for i, v := range list {
		out[i] = convert(v)
	}
	return out
}

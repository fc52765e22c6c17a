package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"

	"go.etcd.io/bbolt"
)

// Bolt's page layout. A page has a header, then an element for each child or key.
const (
	pageHeader, pageElement = 16, 16
	branchPage, leafPage    = 1, 2
	bucketHeader            = 16
	metaPages, metaBytes    = 2, 56
)

// checkPages finds a damaged tree in Bolt's file. Opened for writing, Bolt looks for
// that itself, but on a goroutine of its own, whose panic nothing could recover.
func checkPages(path string) error {
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: lockWait})
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }() // nothing was written
	file, err := os.Open(path)        //nolint:gosec // the operator names the directory
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return db.View(func(tx *bbolt.Tx) error {
		size := int64(db.Info().PageSize)
		p := pages{file: file, size: size, seen: make([]bool, tx.Size()/size)}
		if err := p.checkMetas(); err != nil {
			return err
		}
		if err := p.check(uint64(tx.Cursor().Bucket().Root()), nil, nil, true); err != nil {
			return err
		}
		return tx.ForEach(func(name []byte, b *bbolt.Bucket) error {
			if b == nil || string(name) != "logs" && string(name) != "conf" {
				return errors.New("it has an unknown bucket")
			}
			if b.Root() == 0 { // small enough to lie within its parent's page
				return nil
			}
			return p.check(uint64(b.Root()), nil, nil, false)
		})
	})
}

type pages struct {
	file *os.File
	size int64
	seen []bool
}

// checkMetas requires both roots to be sound. Bolt would take damage to the newer for a torn write, and
// forget a commit that was acknowledged. A root lies within one sector, which a power cut does not tear.
func (p pages) checkMetas() error {
	for id := range int64(metaPages) {
		meta, sum := make([]byte, metaBytes+8), fnv.New64a()
		if _, err := p.file.ReadAt(meta, id*p.size+pageHeader); err != nil {
			return fmt.Errorf("page %d: %w", id, err)
		}
		_, _ = sum.Write(meta[:metaBytes]) // a hash takes every write
		if sum.Sum64() != binary.NativeEndian.Uint64(meta[metaBytes:]) {
			return fmt.Errorf("the checksum of page %d is wrong", id)
		}
	}
	return nil
}

// read gives a page with those that it overflows into, each of which may be used only once.
func (p pages) read(id uint64) ([]byte, error) {
	header := make([]byte, pageHeader)
	if _, err := p.file.ReadAt(header, int64(min(id, uint64(len(p.seen))))*p.size); err != nil {
		return nil, fmt.Errorf("page %d: %w", id, err)
	}
	span := uint64(binary.NativeEndian.Uint32(header[12:])) + 1
	for i := range span {
		if id >= uint64(len(p.seen))-i || p.seen[id+i] || binary.NativeEndian.Uint64(header) != id {
			return nil, fmt.Errorf("page %d is out of place", id)
		}
		p.seen[id+i] = true
	}
	page := make([]byte, int64(span)*p.size)
	_, err := p.file.ReadAt(page, int64(id)*p.size)
	return page, err
}

// check requires the keys below a page to rise from low up to high.
func (p pages) check(id uint64, low, high []byte, ofBuckets bool) error {
	page, err := p.read(id)
	if err != nil {
		return err
	}
	order := binary.NativeEndian
	kind, count := order.Uint16(page[8:]), int(order.Uint16(page[10:]))
	if kind != leafPage && (kind != branchPage || count == 0) || pageHeader+count*pageElement > len(page) {
		return fmt.Errorf("the header of page %d is wrong", id)
	}
	keys := make([][]byte, count, count+1)
	for i := range keys {
		element := page[pageHeader+i*pageElement:]
		place, valueSize := element, uint32(0)
		if kind == leafPage {
			place, valueSize = element[4:], order.Uint32(element[12:])
			if isBucket := order.Uint32(element)&1 != 0; isBucket != ofBuckets || isBucket && valueSize < bucketHeader {
				return fmt.Errorf("page %d has a key of the wrong kind", id)
			}
		}
		start, keySize := int64(order.Uint32(place)), int64(order.Uint32(place[4:]))
		if start+keySize+int64(valueSize) > int64(len(element)) {
			return fmt.Errorf("page %d has a key or value beyond its end", id)
		}
		keys[i] = element[start:][:keySize]
		if bytes.Compare(keys[i], low) < min(i, 1) || high != nil && bytes.Compare(keys[i], high) >= 0 {
			return fmt.Errorf("the keys of page %d are in disorder", id)
		}
		low = keys[i]
	}
	keys = append(keys, high)
	for i := 0; kind == branchPage && i < count && err == nil; i++ {
		err = p.check(order.Uint64(page[pageHeader+i*pageElement+8:]), keys[i], keys[i+1], ofBuckets)
	}
	return err
}

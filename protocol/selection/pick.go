package selection

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"

	"github.com/skillcenter/skillcenter/protocol"
)

// rankByLoad moves count rows to the front: the less loaded of two weighted
// draws, then further draws from the rest. The two draws may be the same node,
// so that a load that is a second old cannot send every call to one of a pair.
func rankByLoad(rows []row, count int, src Source, random func() float64) {
	for place := range min(count, len(rows)-1) {
		rest := rows[place:]
		i := draw(rest, random())
		if place == 0 {
			if j := draw(rest, random()); src.Load(rest[j].nodeID) < src.Load(rest[i].nodeID) {
				i = j
			}
		}
		rest[0], rest[i] = rest[i], rest[0]
	}
}

func draw(rows []row, fraction float64) int {
	var total int64
	for _, r := range rows {
		total += int64(r.weight)
	}
	left := int64(fraction * float64(total))
	for i, r := range rows {
		if left -= int64(r.weight); left < 0 {
			return i
		}
	}
	return len(rows) - 1
}

// rankByAffinity moves to the front, in order, the count rows with the least
// distance from the key for their weight. The rows must be in order of node
// id, which breaks ties; those after the first count are lost.
func rankByAffinity(rows []row, count int, key string) {
	seed := sha256.Sum256([]byte(key))
	var distances [1 + protocol.MaxAlternatives]uint64
	for seen, r := range rows {
		d := distance(&seed, r.nodeID)
		place := min(seen, count)
		for ; place > 0 && d*uint64(rows[place-1].weight) < distances[place-1]*uint64(r.weight); place-- {
			if place < count {
				rows[place], distances[place] = rows[place-1], distances[place-1]
			}
		}
		if place < count {
			rows[place], distances[place] = r, d
		}
	}
}

// fractionBits is the precision of a distance.
const fractionBits = 32

// distance is −log2 of a hash taken as a fraction of 1, in fixed point. That is
// exponentially distributed, so the least distance/weight falls to each node in
// proportion to its weight. Floating point would differ between architectures.
func distance(seed *[sha256.Size]byte, nodeID string) uint64 {
	var room [192]byte
	sum := sha256.Sum256(append(append(room[:0], seed[:]...), nodeID...))
	return 64<<fractionBits - log2(binary.BigEndian.Uint64(sum[:])|1)
}

// log2 finds each bit of the fraction by squaring a mantissa in [1, 2).
func log2(x uint64) uint64 {
	result := uint64(bits.Len64(x) - 1)
	mantissa := x << (63 - result)
	for range fractionBits {
		high, low := bits.Mul64(mantissa, mantissa)
		bit := high >> 63
		result = result<<1 | bit
		mantissa = high<<(1-bit) | low>>63&(1-bit)
	}
	return result
}

package selection

import (
	"crypto/sha256"
	"math"
	"testing"

	"pgregory.net/rapid"
)

// The vectors come from a separate implementation of docs/resolve.md.
func TestDistanceVectors(t *testing.T) {
	t.Parallel()
	for _, v := range []struct {
		key, node string
		want      uint64
	}{
		{"user-1", "ocr-9001", 6949915707},
		{"user-1", "ocr-9002", 4163532},
		{"user-1", "ocr-9003", 8296766512},
		{"user-2", "ocr-9001", 6015660241},
		{"用户", "ocr-9004~b", 3751403171},
	} {
		seed := sha256.Sum256([]byte(v.key))
		if got := distance(&seed, v.node); got != v.want {
			t.Errorf("distance(%q, %q) = %d, want %d", v.key, v.node, got, v.want)
		}
	}
}

func TestLog2IsTrueToItsLastBit(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Uint64Min(1).Draw(t, "x")
		if got, want := log2(x), math.Log2(float64(x))*(1<<fractionBits); math.Abs(float64(got)-want) > 1.01 || got >= 64<<fractionBits {
			t.Fatalf("log2(%d) = %d, want %f", x, got, want)
		}
	})
}

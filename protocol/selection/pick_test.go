package selection_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/selection"
)

func weighted(weights map[string]int) *center {
	var rows []string
	for id := range weights {
		rows = append(rows, id+" s@1.0.0")
	}
	c := newCenter(rows...)
	for id, weight := range weights {
		c.nodes[id].Weight = weight
	}
	return c
}

func anyWeights(t *rapid.T) map[string]int {
	return rapid.MapOfN(rapid.StringMatching(`[a-z]{1,3}-[0-9]{1,2}`), rapid.IntRange(1, 1000), 2, 8).Draw(t, "weights")
}

// order is the chosen node, then the alternatives.
func order(t rapid.TB, c *center, key string, random func() float64) []string {
	got, err := selection.Resolve(c, &request{SkillID: "s", AffinityKey: key}, random)
	if err != nil {
		t.Fatal(err)
	}
	ids := []string{got.NodeID}
	for _, a := range got.Alternatives {
		ids = append(ids, a.NodeID)
	}
	return ids
}

// The vectors come from a separate implementation of docs/resolve.md.
func TestAffinityVectors(t *testing.T) {
	t.Parallel()
	c := weighted(map[string]int{"ocr-9001": 100, "ocr-9002": 100, "ocr-9003": 300, "ocr-9004~b": 50, "ocr-9005": 1})
	c.loads["ocr-9003"] = 1 // replicas disagree about loads, so they must not count
	for key, want := range map[string]string{
		"user-1": "ocr-9002 ocr-9003 ocr-9001 ocr-9004~b",
		"user-2": "ocr-9002 ocr-9004~b ocr-9001 ocr-9003",
		"user-3": "ocr-9003 ocr-9004~b ocr-9002 ocr-9001",
		"user-4": "ocr-9003 ocr-9002 ocr-9004~b ocr-9001",
		"user-5": "ocr-9003 ocr-9001 ocr-9002 ocr-9004~b",
		"用户":     "ocr-9003 ocr-9001 ocr-9002 ocr-9004~b",
	} {
		if got := strings.Join(order(t, c, key, nil), " "); got != want {
			t.Errorf("key %q: got %s, want %s", key, got, want)
		}
	}
}

func TestLosingANodeMovesOnlyItsKeys(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		weights := anyWeights(t)
		lost := rapid.SampledFrom(slices.Sorted(maps.Keys(weights))).Draw(t, "lost")
		whole, damaged := weighted(weights), weighted(weights)
		damaged.nodes[lost].Status = protocol.Offline
		for _, key := range rapid.SliceOfN(rapid.StringN(1, 20, -1), 20, 20).Draw(t, "keys") {
			want := slices.DeleteFunc(order(t, whole, key, nil), func(id string) bool { return id == lost })
			if got := order(t, damaged, key, nil); !slices.Equal(got[:len(want)], want) {
				t.Fatalf("key %q: got %v, want it to start with %v", key, got, want)
			}
		}
	})
}

// expectShare allows six standard deviations, and a little for shares so small that the curve is not normal.
func expectShare(t rapid.TB, id string, count, trials int, share float64) {
	mean := share * float64(trials)
	if math.Abs(float64(count)-mean) > 6*math.Sqrt(mean*(1-share))+8 {
		t.Errorf("%s got %d of %d, want about %.0f", id, count, trials, mean)
	}
}

func TestWeightsAreRespected(t *testing.T) {
	t.Parallel()
	const trials = 1000
	rapid.Check(t, func(t *rapid.T) {
		weights, affinity := anyWeights(t), rapid.Bool().Draw(t, "affinity")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		c, counts, total := weighted(weights), map[string]int{}, 0
		for range trials {
			key := ""
			if affinity {
				key = strconv.FormatUint(random.Uint64(), 10)
			}
			ids := order(t, c, key, random.Float64)
			counts[ids[0]]++
			if slices.Sort(ids); len(slices.Compact(ids)) != min(len(weights), 4) {
				t.Fatalf("want distinct nodes, got %v", ids)
			}
		}
		for _, weight := range weights {
			total += weight
		}
		for id, weight := range weights {
			expectShare(t, id, counts[id], trials, float64(weight)/float64(total))
		}
	})
}

func TestBusyNodeIsChosenOnlyWhenDrawnTwice(t *testing.T) {
	t.Parallel()
	const trials = 4000
	c, random, count := weighted(map[string]int{"busy": 100, "idle": 100}), rand.New(rand.NewPCG(1, 2)), 0
	c.loads["busy"], c.loads["idle"] = 0.9, 0.1
	for range trials {
		if order(t, c, "", random.Float64)[0] == "busy" {
			count++
		}
	}
	expectShare(t, "busy", count, trials, 0.25)
}

package schema

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/skillcenter/skillcenter/protocol"
)

// absent stands in a gap for a keyword that a schema has not.
const absent = "not set"

// Bound is one end of a range. At is nil for an open end.
type Bound struct {
	At        *big.Rat
	Exclusive bool
}

// End is Lower or Upper.
type End int

// The ends.
const (
	Lower End = 1
	Upper End = -1
)

// BoundOf is the tightest that the nodes themselves put on a number.
func BoundOf(nodes []*Node, end End) (tightest Bound) {
	for _, n := range nodes {
		bounds := []Bound{{n.Minimum, false}, {n.ExclusiveMinimum, true}}
		if end == Upper {
			bounds = []Bound{{n.Maximum, false}, {n.ExclusiveMaximum, true}}
		}
		for _, b := range bounds {
			if !tightest.within(b, end) {
				tightest = b
			}
		}
	}
	return tightest
}

func (b Bound) within(other Bound, end End) bool {
	if b.At == nil || other.At == nil {
		return other.At == nil
	}
	order := b.At.Cmp(other.At) * int(end)
	return order > 0 || order == 0 && (b.Exclusive || !other.Exclusive)
}

// Whole is the same bound on integers: the last one that it allows.
func (b Bound) Whole(end End) Bound {
	if b.At == nil || b.At.IsInt() && !b.Exclusive {
		return b
	}
	whole := new(big.Int).Div(b.At.Num(), b.At.Denom()) // rounded down
	if end == Lower || b.At.IsInt() {
		whole.Add(whole, big.NewInt(int64(end)))
	}
	return Bound{At: new(big.Rat).SetInt(whole)}
}

func (b Bound) String() string {
	if b.Exclusive && b.At != nil {
		return Decimal(b.At) + " (exclusive)"
	}
	return Decimal(b.At)
}

// Decimal writes a number that came from JSON.
func Decimal(r *big.Rat) string {
	if r == nil {
		return absent
	}
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

func numberGaps(f form, n *Node) (gaps []gap) {
	for _, end := range []End{Lower, Upper} {
		have, want := BoundOf(f.all, end), BoundOf(present(n), end)
		if !have.within(want, end) && (f.kinds != Integer || !have.Whole(end).within(want, end)) {
			gaps = append(gaps, gap{"", ofBounds, map[End]string{Lower: "minimum", Upper: "maximum"}[end], have.String(), want.String()})
		}
	}
	if n.MultipleOf != nil {
		steps := Gather(f.all, func(m *Node) []*big.Rat { return []*big.Rat{m.MultipleOf} })
		implies := func(step *big.Rat) bool { return step != nil && new(big.Rat).Quo(step, n.MultipleOf).IsInt() }
		if !slices.ContainsFunc(steps, implies) && (f.kinds != Integer || !implies(big.NewRat(1, 1))) {
			gaps = append(gaps, gap{"", ofBounds, "multipleOf", Decimal(cmp.Or(steps...)), Decimal(n.MultipleOf)})
		}
	}
	return gaps
}

// Size is the range that the nodes themselves allow for the length of a string, array or object. Either end may be nil.
func Size(nodes []*Node, kind Kinds) (least, most *int) {
	for _, n := range nodes {
		low, high := n.MinLength, n.MaxLength
		switch kind {
		case Array:
			low, high = n.MinItems, n.MaxItems
		case Object:
			low, high = n.MinProperties, n.MaxProperties
		}
		if low != nil && (least == nil || *low > *least) {
			least = low
		}
		if high != nil && (most == nil || *high < *most) {
			most = high
		}
	}
	return least, most
}

// sizeGaps takes the least size that the form has for other reasons.
func sizeGaps(f form, n *Node, unit string, implied int) (gaps []gap) {
	show := func(size *int) string {
		if size == nil {
			return absent
		}
		return strconv.Itoa(*size)
	}
	haveLeast, haveMost := Size(f.all, f.kinds)
	wantLeast, wantMost := Size(present(n), f.kinds)
	if wantLeast != nil && *wantLeast > implied && (haveLeast == nil || *haveLeast < *wantLeast) {
		gaps = append(gaps, gap{"", ofBounds, "min" + unit, show(haveLeast), show(wantLeast)})
	}
	if wantMost != nil && (haveMost == nil || *haveMost > *wantMost) {
		gaps = append(gaps, gap{"", ofBounds, "max" + unit, show(haveMost), show(wantMost)})
	}
	return gaps
}

func stringGaps(f form, n *Node) []gap {
	gaps := sizeGaps(f, n, "Length", 0)
	same := func(keyword string, of func(*Node) []string) {
		have := Gather(f.all, of)
		for _, want := range of(n) {
			if !slices.Contains(have, want) {
				gaps = append(gaps, gap{"", ofPattern, keyword, cmp.Or(quoted(have), absent), protocol.Quote(want)})
				return
			}
		}
	}
	same("pattern", func(m *Node) []string {
		if m.Pattern == nil {
			return nil
		}
		return []string{m.Pattern.String()}
	})
	same("format", func(m *Node) []string {
		switch {
		case m.FormatName == "":
			return nil
		case m.Format == nil:
			return []string{m.FormatName}
		}
		return []string{m.FormatName, m.FormatName + ", enforced"}
	})
	return gaps
}

func quoted(texts []string) string {
	var out []string
	for _, text := range texts {
		out = append(out, protocol.Quote(text))
	}
	return strings.Join(out, " and ")
}

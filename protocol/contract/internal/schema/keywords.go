package schema

import (
	"encoding/json"
	"math"
)

func (n *Node) readValues() {
	if n.Ref == nil || n.DraftVersion >= 2019 { // older drafts ignore what stands beside a $ref
		n.FormatName, _ = n.Raw["format"].(string)
	}
	if n.Default != nil {
		n.defaultCost = costOfComparing(*n.Default)
	}
	switch {
	case n.Bool != nil && !*n.Bool:
		n.Kinds = 0
	case n.Types != nil && !n.Types.IsEmpty():
		n.Kinds = kindsNamed(n.Types.ToStrings())
	}
	switch {
	case n.Const != nil:
		n.Values = []any{*n.Const}
	case n.Enum != nil:
		n.Values = append([]any{}, n.Enum.Values...)
	default:
		return
	}
	var listed Kinds
	for _, value := range n.Values {
		listed |= KindOf(value)
	}
	n.Kinds &= listed
	n.listed, n.valuesCost = listOf(n.Values), costOfComparing(n.Values)
}

// costOfComparing counts most for numbers, which the validator parses each time.
func costOfComparing(value any) int {
	const step = 64
	cost := 0
	visit(value, func(v any) {
		if _, is := v.(json.Number); is {
			cost += step
		}
		cost++
	})
	return cost / step
}

// clampSizes mends the sizes that the validator has let wrap around. No value is as large as the clamp.
func (n *Node) clampSizes() {
	for keyword, size := range map[string]*int{
		"minLength": n.MinLength, "maxLength": n.MaxLength, "minItems": n.MinItems, "maxItems": n.MaxItems,
		"minProperties": n.MinProperties, "maxProperties": n.MaxProperties, "minContains": n.MinContains, "maxContains": n.MaxContains,
	} {
		if written, _ := n.Raw[keyword].(json.Number); size != nil {
			approximate, _ := written.Float64() // infinite if it is too large
			*size = int(min(approximate, math.MaxInt32))
		}
	}
}

package contract_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

func TestCasesLieOnBothSidesOfEachBound(t *testing.T) {
	t.Parallel()
	compiled, err := (&contract.Contract{InputSchema: protocol.JSON(`{"type":"object","required":["box"],"properties":{
		"box":{"type":"object","required":["n"],"properties":{"n":{"type":"number","minimum":0.5,"exclusiveMaximum":9007199254740993,"examples":[3]}}},
		"code":{"type":"string","maxLength":2,"pattern":"^[0-9]*$"}, "huge":{"type":"string","maxLength":1e30}, "mode":{"enum":["a","b"]}}}`)}).Compile()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range compiled.Input.Cases() {
		got = append(got, fmt.Sprintf("%s %s %v", c.Name, c.Arguments, c.Valid))
	}
	for _, want := range []string{
		`a typical call {"box":{"n":3}} true`,
		`no arguments {} false`,
		`box.n absent {"box":{}} false`,
		`box.n at minimum {"box":{"n":0.5}} true`,
		`box.n below minimum {"box":{"n":-0.5}} false`,
		`box.n at exclusiveMaximum {"box":{"n":9007199254740993}} false`,
		`box.n below exclusiveMaximum {"box":{"n":9007199254740992}} true`,
		`code at maxLength {"box":{"n":3},"code":"aa"} false`, // by its pattern
		`mode is "b" {"box":{"n":3},"mode":"b"} true`,
		`mode not in its enum {"box":{"n":3},"mode":"none of these"} false`,
	} {
		if !slices.Contains(got, want) {
			t.Errorf("%s is not among %q", want, got)
		}
	}
}

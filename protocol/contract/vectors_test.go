package contract_test

import (
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
	"github.com/skillcenter/skillcenter/protocol/contract"
)

// Each digest is what sha256sum gives for the canonical text above it. Stored digests depend on them.
func TestDigestVectors(t *testing.T) {
	t.Parallel()
	for _, v := range []struct{ declaration, digest string }{
		// {}
		{`{"instructions": ""}`, "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a"},
		// {"inputSchema":{"type":"object"}}
		{`{"inputSchema": {}}`, "3d0ab6531f113ff56d6bc49caac1719857728c886812715123a41cfd218305a6"},
		// {"instructions":"Say \"hi\"\n\t\u0001 <é>/\\"}
		{`{"instructions": "Say \"hi\"\u000D\n\t\u0001 \u003c\u00e9>\/\\"}`, "8429e43515d0a4bc0cad4721bec3288c1a82507ba5e24fb7b8d4bbab79c41721"},
		// {"inputSchema":{"properties":{"description":{"default":-5e-1,"maximum":1e2,"minimum":0},"id":{"const":12345678901234567890123}},"required":["id","description"],"type":"object"},"instructions":"Scan.","outputSchema":{"items":{"enum":[null,true,{"title":"x"}]}}}
		{`{"instructions": "Scan.", "outputSchema": {"items": {"title": "t", "enum": [null, true, {"title": "x"}]}},
			"inputSchema": {"required": ["id", "description"], "description": "d", "properties": {
				"id": {"const": 12345678901234567890123, "deprecated": true},
				"description": {"minimum": -0.0, "maximum": 100, "default": -0.50}}}}`,
			"b8e3799a8dc074a7ade332ee12edef88a4162ab43981c0aa1e606f2d2fe5953a"},
		// {"outputSchema":{"Z":1,"a":2,"ｚ":3,"😀":4}}
		{`{"outputSchema": {"😀": 4, "ｚ": 3, "a": 2, "Z": 1}}`, "954bba488c59ca7f2725caec122f73efd6fb77c6a02e21e8812d3ab612ef8020"},
	} {
		var d protocol.Declaration
		if err := protocol.Unmarshal([]byte(v.declaration), &d); err != nil {
			t.Fatal(err)
		}
		c, err := contract.Of(&d)
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Digest(); got != "sha256:"+v.digest {
			t.Errorf("%s\n got %s\nwant sha256:%s", v.declaration, got, v.digest)
		}
	}
}

package protocol_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
)

func TestNormalVersionsAndTheirLines(t *testing.T) {
	t.Parallel()
	for given, want := range map[string]string{
		"1": "1.0.0 1", "2.3": "2.3.0 2", "v1.2.3": "1.2.3 1", "1.10": "1.10.0 1", "10.0.1": "10.0.1 10",
		"0.12": "0.12.0 0.12", "0.0.3": "0.0.3 0.0", "0.2.0-rc.1+b.7": "0.2.0-rc.1+b.7 0.2",
	} {
		if normal, err := protocol.NormalVersion(given); err != nil || normal+" "+protocol.Line(normal) != want {
			t.Errorf("%s: got %s, %v; want the version and line %s", given, normal, err, want)
		}
	}
	for _, bad := range []string{"", "latest", "1.x", "1.2.3.4", "1.0.0-", "99999999999999999999"} {
		if normal, err := protocol.NormalVersion(bad); err == nil {
			t.Errorf("%q was read as %s", bad, normal)
		}
	}
}

func TestOrderAndLatest(t *testing.T) {
	t.Parallel()
	descending := strings.Fields("2.0.0-rc.10 2.0.0-rc.9 1.10.0+a-b 1.10.0 1.9.0 0.1.0")
	for i := range descending[1:] {
		if protocol.CompareVersions(descending[i], descending[i+1]) <= 0 {
			t.Errorf("%s is not above %s", descending[i], descending[i+1])
		}
	}
	for count, want := range []string{"", "2.0.0-rc.10", "2.0.0-rc.10", "1.10.0+a-b", "1.10.0+a-b"} {
		if got := protocol.Latest(descending[:count]); got != want {
			t.Errorf("the latest of %v is %q, want %q", descending[:count], got, want)
		}
	}
}

func TestRanges(t *testing.T) {
	t.Parallel()
	versions := strings.Fields("0.1.0 0.2.0 1.0.0-rc.1 1.0.0 1.2.0 1.3.0-rc.1 2.0.0-rc.1 2.0.0")
	for _, c := range []struct{ text, contained, onlyTolerated string }{
		{"", "0.1.0 0.2.0 1.0.0 1.2.0 2.0.0", "1.0.0-rc.1 1.3.0-rc.1 2.0.0-rc.1"},
		{"1", "1.0.0 1.2.0", "1.3.0-rc.1"},
		{"v1.2.0", "1.2.0", ""},
		{"^0.1", "0.1.0", ""},
		{">=1.2, <2", "1.2.0", "1.3.0-rc.1"},
		{"0.2 || 2", "0.2.0 2.0.0", ""},
		{"2.0.0-rc.1", "2.0.0-rc.1", ""},
		{">=1.3.0-0", "1.3.0-rc.1 2.0.0-rc.1 2.0.0", ""},
	} {
		r, err := protocol.ParseRange(c.text)
		if err != nil {
			t.Fatal(err)
		}
		for _, v := range versions {
			contains := slices.Contains(strings.Fields(c.contained), v)
			tolerates := contains || slices.Contains(strings.Fields(c.onlyTolerated), v)
			if r.Contains(v) != contains || r.Tolerates(v) != tolerates {
				t.Errorf("%q and %s: contains %v, tolerates %v; want %v, %v", c.text, v, r.Contains(v), r.Tolerates(v), contains, tolerates)
			}
		}
	}
	for _, bad := range []string{"latest", " ", ">=", "1 ||"} {
		if _, err := protocol.ParseRange(bad); err == nil {
			t.Errorf("%q was read as a range", bad)
		}
	}
}

func TestGlobsMatchWholeIDs(t *testing.T) {
	t.Parallel()
	for id, want := range map[string]bool{"ocr-1": true, "ocr-1~a": true, "a.1": true, "ab1": false, "a.12": false, "xocr-1": false, "OCR-1": false} {
		if got := protocol.MatchesAny([]string{"ocr-*", "a.?"}, id); got != want {
			t.Errorf("%s: got %v", id, got)
		}
	}
}

package examples_test

import (
	"reflect"
	"testing"

	"github.com/skillcenter/skillcenter/client/skillfile"
	"github.com/skillcenter/skillcenter/examples"
	"github.com/skillcenter/skillcenter/protocol/contract/lint"
)

func TestExamplesAreEmbeddedAndLintClean(t *testing.T) {
	t.Parallel()
	read := skillfile.Collect(skillfile.Options{}, ".")
	if len(read.Skills) != 4 || len(read.Failures)+len(read.Warnings) > 0 {
		t.Fatalf("read %d skills, with the failures %v and the warnings %v", len(read.Skills), read.Failures, read.Warnings)
	}
	for _, skill := range read.Skills {
		if findings, err := lint.Check(&skill.Declaration); len(findings) > 0 || err != nil {
			t.Errorf("%s: %+v, %v", skill.Place, findings, err)
		}
		if embedded := examples.Skills(skill.Place.File)[0]; !reflect.DeepEqual(embedded, skill.Declaration) {
			t.Errorf("%s is embedded as %+v", skill.Place, embedded)
		}
	}
}

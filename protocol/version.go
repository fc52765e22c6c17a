package protocol

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// maxVersionNumber leaves room for the versions that the center numbers after it.
const maxVersionNumber = 1e15 - 1

// NormalVersion writes a version as the catalog does: 1, 1.0 and v1.0.0 are all 1.0.0.
func NormalVersion(version string) (string, error) {
	v, err := semver.NewVersion(version)
	if err != nil {
		return "", fmt.Errorf("version %s: %w", Quote(version), err)
	}
	if max(v.Major(), v.Minor(), v.Patch()) > maxVersionNumber {
		return "", fmt.Errorf("version %s has a number of over 15 digits", Quote(version))
	}
	return v.String(), nil
}

// CompareVersions orders normal versions by precedence, and those of equal precedence by their text.
func CompareVersions(a, b string) int {
	return cmp.Or(semver.MustParse(a).Compare(semver.MustParse(b)), strings.Compare(a, b))
}

// Prerelease reports whether a normal version has a pre-release part.
func Prerelease(version string) bool {
	core, _, _ := strings.Cut(version, "+")
	return strings.Contains(core, "-")
}

// Line is a normal version's compatibility line: its major, or "0.<minor>".
func Line(version string) string {
	major, rest, _ := strings.Cut(version, ".")
	if major != "0" {
		return major
	}
	minor, _, _ := strings.Cut(rest, ".")
	return version[:len("0.")+len(minor)]
}

// Latest picks from versions that are listed highest first: the highest
// release, else the highest pre-release, else "".
func Latest(versions []string) string {
	for _, v := range versions {
		if !Prerelease(v) {
			return v
		}
	}
	if len(versions) == 0 {
		return ""
	}
	return versions[0]
}

// Range is a set of versions, in Masterminds/semver syntax. The zero Range holds every release.
type Range struct{ constraints *semver.Constraints }

// ParseRange reads an exact version or a range. "" is the zero Range.
func ParseRange(text string) (Range, error) {
	if text == "" {
		return Range{}, nil
	}
	c, err := semver.NewConstraint(text)
	if err != nil {
		return Range{}, fmt.Errorf("range %s: %w", Quote(text), err)
	}
	return Range{c}, nil
}

// Contains reports whether the range asks for a normal version. It asks for a
// pre-release only if it names one.
func (r Range) Contains(version string) bool {
	if r.constraints == nil {
		return !Prerelease(version)
	}
	return r.constraints.Check(semver.MustParse(version))
}

// Tolerates is Contains, plus the pre-releases that lie inside the range and lead to a release that does.
func (r Range) Tolerates(version string) bool {
	if r.constraints == nil || r.Contains(version) {
		return true
	}
	v, lenient := semver.MustParse(version), *r.constraints
	lenient.IncludePrerelease = true
	return lenient.Check(v) && r.constraints.Check(semver.New(v.Major(), v.Minor(), v.Patch(), "", ""))
}

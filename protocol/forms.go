package protocol

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	idHint        = "use letters, digits, '_', '.' and '-', starting with a letter or digit"
	digestPattern = `^sha256:[0-9a-f]{64}$`
)

var digestSyntax = regexp.MustCompile(digestPattern)

func alphanumeric(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func madeOf(s, punctuation string) bool {
	return !strings.ContainsFunc(s, func(c rune) bool { return !alphanumeric(c) && !strings.ContainsRune(punctuation, c) })
}

func isID(s string, most int) bool {
	return s != "" && len(s) <= most && alphanumeric(rune(s[0])) && madeOf(s, "_.-")
}

func isNodeID(s string) bool {
	base, instance, found := strings.Cut(s, "~")
	return isID(base, maxID) && (!found || isID(instance, maxShortID))
}

func idForm(s string) (problem, hint string) {
	if !isID(s, maxID) {
		return "is not a valid id", idHint
	}
	return "", ""
}

func nodeIDForm(s string) (problem, hint string) {
	if !isNodeID(s) {
		return "is not a valid node id", "a node id is sysId-port, or sysId-port~instance"
	}
	return "", ""
}

func scopeForm(s string) (problem, hint string) {
	kind, id, _ := strings.Cut(s, ":")
	if s == GlobalScope || kind == "type" && isID(id, maxShortID) || kind == "node" && isNodeID(id) {
		return "", ""
	}
	return "is not a config scope", "use global, type:<peerType> or node:<nodeId>"
}

func globForm(s string) (problem, hint string) {
	if !madeOf(s, "_.~-*?") {
		return "is not a glob on ids", "use the characters of an id, with * for any run of them and ? for one"
	}
	return "", ""
}

func versionForm(s string) (problem, hint string) {
	if _, err := NormalVersion(s); err != nil {
		return "is not a semantic version", "use a form like 1.2.0, or omit it"
	}
	return "", ""
}

func rangeForm(s string) (problem, hint string) {
	if _, err := ParseRange(s); err != nil {
		return "is not a version or a range", "use a form like 1.2.0, 1, ^1.2 or \">=1.2, <3\", or omit it"
	}
	return "", ""
}

func digestForm(s string) (problem, hint string) {
	if !digestSyntax.MatchString(s) {
		return "is not a digest", "a digest is sha256: and 64 lower-case hex digits"
	}
	return "", ""
}

func urlForm(s string) (problem, hint string) {
	if u, err := url.Parse(s); err != nil || u.Scheme == "" || u.Hostname() == "" {
		return "is not an absolute URL", "use a form like http://ocr:9001"
	}
	return "", ""
}

// MatchesAny reports whether one of the globs matches the id.
func MatchesAny(globs []string, id string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, id) // globForm admits no bad pattern
		return matched
	})
}

// NodeID is the id of the node with these fields. The instance may be empty.
func NodeID(sysID string, port int, instance string) string {
	id := sysID + "-" + strconv.Itoa(port)
	if instance != "" {
		id += "~" + instance
	}
	return id
}

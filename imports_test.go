package skillcenter_test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/skillcenter/skillcenter/"

// layer is the rule for a top-level package and those below it.
type layer struct {
	// uses are the other layers that it may import.
	uses []string
	// never are paths that it may not reach, even through other packages of ours.
	never []string
}

func layers() map[string]layer {
	server := []string{module + "fsm", "github.com/hashicorp/raft", "github.com/hashicorp/raft-boltdb", "github.com/mochi-mqtt"}
	return map[string]layer{
		"protocol": {never: server},
		"internal": {never: server},
		"fsm":      {uses: []string{"internal", "protocol"}},
		"cluster":  {uses: []string{"fsm", "internal", "protocol"}},
		"service":  {uses: []string{"cluster", "fsm", "internal", "protocol"}},
		"api":      {uses: []string{"service", "protocol"}},
		"broker":   {uses: []string{"service", "internal", "protocol"}},
		"replica":  {uses: []string{"api", "broker", "service", "cluster", "protocol"}},
		"client":   {uses: []string{"protocol"}, never: server},
		"examples": {uses: []string{"client", "protocol"}, never: server},
		"demo":     {uses: []string{"examples", "replica", "client", "protocol"}},
		"cmd":      {uses: []string{"demo", "jepsen", "replica", "client", "protocol"}},
		"jepsen":   {uses: []string{"client", "internal", "protocol"}, never: server},
	}
}

// importGraph maps each package of ours to what it imports, by full paths.
type importGraph map[string][]string

// readImports parses the files itself, so that no build tag hides one and the test cache sees every edit.
func readImports(root fs.FS) (importGraph, error) {
	graph := importGraph{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir():
			_, noModule := fs.Stat(root, name+"/go.mod")
			if noModule == nil || entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".") {
				return fs.SkipDir
			}
			return nil
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := module + path.Dir(name)
		imports := graph[pkg]
		for _, spec := range file.Imports {
			imports = append(imports, strings.Trim(spec.Path.Value, "\"`"))
		}
		slices.Sort(imports)
		graph[pkg] = slices.Compact(imports)
		return nil
	})
	return graph, err
}

func layerOf(pkg string) (name string, ours bool) {
	rest, ours := strings.CutPrefix(pkg, module)
	name, _, _ = strings.Cut(rest, "/")
	return name, ours
}

func (g importGraph) reach(pkg string, seen map[string]bool) map[string]bool {
	for _, next := range g[pkg] {
		if !seen[next] {
			seen[next] = true
			g.reach(next, seen)
		}
	}
	return seen
}

func (g importGraph) violations() []string {
	var found []string
	for pkg, imports := range g {
		name, _ := layerOf(pkg)
		rule, listed := layers()[name]
		if !listed {
			found = append(found, pkg+" is in no layer")
			continue
		}
		for _, imported := range imports {
			if other, ours := layerOf(imported); ours && other != name && !slices.Contains(rule.uses, other) {
				found = append(found, fmt.Sprintf("%s imports %s", pkg, imported))
			}
		}
		for reached := range g.reach(pkg, map[string]bool{}) {
			if slices.ContainsFunc(rule.never, func(banned string) bool { return strings.HasPrefix(reached+"/", banned+"/") }) {
				found = append(found, fmt.Sprintf("%s reaches %s", pkg, reached))
			}
		}
	}
	slices.Sort(found)
	return found
}

func TestImportsFollowTheLayers(t *testing.T) {
	t.Parallel()
	graph, err := readImports(os.DirFS("."))
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(graph[module+"protocol/selection"], module+"protocol") {
		t.Fatalf("the walk missed a known import; it found the packages %v", slices.Sorted(maps.Keys(graph)))
	}
	for _, violation := range graph.violations() {
		t.Error(violation)
	}
}

func TestImportRulesRejectBadGraphs(t *testing.T) {
	t.Parallel()
	for want, graph := range map[string]importGraph{
		"util is in no layer":                      {module + "util": nil},
		"protocol/contract imports client":         {module + "protocol/contract": {module + "client"}},
		"fsm imports cluster/peer":                 {module + "fsm": {module + "cluster/peer"}},
		"api imports cluster":                      {module + "api": {module + "cluster"}},
		"cmd/skillcenter imports service":          {module + "cmd/skillcenter": {module + "service"}},
		"client reaches github.com/mochi-mqtt/x":   {module + "client": {"github.com/mochi-mqtt/x"}},
		"jepsen reaches github.com/hashicorp/raft": {module + "jepsen": {module + "client"}, module + "client": {"github.com/hashicorp/raft"}},
		"jepsen reaches fsm":                       {module + "jepsen": {module + "client"}, module + "client": {module + "fsm"}},
	} {
		if got := strings.ReplaceAll(strings.Join(graph.violations(), "\n"), module, ""); !strings.Contains(got, want) {
			t.Errorf("want %q among the violations, got %q", want, got)
		}
	}
}

//go:build unix

package testbed

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

const module = "github.com/skillcenter/skillcenter"

// Build compiles the server into dir, and returns the program's path.
// The working directory must be inside the skillcenter module, or one that requires it.
func Build(ctx context.Context, dir string, tags ...string) (string, error) {
	binary, err := filepath.Abs(filepath.Join(dir, strings.Join(append([]string{"skillcenter"}, tags...), "-")))
	if err != nil {
		return "", err
	}
	// From its own directory, so that another module's versions of its dependencies have no say.
	source, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", module))
	if err != nil {
		return "", fmt.Errorf("find the server's source: %w", err)
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-C", string(bytes.TrimSpace(source)),
		"-buildvcs=false", "-ldflags=-w", "-tags="+strings.Join(tags, ","), "-o", binary, "./cmd/skillcenter")
	if _, err := output(cmd); err != nil {
		return "", fmt.Errorf("build the server: %w", err)
	}
	return binary, nil
}

// output runs cmd, and puts what it complained of into the error.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", cmd.Args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

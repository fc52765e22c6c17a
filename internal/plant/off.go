//go:build !planted

package plant

// On reports whether this process has the bug.
func On(Bug) bool { return false }

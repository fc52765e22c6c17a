//go:build planted

package plant

import "os"

var planted = Bug(os.Getenv(Variable))

// On reports whether this process has the bug.
func On(bug Bug) bool { return bug == planted }

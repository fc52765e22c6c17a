//go:build unix

package replica

import "syscall"

// shareOfFiles lowers a listener's cap on connections to two fifths of the
// process's descriptors, so that clients cannot take those that Raft needs.
func shareOfFiles(most int) int {
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return most
	}
	return int(min(int64(most), int64(files.Cur/5*2)))
}

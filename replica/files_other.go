//go:build !unix

package replica

func shareOfFiles(most int) int { return most }

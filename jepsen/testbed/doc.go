// Package testbed runs real skillcenter processes, harms them, and reaches them
// only through their public ports.
//
// Replicas run on a Network: Loopback, which needs no privileges, or
// Namespaces, whose links can be cut. Each may have a Disk, which can fill up
// or lose power. No process outlives Cluster.Close. On Linux none outlives the
// calling program either, however that ends.
//
// Every wait ends with its context, or after MaxWait. Methods, but for a Disk's,
// may be called concurrently. The package is empty on systems without Unix signals.
package testbed

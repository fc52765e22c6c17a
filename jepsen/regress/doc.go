// Package regress holds tests that replay, against real skillcenter processes,
// faults that broke other registries and consensus systems.
//
// They judge by what was acknowledged and when it was sent, so a slow machine
// makes them slower but not wrong.
package regress

// Package compat guards what a release promises: that stored tables open in
// every later release, and that programs keep working. docs/compatibility.md
// says how each baseline is kept.
package compat

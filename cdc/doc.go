// Package cdc applies another system's changes to a table, and holds what the
// connectors in its subpackages share.
//
// A [Target] stores the source's position in the same commit as the rows that it
// covers, so a job that resumes from there applies each change once. Packages
// kafka, pravega and postgres are built on it; use it directly for any other source.
package cdc

// Package admin operates tables: it compacts, expires and rescales them, manages
// their consumers, reports on them, mends them and hands them to other engines.
// A program that only reads and writes needs none of it, since a Writer flushes,
// compacts and expires by itself.
//
// Only [Recover] can change what a scan of the present returns. All else is safe
// beside any other work on the table, in any process.
package admin

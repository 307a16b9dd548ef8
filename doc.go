// Package tablestore keeps tables that keep changing: primary-keyed, in Apache
// Paimon's file format, on a disk or an object store, with a write-ahead log.
//
// A table is its latest snapshot plus the log from that snapshot's offset on.
// Every read sees that pair, so a write that has been acknowledged is durable
// and visible, and no flush or compaction changes a result.
//
// # Tasks
//
// [Open] a [Warehouse], and get a [Table] from it. Then:
//
//   - Write through a [Writer], where each batch is durable on return, or a
//     [Txn], which is all or nothing at any size. [Table.Overwrite] replaces
//     partitions while the Writer goes on. [Advance] makes a write exactly-once.
//   - Read with [Table.Get], [Table.Scan] and [Table.Stream], the last two
//     narrowed by [Where] and [Columns].
//   - Go back with a [Point]: scan it, [Table.Diff] it, or [Table.Rollback] to it.
//
// These work on Arrow batches; [Typed] does the same with structs. Package
// schema defines and alters tables, and package admin inspects and mends them.
//
// # Rules
//
// Batches passed in are borrowed for the call, and a batch that is returned is
// the caller's to release. An optional column named "_op" gives each row's
// kind (see [schema.RowKind]); without it, rows are upserts.
//
// Warehouse, Table and Writer are safe for concurrent use. Object stores and
// Kafka are linked by blank import: driver/s3 and driver/kafka of this module,
// or gocloud.dev/blob/gcsblob and azureblob.
package tablestore

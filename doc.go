// Package tablestore keeps tables that keep changing: primary-keyed, in Apache
// Paimon's file format, on a disk or an object store, with a write-ahead log.
//
// A table is its latest snapshot plus the log from that snapshot's offset on.
// [Table.Scan] merges the two, [Table.Get] probes them, and [Table.Stream]
// emits them and then follows the log. Rows go in through a [Writer], durable
// and visible when Write returns, or through a [Txn], all or nothing at any
// size. [Typed] does all of this with structs in place of Arrow batches.
// Package admin compacts, expires, inspects and mends tables by hand.
//
// Batches passed in are borrowed for the call, and a batch that is returned is
// the caller's to release. An optional column named "_op" gives each row's
// kind (see [schema.RowKind]); without it, rows are upserts.
//
// Warehouse, Table and Writer are safe for concurrent use. Object stores and
// Kafka are linked by blank import: driver/s3 and driver/kafka of this module,
// or gocloud.dev/blob/gcsblob and azureblob.
package tablestore

// Package limits states how large an input may be. Whatever is past a limit
// is refused before work or memory is spent on it.
package limits

const (
	// RowBytes bounds one row, as text in a file or as values in a batch.
	RowBytes = 64 << 20
	// KeyBytes bounds the primary key of one row.
	KeyBytes = 64 << 10
	// Columns bounds the columns of a table and the fields of a ROW.
	Columns = 4096
	// NestingDepth bounds how deep ARRAY, MAP, MULTISET and ROW types nest.
	NestingDepth = 32
	// RecordDepth bounds how deep a binary record nests, skipped fields included.
	RecordDepth = 64
	// RecordFields bounds the types that a record's schema unfolds to as columns.
	RecordFields = 100_000
	// RecordItems bounds what a record's length does not: the entries of a Protobuf
	// map, Avro's items that take no bytes, and the constants of a Thrift file.
	RecordItems = 1 << 20
	// JSONDepth bounds how deep arrays and objects nest in JSON text.
	JSONDepth = 100
	// SchemaBytes bounds one file of a record's schema, and a registry's answer.
	SchemaBytes = 16 << 20
	// SchemaDepth bounds how deep the definitions and includes of an IDL nest.
	SchemaDepth = 64
	// SchemaReferences bounds the other schemas that one in a registry needs.
	SchemaReferences = 1000
	// UnpackedBytes bounds an Arrow batch or a Parquet page, compressed or not.
	UnpackedBytes = 1 << 30
	// AvroBlockBytes bounds a block of a container file, compressed or not. It
	// leaves room for the longest record to end one.
	AvroBlockBytes = 2 * RowBytes
	// WindowBytes bounds the history that zstd or xz keeps while it unpacks.
	WindowBytes = 128 << 20
	// StatementBytes bounds the text of one SQL statement.
	StatementBytes = 16 << 20
	// StatementDepth bounds how deep brackets and CASE nest in it. DuckDB has the
	// same bound on expressions, but applies it after spending kilobytes on each level.
	StatementDepth = 1000
	// RequestBytes is the default bound on a Flight batch or an HTTP body.
	RequestBytes = 64 << 20
	// RequestExpansion bounds a request's rows in memory, as a multiple of that
	// bound: a short line fills every column, and an index stands for a long word.
	RequestExpansion = 4
	// LookupKeys bounds one batch of keys sent to the service, whose answer is built whole.
	LookupKeys = 1 << 16
	// NameBytes bounds the name of a table or a database.
	NameBytes = 200
	// FilterDepth bounds how deep parentheses and NOT nest in a filter.
	FilterDepth = 128
	// FilterBytes bounds the text of a filter.
	FilterBytes = 1 << 20
	// PartitionsPerWrite bounds the partitions that one write touches.
	PartitionsPerWrite = 100_000
	// TableFiles bounds the live data files of a table, each of which an open table describes in memory.
	TableFiles = 2_000_000
	// TableEntryBytes bounds the memory of those descriptions, which grow with the columns.
	TableEntryBytes int64 = 1536 << 20
	// PartitionNameBytes bounds "column=value" once escaped, as file systems do.
	PartitionNameBytes = 255
	// PartitionPathBytes bounds all levels of a partition, to fit an object's key.
	PartitionPathBytes = 700
	// LoggedBatchBytes bounds one batch that is written through the log.
	LoggedBatchBytes = 512 << 20
	// SourceBytes bounds a source's name and position, which every snapshot repeats.
	SourceBytes = 1 << 20
)

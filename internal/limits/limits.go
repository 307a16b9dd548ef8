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
	// SchemaBytes bounds the text of a record's schema.
	SchemaBytes = 16 << 20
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

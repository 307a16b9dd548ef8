package debezium

// Options configure reading and writing. The zero value reads whatever is not
// ambiguous, and writes values as JSON lines spells them.
type Options struct {
	// Dialect is whose spelling of values to read and write: "debezium",
	// "flink" or "arroyo". It sets the next three unless they are given.
	Dialect string

	// TimeUnit is the unit of times and timestamps that are read as integers
	// with no schema wrapper: "s", "ms", "us", "ns", or "column" for the unit
	// that each column's precision calls for. If empty, a value is read in its
	// column's unit when no other unit is plausible.
	TimeUnit string
	// Decimals is how decimals that are read as strings with no schema wrapper
	// are spelled: "base64" or "text". If empty, a string is read when only one
	// of them fits.
	Decimals string
	// Binary is the connector's binary.handling.mode: "bytes", "base64",
	// "base64-url-safe" or "hex". If empty, bytes are read as base64 unless
	// they could as well be hex.
	Binary string
	// Placeholder is the connector's unavailable.value.placeholder, if it is
	// not the default.
	Placeholder string
	// Metadata lists what to read into columns besides the row, each as NAME or
	// COLUMN=NAME. The names are ingestion-timestamp, source.timestamp,
	// source.database, source.schema, source.table, source.position, source.lsn
	// and message.position.
	Metadata []string
	// TrustBefore takes zeros and nulls in a before-image as data. Otherwise an
	// image that may be a padded key is refused where padding would do harm, and
	// so is a table whose key has a column that the messages' keys lack.
	TrustBefore bool

	// Keys makes each line of a file a key, a tab and a value, as Kafka's console
	// tools print and read them. Messages always have keys.
	Keys bool

	// SchemaWrapper writes keys and values with their schema, in Debezium's dialect.
	SchemaWrapper bool
	// Collapse writes at most one event for each key of a batch. It needs a
	// complete changelog: an insert and then a delete leave nothing.
	Collapse bool
	// Tombstones follows each delete with a message that has no value.
	Tombstones bool
}

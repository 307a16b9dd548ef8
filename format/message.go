package format

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/schema"
)

// Message is one record of a broker such as Kafka.
type Message struct {
	Key, Value []byte // a nil Value is a tombstone
	Headers    []Header

	// Where and when it was stored, for errors and metadata columns.
	Topic     string
	Partition int32
	Offset    int64
	Time      time.Time
	// Origin is what errors say in place of the topic and partition, for a broker
	// that has other words for them.
	Origin string
}

// Header is a named value that travels beside a message's own.
type Header struct {
	Key   string
	Value []byte
}

// Codec is a format for messages.
type Codec interface {
	// Infer returns columns that hold the rows of messages. It passes over bad
	// ones, which a Decoder will report.
	Infer(ctx context.Context, messages []Message) ([]schema.Field, error)
	// NewDecoder reads changes to the table with schema s.
	NewDecoder(s *schema.Schema, o Options) (Decoder, error)
	// NewEncoder writes batches of schema s, keyed by the named columns.
	NewEncoder(s *arrow.Schema, primaryKey []string) (Encoder, error)
}

// Decoder turns messages into change batches, as a [Reader] does a file.
type Decoder interface {
	// Decode emits all the rows of messages, in order, before it returns. emit
	// borrows the batch. The rows before a bad message come before its error.
	Decode(ctx context.Context, messages []Message, emit func(arrow.RecordBatch) error) error
}

// Encoder turns change batches into messages.
type Encoder interface {
	// Encode emits the messages of a batch, which it borrows. emit may keep
	// their bytes.
	Encode(ctx context.Context, changes arrow.RecordBatch, emit func(Message) error) error
}

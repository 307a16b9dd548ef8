package cdc

import (
	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/format"
)

// SourceOptions configures kafka.OpenSource and pravega.OpenSource. What only
// one broker knows is a parameter of its URL.
type SourceOptions struct {
	// Codec reads the messages. It is required.
	Codec format.Codec
	// Once stops at the end that the messages had when reading began.
	Once bool
	// Evolve adds and widens columns as the messages need; see [Target.Evolve].
	Evolve bool
	// ExactKeys is as in [TargetOptions]. Leave it false for Debezium's events.
	ExactKeys bool
	// Reject receives each bad message. If nil, a bad message ends the load.
	Reject func(*format.Error) error
	// BeforeCommit, if set, runs before a position is stored: the time to make
	// rejected messages durable.
	BeforeCommit func() error
	// Writer says how the table's log is claimed.
	Writer []tablestore.WriterOption
}

// SendOptions configures kafka.Send and pravega.Send.
type SendOptions struct {
	// Codec writes the messages. It is required.
	Codec format.Codec
	// Consumer is the name under which the table keeps the sink's progress. A
	// transactional sink needs one.
	Consumer string
	// Stream chooses the start, rows, columns and end. The columns must include
	// the primary key. Debezium's events need [tablestore.BeforeImages].
	Stream []tablestore.StreamOption
}

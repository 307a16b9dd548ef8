package pravega

import (
	"cmp"
	"context"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/cdc/internal/broker"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

// Source reads one stream. It is not safe for concurrent use.
type Source struct {
	stream *stream
	source broker.Source
}

// OpenSource connects to a stream, which must exist. Its events reach the codec
// as messages without keys. With Once, each segment is read up to the end that
// it had when its reading began.
func OpenSource(ctx context.Context, url string, options cdc.SourceOptions) (*Source, error) {
	if options.Codec == nil {
		return nil, errs.Newf(errs.Invalid, "a Pravega source needs a Codec")
	}
	s, err := parse(url, "start", "source")
	if err != nil {
		return nil, err
	}
	findStart := s.head
	switch s.parameters.Get("start") {
	case "", "earliest":
	case "latest":
		findStart = s.tail
	default:
		return nil, badURL("start must be earliest or latest")
	}
	if exists, err := s.connect(ctx); err != nil {
		return nil, s.named(err)
	} else if !exists {
		s.close()
		return nil, s.named(errNoStream)
	}
	var start string // found once, so that Load reads what Infer has seen
	open := func(ctx context.Context, stored string) (broker.Reader, error) {
		if stored == "" && start == "" {
			cut, err := findStart(ctx)
			if err != nil {
				return nil, err
			}
			start = position{Cut: cut}.String()
		}
		from, err := parsePosition(cmp.Or(stored, start))
		if err != nil {
			return nil, err
		}
		return s.newReader(ctx, from, options.Once), nil
	}
	return &Source{s, broker.Source{
		SourceOptions: options, Name: s.path(), Key: "pravega:" + cmp.Or(s.parameters.Get("source"), s.path()), Named: s.named, Open: open,
	}}, nil
}

// Close ends the connection.
func (s *Source) Close() error { return s.stream.controller.Close() }

// Infer returns columns that hold the first events. Without Once, it waits for
// an event if there is none.
func (s *Source) Infer(ctx context.Context) ([]schema.Field, error) { return s.source.Infer(ctx) }

// Load applies the events that the table has not had yet, and returns how many
// it has committed, rejected ones too. It owns the table's log, and runs until
// ctx ends, a sealed stream is drained or, with Once, it has caught up. A position
// that the stream no longer holds is a [tablestore.ErrExpired].
func (s *Source) Load(ctx context.Context, table *tablestore.Table) (messages int64, err error) {
	return s.source.Load(ctx, table)
}

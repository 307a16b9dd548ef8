// Package debeziumcodec is the implementation of package format/debezium, and of
// the same events in Avro. Those are turned into JSON, so that one parser judges
// both.
package debeziumcodec

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

var errNoTab = errors.New("with --keys (Options.Keys), a line must be a key, a tab and a value")

// config is what all the parsers of one input share.
type config struct {
	Options
	metadata               []metadataColumn
	unavailable            *placeholder
	canEvolve, canTruncate bool
}

func newConfig(d Options, o format.Options) (*config, error) {
	raw, err := d.placeholder()
	metadata, metadataErr := parseMetadata(d.Metadata)
	if err := cmp.Or(d.check(), err, metadataErr); err != nil {
		return nil, err
	}
	return &config{d.withDialect(), metadata, newPlaceholder(raw), o.Evolve != nil, o.Truncate != nil}, nil
}

// NewReader reads changes to the table with schema s. A batch has
// [format.UnchangedColumn] if one of its rows came with a placeholder.
func NewReader(r io.Reader, s *schema.Schema, d Options, o format.Options) (format.Reader, error) {
	c, err := newConfig(d, o)
	if err != nil {
		return nil, err
	}
	return stream.NewReader(stream.NewSource(r, o.Name, o.Eager), s, &events{layout: layout{keyed: d.Keys}, config: c}, o), nil
}

type events struct {
	layout
	config  *config
	columns []wireType // of events that came as Avro
}

func (e *events) NewParser(b *rows.Builder) stream.Parse {
	p := newParser(e.config, b)
	p.envelope.columns = e.columns
	parse := e.parser(p.event, p.message)
	return func(data []byte, at int) (int, int, error) {
		if at == 0 {
			clear(p.deleted) // another parser had the chunk before this one
		}
		return parse(data, at)
	}
}

// layout finds a file's records: JSON values, or lines that start with a key.
type layout struct {
	values jsontext.Records
	keyed  bool
}

func (l *layout) Start(source *stream.Source) (stream.Split, error) {
	if !l.keyed {
		return l.values.Start(source)
	}
	return func(data []byte, atEOF bool) (int, error) {
		if atEOF {
			return len(data), nil
		}
		return bytes.LastIndexByte(data, '\n') + 1, nil
	}, nil
}

func (l *layout) parser(event func(*jsontext.Scanner) error, message stream.ParseMessage) stream.Parse {
	if !l.keyed {
		return l.values.Parser(event)
	}
	var m format.Message
	return func(data []byte, at int) (start, end int, err error) {
		start = len(data) - len(bytes.TrimLeft(data[at:], " \r\n"))
		line, _, _ := bytes.Cut(data[start:], []byte("\n"))
		var found bool
		if m.Key, m.Value, found = bytes.Cut(line, []byte("\t")); found {
			err = message(&m)
		} else if len(line) > 0 {
			err = errNoTab
		}
		return start, start + len(line), err
	}
}

// Codec returns the format for messages. A tombstone deletes its key's row.
func Codec(o Options) format.Codec { return codec{o} }

type codec struct{ options Options }

func (c codec) Infer(_ context.Context, messages []format.Message) ([]schema.Field, error) {
	config, err := newConfig(c.options, format.Options{})
	if err != nil {
		return nil, err
	}
	var o observer
	var first error
	for i := range messages {
		if err := o.message(&messages[i]); err != nil && first == nil {
			first = &format.Error{File: stream.Place(&messages[i]), Record: string(messages[i].Value), Err: err}
		}
	}
	fields, err := o.fields(config, fmt.Sprintf("%d messages", len(messages)))
	if err != nil {
		return nil, cmp.Or(first, err)
	}
	return fields, nil
}

func (c codec) NewDecoder(s *schema.Schema, o format.Options) (format.Decoder, error) {
	config, err := newConfig(c.options, o)
	if err != nil {
		return nil, err
	}
	return stream.NewDecoder(s, o, func(b *rows.Builder) stream.ParseMessage { return newParser(config, b).message }), nil
}

func (c codec) NewEncoder(s *arrow.Schema, primaryKey []string) (format.Encoder, error) {
	e, err := newEncoder(s, primaryKey, c.options, true)
	if err != nil {
		return nil, err
	}
	return e, nil
}

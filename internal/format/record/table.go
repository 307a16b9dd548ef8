package record

import (
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/schema"
)

const (
	batchBytes                = 4 << 20 // of records, after which a batch ends
	noKind     schema.RowKind = -1
)

// table builds the batches of one reader or decoder.
type table struct {
	options  format.Options
	rows     *rows.Builder
	decoders map[binding]Decode // those that fill rows
	told     map[Schema]bool    // the schemas that Options.Evolve has seen
	kind     schema.RowKind     // of the open row
	spent    int                // see Plan.Spend
	held     int                // bytes of the records behind rows

	keyRow  *jsontext.Row
	scanner jsontext.Scanner
}

type binding struct {
	schema Schema
	key    bool
}

func newTable(s *schema.Schema, o format.Options) *table {
	if o.Allocator == nil {
		o.Allocator = memory.DefaultAllocator
	}
	t := &table{options: o, told: map[Schema]bool{}}
	t.follow(s)
	return t
}

func (t *table) follow(s *schema.Schema) {
	t.rows, t.decoders, t.keyRow = rows.NewBuilder(s), map[binding]Decode{}, nil
}

// bind returns the decoder for records of s. It may evolve the table, so no rows may be held.
func (t *table) bind(s Schema, key bool) (Decode, error) {
	if !key {
		if err := t.evolve(s); err != nil {
			return nil, err
		}
	}
	fitted := Fit(s, t.rows.Schema().Fields)
	plan, err := bindRoot(fitted.Root(), t.rows, &t.kind, &t.spent)
	var decode Decode
	if err == nil {
		decode, err = fitted.NewDecoder(plan)
	}
	if err != nil {
		return nil, locate(&format.Error{}, nil, err)
	}
	t.decoders[binding{s, key}] = decode
	return decode, nil
}

func (t *table) evolve(s Schema) error {
	if t.options.Evolve == nil || t.told[s] {
		return nil
	}
	columns, err := s.Root().Columns()
	if err != nil {
		return err
	}
	evolved, err := t.options.Evolve(columns)
	if err != nil {
		return err
	}
	if t.told[s] = true; evolved != t.rows.Schema() {
		t.follow(evolved)
	}
	return nil
}

// whole decodes a record that fills data.
func (t *table) whole(decode Decode, data []byte) error {
	t.kind, t.spent = noKind, 0
	n, err := decode(data)
	if err == nil && n < len(data) {
		return fmt.Errorf("%d bytes follow the record: was it written with this schema?", len(data)-n)
	}
	return err
}

func (t *table) end(size int) error {
	t.held += max(size, t.spent)
	return t.rows.End(max(t.kind, schema.Insert))
}

func (t *table) finish() arrow.RecordBatch {
	t.held = 0
	return t.rows.Finish(t.options.Allocator)
}

// reject hands a bad record to Options.Reject, or returns the error that ends the read.
func (t *table) reject(place *format.Error, record []byte, err error) error {
	if !errors.As(err, new(fatal)) {
		if t.options.Reject == nil {
			return locate(place, record, err)
		}
		return t.options.Reject(locate(place, record, err))
	}
	if place.File == "" {
		return err
	}
	return fmt.Errorf("%s: %w", place.File, err)
}

// locate gives place its cause, and the record in base64.
func locate(place *format.Error, record []byte, err error) *format.Error {
	place.Record, place.Err = base64.StdEncoding.EncodeToString(record), err
	var column *rows.Error
	if errors.As(err, &column) {
		place.Column, place.Err = column.Column, column.Err
	}
	return place
}

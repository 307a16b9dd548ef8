package debeziumcodec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tablestore/tablestore/internal/format/jsontext"
)

var (
	errNoOp   = errors.New(`not a Debezium change event: it has no "op"`)
	errBadKey = errors.New("the message's key must be a JSON object")
)

// envelope is the event that was read last.
type envelope struct {
	wrapper
	op            operation
	before, after []byte // JSON objects; nil if null or absent
	source, time  []byte // as written
}

func (e *envelope) clear(op operation) {
	e.op, e.before, e.after, e.source, e.time, e.wrapped = op, nil, nil, nil, nil, false
}

func (e *envelope) read(s *jsontext.Scanner) error {
	e.clear(opMissing)
	if err := e.readObject(s, true); err != nil {
		return err
	}
	if e.op == opMissing {
		return errNoOp
	}
	if e.op != opNone && e.op != opTombstone {
		e.forgetIfBare()
	}
	return nil
}

// readValue reads a message's value.
func (e *envelope) readValue(s *jsontext.Scanner, data []byte) error {
	if s.Reset(data); atEnd(s) {
		e.clear(opTombstone)
		return nil
	}
	if err := e.read(s); err != nil || atEnd(s) {
		return err
	}
	return errors.New("more text follows the event")
}

func atEnd(s *jsontext.Scanner) bool { return s.Peek() == 0 && s.Pos == len(s.Data) }

func (e *envelope) readObject(s *jsontext.Scanner, outer bool) error {
	if s.Null() {
		e.op = opTombstone
		return nil
	}
	if s.Peek() != '{' {
		return jsontext.ErrNotObject
	}
	return s.Members(func(name []byte) (err error) {
		switch {
		case string(name) == "before":
			e.before, err = readImage(s)
		case string(name) == "after":
			e.after, err = readImage(s)
		case string(name) == "op":
			e.op, err = readOp(s)
		case string(name) == "source":
			e.source, err = s.Raw()
		case string(name) == "ts_ms":
			e.time, err = s.Raw()
		case string(name) == "status":
			err = e.readStatus(s)
		case string(name) == "schema" && outer:
			err = e.readSchema(s, imageColumns)
		case string(name) == "payload" && outer:
			err = e.readObject(s, false)
		default:
			_, err = s.Raw()
		}
		return err
	})
}

// readStatus recognises the marks around a transaction.
func (e *envelope) readStatus(s *jsontext.Scanner) error {
	text, _, err := s.Scalar()
	if e.op == opMissing && (string(text) == "BEGIN" || string(text) == "END") {
		e.op = opNone
	}
	return err
}

func readImage(s *jsontext.Scanner) ([]byte, error) {
	if s.Null() {
		return nil, nil
	}
	if s.Peek() != '{' {
		return nil, errors.New(`"before" and "after" must be JSON objects or null`)
	}
	return s.Raw()
}

func readOp(s *jsontext.Scanner) (operation, error) {
	text, _, err := s.Scalar()
	if err != nil {
		return opMissing, err
	}
	switch string(text) {
	case "c", "r":
		return opInsert, nil
	case "u":
		return opUpdate, nil
	case "d":
		return opDelete, nil
	case "t":
		return opTruncate, nil
	case "m":
		return opNone, nil
	}
	return opMissing, fmt.Errorf("unknown op %.20q", text)
}

// wrapper is the schema that came with the last key or value.
type wrapper struct {
	columns []wireType // nil without one
	changed bool       // columns were replaced since the caller cleared this
	text    []byte     // the JSON that columns came from
	wrapped bool
}

func (w *wrapper) readSchema(s *jsontext.Scanner, columns func(*wireType) []wireType) error {
	if s.Null() {
		return nil
	}
	// The wrapper is most of an event's bytes, and seldom changes.
	if w.wrapped = true; w.text != nil && bytes.HasPrefix(s.Data[s.Pos:], w.text) {
		s.Pos += len(w.text)
		return nil
	}
	raw, err := s.Raw()
	if err != nil {
		return err
	}
	var root wireType
	if err := json.Unmarshal(raw, &root); err != nil {
		return fmt.Errorf("the schema wrapper: %w", err)
	}
	w.columns, w.text, w.changed = columns(&root), bytes.Clone(raw), true
	return nil
}

func (w *wrapper) forgetIfBare() {
	if !w.wrapped && w.text != nil {
		w.columns, w.text, w.changed = nil, nil, true
	}
}

func imageColumns(event *wireType) (columns []wireType) {
	for _, f := range event.Fields {
		if f.Field == "after" || f.Field == "before" && columns == nil {
			columns = f.Fields
		}
	}
	return columns
}

// readKey returns the object of a key's columns, or nil if the key is null.
func (w *wrapper) readKey(s *jsontext.Scanner, data []byte) (image []byte, err error) {
	if s.Reset(data); atEnd(s) || s.Null() {
		return nil, nil
	}
	if s.Peek() != '{' {
		return nil, errBadKey
	}
	// A key column may be named schema or payload, but is never an object.
	image, w.wrapped = data, false
	err = s.Members(func(name []byte) (err error) {
		switch isSchema, isPayload := string(name) == "schema", string(name) == "payload"; {
		case isSchema && s.Peek() == '{':
			err = w.readSchema(s, func(key *wireType) []wireType { return key.Fields })
		case isPayload && (s.Peek() == '{' || s.Peek() == 'n'):
			image, err = readImage(s)
		default:
			_, err = s.Raw()
		}
		return err
	})
	w.forgetIfBare()
	return image, err
}

package thrift

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/google/uuid"

	"github.com/tablestore/tablestore/format/thrift/internal/idl"
	"github.com/tablestore/tablestore/format/thrift/internal/wire"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/schema"
)

var (
	errNullRequired = errors.New("a required field cannot be null")
	errNullElement  = errors.New("a Thrift list, set or map cannot hold a null")
	errNotPacked    = errors.New("the bytes are not one struct in Thrift's compact protocol")
)

func (l *layer) NewEncoder(s *record.Source) (record.Encode, error) {
	if err := checkRequired(s); err != nil {
		return nil, err
	}
	return func(dst []byte, row int) ([]byte, error) {
		w := wire.Writer{Compact: l.protocol == Compact, Data: dst}
		err := writeStruct(&w, s, row)
		return w.Data, err
	}, nil
}

// checkRequired refuses columns from which no reader would accept a record.
func checkRequired(s *record.Source) error {
	if s == nil {
		return nil
	}
	t := typeOf(s.Node)
	for i, field := range s.Fields {
		if f := t.Fields[i]; field == nil && f.Required && f.Default == nil {
			return errs.Newf(errs.Invalid, "the field %q of %s is required, but has neither a column nor a default", f.Name, t.Name)
		}
		if err := checkRequired(field); err != nil {
			return err
		}
	}
	return errors.Join(checkRequired(s.Key), checkRequired(s.Elem))
}

func writeStruct(w *wire.Writer, s *record.Source, i int) error {
	t, last, set := typeOf(s.Node), int16(0), 0
	for position, field := range s.Fields {
		switch f := t.Fields[position]; {
		case field != nil && !field.IsNull(i):
			if set++; set > 1 && t.Union {
				return s.Fail(errUnion)
			}
			w.Field(layout(f.Type), f.ID, last)
			if err := writeValue(w, field, f.Type, i); err != nil {
				return err
			}
			last = f.ID
		case f.Required && field != nil:
			return field.Fail(errNullRequired)
		case f.Required:
			w.Field(layout(f.Type), f.ID, last)
			writeConstant(w, f.Type, f.Default)
			last = f.ID
		}
	}
	w.Stop()
	return nil
}

func writeValue(w *wire.Writer, s *record.Source, t *idl.Type, i int) error {
	switch t.Kind {
	case idl.Bool:
		w.Bool(s.Bool(i))
	case idl.I8, idl.I16, idl.I32, idl.I64:
		w.Int(layout(t), s.Int(i))
	case idl.Double:
		w.Double(s.Float(i))
	case idl.String, idl.Binary:
		w.Bytes(s.Bytes(i))
	case idl.UUID:
		id, err := uuid.ParseBytes(s.Bytes(i))
		if err != nil {
			return s.Fail(fmt.Errorf("%.40q is not a uuid", s.Bytes(i)))
		}
		w.Data = append(w.Data, id[:]...)
	case idl.Enum:
		return s.Fail(writeEnum(w, t, s.Bytes(i)))
	case idl.Struct:
		if s.Node.Type.Kind == schema.Row {
			return writeStruct(w, s, i)
		}
		r := wire.Reader{Compact: true}
		r.Reset(s.Bytes(i))
		if w.Copy(&r, wire.Struct, 1); r.Err() != nil || r.Offset() < len(s.Bytes(i)) {
			return s.Fail(errNotPacked)
		}
	default:
		return writeContainer(w, s, t, i)
	}
	return nil
}

func writeEnum(w *wire.Writer, t *idl.Type, label []byte) error {
	if n, known := t.Numbers[string(label)]; known {
		w.Int(wire.I32, int64(n))
		return nil
	}
	n, err := strconv.ParseInt(string(label), 10, 32)
	if err != nil {
		return fmt.Errorf("%.40q is neither a label of %s nor a number", label, t.Name)
	}
	w.Int(wire.I32, n)
	return nil
}

func writeContainer(w *wire.Writer, s *record.Source, t *idl.Type, i int) error {
	start, end := s.Range(i)
	if t.Key != nil {
		w.Map(layout(t.Key), layout(t.Elem), end-start)
	} else {
		w.List(layout(t.Elem), end-start)
	}
	for at := start; at < end; at++ {
		if s.Elem.IsNull(at) {
			return s.Fail(errNullElement)
		}
		if t.Key != nil {
			if err := writeValue(w, s.Key, t.Key, at); err != nil {
				return err
			}
		}
		if err := writeValue(w, s.Elem, t.Elem, at); err != nil {
			return err
		}
	}
	return nil
}

package debeziumcodec

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"github.com/tablestore/tablestore/internal/format/jsontext"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/internal/value"
)

var (
	errShort = errors.New("the Avro data ends early")
	errLarge = fmt.Errorf("the event is past the limit of %d MiB", limits.RowBytes>>20)
)

// avroInput respells Avro data as Kafka Connect's JSON converter would have
// written it, so that both encodings meet the same rules.
type avroInput struct {
	data []byte // what is left
	text []byte
	err  error
}

// whole returns the JSON of the one datum that is all of data.
func (in *avroInput) whole(s *AvroSchema, data []byte) ([]byte, error) {
	in.data, in.text, in.err = data, in.text[:0], nil
	if in.value(s.root); in.err == nil && len(in.data) > 0 && string(in.data) != "\n" {
		return nil, fmt.Errorf("%d bytes follow the Avro data", len(in.data))
	}
	return in.text, in.err
}

func (in *avroInput) fail(err error) {
	if in.err == nil {
		in.err = err
	}
}

func (in *avroInput) long() int64 {
	n, size := binary.Varint(in.data)
	switch {
	case size == 0:
		in.fail(errShort)
	case size < 0:
		in.fail(errors.New("an Avro integer overflows"))
	default:
		in.data = in.data[size:]
	}
	return n
}

func (in *avroInput) take(n int64) (taken []byte) {
	switch {
	case n < 0 || n > limits.RowBytes:
		in.fail(fmt.Errorf("an Avro length of %d is out of range", n))
	case n > int64(len(in.data)):
		in.fail(errShort)
	default:
		taken, in.data = in.data[:n], in.data[n:]
	}
	return taken
}

func (in *avroInput) choice(among int) (int, bool) {
	i := in.long()
	if i < 0 || i >= int64(among) {
		in.fail(fmt.Errorf("an Avro union or enum of %d has no choice %d", among, i))
	}
	return int(i), in.err == nil
}

func (in *avroInput) value(t *avroType) {
	if len(in.text) > limits.RowBytes {
		in.fail(errLarge)
	}
	if in.err != nil {
		return
	}
	switch t.kind {
	case "null":
		in.text = append(in.text, "null"...)
	case "int", "long":
		in.text = strconv.AppendInt(in.text, in.long(), 10)
	case "string":
		in.string()
	case "bytes":
		in.bytes(in.take(in.long()))
	case "fixed":
		in.bytes(in.take(int64(t.size)))
	case "boolean":
		if b := in.take(1); b != nil {
			in.text = strconv.AppendBool(in.text, b[0] != 0)
		}
	case "float":
		if b := in.take(4); b != nil {
			in.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32)
		}
	case "double":
		if b := in.take(8); b != nil {
			in.float(math.Float64frombits(binary.LittleEndian.Uint64(b)), 64)
		}
	case "enum":
		if i, ok := in.choice(len(t.labels)); ok {
			in.text = append(in.text, t.labels[i]...)
		}
	case "union":
		if i, ok := in.choice(len(t.children)); ok {
			in.value(t.children[i])
		}
	case "record":
		in.record(t)
	default:
		in.blocks(t)
	}
}

func (in *avroInput) string() {
	b := in.take(in.long())
	in.text = jsontext.AppendString(in.text, unsafe.String(unsafe.SliceData(b), len(b)))
}

func (in *avroInput) bytes(b []byte) {
	in.text = append(base64.StdEncoding.AppendEncode(append(in.text, '"'), b), '"')
}

func (in *avroInput) float(f float64, bits int) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		in.text = append(value.AppendFloat(append(in.text, '"'), f, bits), '"')
	} else {
		in.text = value.AppendFloat(in.text, f, bits)
	}
}

func (t *avroType) brackets() (opener, closer byte) {
	if t.isPair || t.kind == "array" {
		return '[', ']'
	}
	return '{', '}'
}

func (in *avroInput) record(t *avroType) {
	opener, closer := t.brackets()
	in.text = append(in.text, opener)
	for i, field := range t.children {
		if i > 0 {
			in.text = append(in.text, ',')
		}
		if !t.isPair {
			in.text = append(in.text, t.labels[i]...)
		}
		in.value(field)
	}
	in.text = append(in.text, closer)
}

// blocks reads an array or a map.
func (in *avroInput) blocks(t *avroType) {
	opener, closer := t.brackets()
	in.text = append(in.text, opener)
	start := len(in.text)
	for count := in.long(); count != 0 && in.err == nil; count = in.long() {
		if count < 0 {
			count = -count
			in.long() // the block's size
		}
		if count < 0 || count > limits.RowBytes {
			in.fail(errLarge)
		}
		for ; count > 0 && in.err == nil; count-- {
			if len(in.text) > start {
				in.text = append(in.text, ',')
			}
			if t.kind == "map" {
				in.string()
				in.text = append(in.text, ':')
			}
			in.value(t.children[0])
		}
	}
	in.text = append(in.text, closer)
}

// avroOutput respells our own JSON events as Avro, under a schema from toAvro.
type avroOutput struct {
	scanner jsontext.Scanner
	data    []byte
	scratch []byte
}

func (out *avroOutput) bytes(b []byte) {
	out.data = append(binary.AppendVarint(out.data, int64(len(b))), b...)
}

func (out *avroOutput) value(t *avroType) error {
	s := &out.scanner
	if s.Null() {
		if out.data = append(out.data, 0); t.kind != "union" {
			return errors.New("a column that is NOT NULL holds a null")
		}
		return nil
	}
	switch t.kind {
	case "union":
		out.data = binary.AppendVarint(out.data, 1)
		return out.value(t.children[1])
	case "record":
		return out.record(t)
	case "array", "map":
		return out.block(t)
	}
	text, _, err := s.Scalar()
	if err != nil {
		return err
	}
	return out.scalar(t.kind, text)
}

func (out *avroOutput) scalar(kind string, text []byte) (err error) {
	var n int64
	var f float64
	switch kind {
	case "string":
		out.bytes(text)
	case "bytes":
		out.scratch, err = base64.StdEncoding.AppendDecode(out.scratch[:0], text)
		out.bytes(out.scratch)
	case "boolean":
		if out.data = append(out.data, 0); string(text) == "true" {
			out.data[len(out.data)-1] = 1
		}
	case "float":
		f, err = value.ParseFloat(text, 32)
		out.data = binary.LittleEndian.AppendUint32(out.data, math.Float32bits(float32(f)))
	case "double":
		f, err = value.ParseFloat(text, 64)
		out.data = binary.LittleEndian.AppendUint64(out.data, math.Float64bits(f))
	default:
		n, err = value.ParseInt(text, 64)
		out.data = binary.AppendVarint(out.data, n)
	}
	return err
}

func (out *avroOutput) record(t *avroType) error {
	i := -1
	next := func() error {
		i++
		return out.value(t.children[i])
	}
	if t.isPair {
		return out.scanner.Elements(next)
	}
	return out.scanner.Members(func([]byte) error { return next() })
}

func (out *avroOutput) block(t *avroType) (err error) {
	start, count := len(out.data), int64(0)
	next := func() error {
		count++
		return out.value(t.children[0])
	}
	if t.kind == "array" {
		err = out.scanner.Elements(next)
	} else {
		err = out.scanner.Members(func(name []byte) error {
			out.bytes(name)
			return next()
		})
	}
	if count > 0 {
		out.scratch = binary.AppendVarint(out.scratch[:0], count)
		out.data = slices.Insert(out.data, start, out.scratch...)
	}
	out.data = append(out.data, 0)
	return err
}

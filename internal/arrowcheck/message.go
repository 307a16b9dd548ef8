// Package arrowcheck bounds what Arrow data from outside may cost, before
// Arrow's readers, which allocate whatever a message claims, are given it.
package arrowcheck

import (
	"encoding/binary"
	"errors"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
)

// ErrLimit marks a refusal of input that may be sound, but is too large.
var ErrLimit = errors.New("past a limit")

var errDamaged = errors.New("the metadata of a message is damaged")

// The positions of members in the tables of Arrow's Message.fbs and Schema.fbs.
const (
	messageKind, messageHeader, messageBodyLength, messageProperties = 1, 2, 3, 4
	schemaFields, schemaProperties                                   = 1, 2
	fieldName, fieldChildren, fieldProperties                        = 0, 5, 6
	batchBuffers, batchCompression, batchVariadicCounts              = 2, 3, 4
	dictionaryData                                                   = 1
	propertyKey, propertyValue                                       = 0, 1

	kindSchema, kindDictionary, kindBatch = 1, 2, 3
)

// BodyLength returns how many bytes follow the metadata of an IPC message.
func BodyLength(meta []byte) (n int64, err error) {
	defer catch(&err)
	message := root(meta)
	if n = message.GetInt64Slot(slot(messageBodyLength), 0); n < 0 {
		return 0, errDamaged
	}
	return n, nil
}

// Message refuses an IPC message whose metadata claims more than it holds, or
// whose buffers unpack to more than limit bytes.
func Message(meta, body []byte, limit int64) (err error) {
	defer catch(&err)
	message, room := root(meta), budget{fields: limits.RecordFields, text: limits.SchemaBytes}
	room.properties(message, messageProperties)
	header, _ := message.member(messageHeader)
	switch message.GetByteSlot(slot(messageKind), 0) {
	case kindSchema:
		room.properties(header, schemaProperties)
		room.children(header, schemaFields, 0)
	case kindDictionary:
		data, _ := header.member(dictionaryData)
		checkBatch(data, body, limit)
	case kindBatch:
		checkBatch(header, body, limit)
	}
	return nil
}

// catch ends a walk. FlatBuffers reports an offset outside its buffer by a panic.
func catch(err *error) {
	if cause := recover(); cause != nil {
		if *err, _ = cause.(error); !errors.Is(*err, ErrLimit) {
			*err = errDamaged
		}
	}
}

func checkBatch(batch table, body []byte, limit int64) {
	const countBytes, bufferBytes = 8, 16
	first, buffers := batch.vector(batchBuffers, bufferBytes)
	at, counts := batch.vector(batchVariadicCounts, countBytes)
	for i := range counts {
		if batch.GetUint64(at+countBytes*i) > uint64(buffers) {
			panic(errDamaged)
		}
	}
	if _, compressed := batch.member(batchCompression); !compressed {
		return
	}
	room := limit
	for i := range buffers {
		offset, length := batch.GetInt64(first+bufferBytes*i), batch.GetInt64(first+bufferBytes*i+8)
		if length == 0 {
			continue
		}
		// A buffer starts with its unpacked size, or -1 if it is stored as it is.
		if room -= max(0, int64(binary.LittleEndian.Uint64(body[offset:]))); room < 0 {
			panic(errs.Newf(ErrLimit, "a batch unpacks to over the limit of %d bytes: split it", limit))
		}
	}
}

// budget is what a schema may still unfold to. Its tables can point at each other.
type budget struct{ fields, text int }

func (b *budget) spend(fields, text int) {
	if b.fields, b.text = b.fields-fields, b.text-text; b.fields < 0 || b.text < 0 {
		panic(errs.Newf(ErrLimit, "the schema is past the limit of %d fields or %d MiB", limits.RecordFields, limits.SchemaBytes>>20))
	}
}

func (b *budget) children(parent table, member, depth int) {
	at, n := parent.vector(member, flatbuffers.SizeUOffsetT)
	if n > 0 && depth > 2*limits.NestingDepth { // a map takes two levels
		panic(errs.Newf(ErrLimit, "types nest more than %d deep", limits.NestingDepth))
	}
	for i := range n {
		field := parent.at(at + flatbuffers.SizeUOffsetT*i)
		b.spend(1, field.textLength(fieldName))
		b.properties(field, fieldProperties)
		b.children(field, fieldChildren, depth+1)
	}
}

func (b *budget) properties(owner table, member int) {
	const entryBytes = 32
	at, n := owner.vector(member, flatbuffers.SizeUOffsetT)
	for i := range n {
		entry := owner.at(at + flatbuffers.SizeUOffsetT*i)
		b.spend(0, entryBytes+entry.textLength(propertyKey)+entry.textLength(propertyValue))
	}
}

type table struct{ flatbuffers.Table }

func slot(member int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*member) }

func root(meta []byte) table { return table{flatbuffers.Table{Bytes: meta}}.at(0) }

// at follows the pointer at an offset.
func (t table) at(offset flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(offset)}}
}

func (t table) member(member int) (_ table, present bool) {
	if offset := flatbuffers.UOffsetT(t.Offset(slot(member))); offset != 0 {
		return t.at(t.Pos + offset), true
	}
	return table{}, false
}

// vector returns where a list's items start and how many there are, all within the buffer.
func (t table) vector(member, itemBytes int) (start, n flatbuffers.UOffsetT) {
	offset := flatbuffers.UOffsetT(t.Offset(slot(member)))
	if offset == 0 {
		return 0, 0
	}
	start, n = t.Vector(offset), flatbuffers.UOffsetT(t.VectorLen(offset))
	if uint64(start)+uint64(n)*uint64(itemBytes) > uint64(len(t.Bytes)) {
		panic(errDamaged)
	}
	return start, n
}

func (t table) textLength(member int) int {
	_, n := t.vector(member, 1)
	return int(n)
}

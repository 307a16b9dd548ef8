package logstore

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/arrowcheck"
	"github.com/tablestore/tablestore/internal/errs"
)

const (
	frameMagic       = "TSF"
	frameHeaderBytes = 36
	ipcPrefixBytes   = 8 // the continuation marker and the metadata's length
)

// Frame is what a table keeps in a record: one group commit.
type Frame struct {
	// SchemaID is the schema of Batch.
	SchemaID int64
	// Snapshot is the newest one that the writer knew.
	Snapshot   int64
	TimeMillis int64
	// Sources holds the source positions that become durable with the rows.
	Sources map[string]string
	// Batch holds the changes. It may have no rows.
	Batch arrow.RecordBatch
}

// EncodeFrame returns the bytes to append. They hold the schema's id, not the schema.
func EncodeFrame(f Frame) ([]byte, error) {
	if f.Batch == nil {
		return nil, errs.Newf(errs.Invalid, "a log frame needs a batch")
	}
	payload, err := ipc.GetRecordBatchPayload(f.Batch)
	if err != nil {
		return nil, fmt.Errorf("encode log frame: %w", err)
	}
	defer payload.Release()
	parts := partsPool.Get().(*parts)
	defer parts.release()
	parts.list = append(parts.list, frameHeader(f))
	if _, err := payload.WritePayload(parts); err != nil {
		return nil, fmt.Errorf("encode log frame: %w", err)
	}
	return seal(bytes.Join(parts.list, nil), frameMagic), nil
}

func frameHeader(f Frame) []byte {
	p := make([]byte, preambleBytes, align(frameHeaderBytes))
	p = le.AppendUint64(p, uint64(f.SchemaID))
	p = le.AppendUint64(p, uint64(f.Snapshot))
	p = le.AppendUint64(p, uint64(f.TimeMillis))
	p = le.AppendUint32(p, uint32(len(f.Sources)))
	if len(f.Sources) > 0 {
		for _, name := range slices.Sorted(maps.Keys(f.Sources)) {
			p = appendString(appendString(p, name), f.Sources[name])
		}
	}
	return pad(p)
}

func appendString(p []byte, s string) []byte { return append(le.AppendUint32(p, uint32(len(s))), s...) }

// parts collects the buffers of a payload, so that the frame is allocated once,
// at its exact size, and not zeroed first. Small writes are copied, because they
// may come from the writer's scratch space.
type parts struct {
	list  [][]byte
	small []byte
}

var partsPool = sync.Pool{New: func() any { return new(parts) }}

func (w *parts) Write(p []byte) (int, error) {
	if len(p) <= ipcPrefixBytes {
		w.small = append(w.small, p...)
		p = w.small[len(w.small)-len(p):]
	}
	w.list = append(w.list, p)
	return len(p), nil
}

func (w *parts) release() {
	clear(w.list)
	w.list, w.small = w.list[:0], w.small[:0]
	partsPool.Put(w)
}

// DecodeFrame reads a frame. Its batch points into data, which must be aligned
// to 8 bytes, and needs no Release. SchemaOf should return the same pointer for
// the same id.
func DecodeFrame(data []byte, schemaOf func(id int64) (*arrow.Schema, error)) (Frame, error) {
	if err := unseal(data, frameMagic, frameHeaderBytes); err != nil {
		return Frame{}, fmt.Errorf("log frame: %w", err)
	}
	f := Frame{
		SchemaID:   int64(le.Uint64(data[8:])),
		Snapshot:   int64(le.Uint64(data[16:])),
		TimeMillis: int64(le.Uint64(data[24:])),
	}
	sources, message, ok := decodeSources(data)
	if !ok {
		return Frame{}, corrupt("log frame", "the source positions are cut short")
	}
	schema, err := schemaOf(f.SchemaID)
	if err != nil {
		return Frame{}, err
	}
	if f.Batch, err = decodeBatch(message, schema); err != nil {
		return Frame{}, corrupt("log frame", "the rows do not fit schema %d: %v", f.SchemaID, err)
	}
	f.Sources = sources
	return f, nil
}

func decodeSources(data []byte) (sources map[string]string, message []byte, ok bool) {
	rest := data[frameHeaderBytes:]
	for range le.Uint32(data[32:]) {
		var pair [2]string
		for i := range pair {
			if len(rest) < 4 || uint64(le.Uint32(rest)) > uint64(len(rest)-4) {
				return nil, nil, false
			}
			end := 4 + int(le.Uint32(rest))
			pair[i], rest = string(rest[4:end]), rest[end:]
		}
		if sources == nil {
			sources = map[string]string{}
		}
		sources[pair[0]] = pair[1]
	}
	return sources, data[min(align(len(data)-len(rest)), len(data)):], true
}

// batchDecoder is an IPC stream that has read its schema and is then fed one
// message at a time, so that a frame costs no schema parsing.
type batchDecoder struct {
	schema  *arrow.Schema
	reader  *ipc.Reader
	pending *ipc.Message
}

var decoderPool sync.Pool

func (d *batchDecoder) Retain()  {}
func (d *batchDecoder) Release() {}

func (d *batchDecoder) Message() (*ipc.Message, error) {
	m := d.pending
	if d.pending = nil; m == nil {
		return nil, io.EOF
	}
	return m, nil
}

func newBatchDecoder(schema *arrow.Schema) (d *batchDecoder, err error) {
	payload := ipc.GetSchemaPayload(schema, memory.DefaultAllocator)
	defer payload.Release()
	meta := payload.Meta()
	defer meta.Release()
	d = &batchDecoder{schema: schema, pending: newMessage(bytes.Clone(meta.Bytes()), nil)}
	d.reader, err = ipc.NewReaderFromMessageReader(d)
	return d, err
}

func newMessage(meta, body []byte) *ipc.Message {
	return ipc.NewMessage(memory.NewBufferBytes(meta), memory.NewBufferBytes(body))
}

func decodeBatch(message []byte, schema *arrow.Schema) (batch arrow.RecordBatch, err error) {
	defer func() {
		if r := recover(); r != nil {
			batch, err = nil, fmt.Errorf("%v", r)
		}
	}()
	if len(message) < ipcPrefixBytes || uint64(le.Uint32(message[4:])) > uint64(len(message)-ipcPrefixBytes) {
		return nil, errors.New("the message is cut short")
	}
	d, _ := decoderPool.Get().(*batchDecoder)
	if d == nil || d.schema != schema {
		if d, err = newBatchDecoder(schema); err != nil {
			return nil, err
		}
	}
	bodyAt := ipcPrefixBytes + int(le.Uint32(message[4:]))
	meta, body := message[ipcPrefixBytes:bodyAt], message[bodyAt:]
	if err := arrowcheck.Message(meta, body, 0); err != nil { // frames are not compressed
		return nil, err
	}
	d.pending = newMessage(meta, body)
	read, err := d.reader.Read()
	if err != nil {
		return nil, err
	}
	// The reader's batch has a copy of the schema and dies with the next Read.
	batch = array.NewRecordBatch(schema, read.Columns(), read.NumRows())
	decoderPool.Put(d)
	return batch, nil
}

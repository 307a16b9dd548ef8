package manifest

import (
	"bytes"
	"slices"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

const maxBlockBytes = 64 << 20

// The two parts of an Avro file, as Avro's specification describes them.
var (
	headerSchema = lazySchema(recordType("header",
		field("magic", `{"type":"fixed","name":"magic","size":4}`), field("meta", `{"type":"map","values":"bytes"}`), syncField))
	blockSchema = lazySchema(recordType("block", field("count", `"long"`), field("data", `"bytes"`), syncField))
	syncField   = field("sync", `{"type":"fixed","name":"sync","size":16}`)
)

// decodeKnown reads a sound list or manifest of our own with a schema that is
// parsed already. Package ocf parses each file's anew, which costs more than
// the records of a small one; it is left every other file, and every complaint.
func decodeKnown[T any](data []byte, required []string) (records []T, ok bool) {
	var header struct {
		Magic [4]byte           `avro:"magic"`
		Meta  map[string][]byte `avro:"meta"`
		Sync  [16]byte          `avro:"sync"`
	}
	data, err := headerSchema().Decode(data, &header)
	if err != nil || string(header.Magic[:]) != "Obj\x01" || string(header.Meta["avro.codec"]) != zstandard().Name() {
		return nil, false
	}
	text, sch := header.Meta["avro.schema"], entrySchema()
	if string(text) != sch.String() {
		if sch = listSchema(); string(text) != sch.String() {
			return nil, false
		}
	}
	if checkFields(text, required) != nil {
		return nil, false
	}
	for len(data) > 0 {
		var block struct {
			Count int64    `avro:"count"`
			Data  []byte   `avro:"data"`
			Sync  [16]byte `avro:"sync"`
		}
		if data, err = blockSchema().Decode(data, &block); err != nil || block.Sync != header.Sync {
			return nil, false
		}
		encoded, err := zstandard().(ocf.BoundedDecompressor).DecompressBounded(block.Data, maxBlockBytes)
		for ; err == nil && block.Count > 0; block.Count-- {
			if len(records) == cap(records) {
				records = slices.Grow(records, len(records)) // append's smaller steps copy each record five times
			}
			records = append(records, *new(T))
			encoded, err = sch.Decode(encoded, &records[len(records)-1], avro.SkipUnknown())
		}
		if err != nil || len(encoded) > 0 {
			return nil, false
		}
	}
	return records, bytes.Equal(header.Meta[headerCheckKey], headerCheck(text, len(records)))
}

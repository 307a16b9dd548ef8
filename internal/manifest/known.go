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

type containerHeader struct {
	Magic [4]byte           `avro:"magic"`
	Meta  map[string][]byte `avro:"meta"`
	Sync  [16]byte          `avro:"sync"`
}

// ownHeader reads the header of a file that we wrote with the given schema.
func ownHeader(data []byte, sch *avro.Schema) (h containerHeader, blocks []byte, ok bool) {
	blocks, err := headerSchema().Decode(data, &h, avro.AliasInput())
	return h, blocks, err == nil && h.Meta[headerCheckKey] != nil && string(h.Magic[:]) == "Obj\x01" &&
		string(h.Meta["avro.codec"]) == zstandard().Name() && string(h.Meta["avro.schema"]) == sch.String()
}

// counts reports whether the header's check agrees with a number of records.
func (h containerHeader) counts(records int) bool {
	return bytes.Equal(h.Meta[headerCheckKey], headerCheck(h.Meta["avro.schema"], records))
}

// decodeKnown reads a sound manifest list of our own with a schema that is
// parsed already. Package ocf parses each file's anew, which costs more than
// the records of a small one; it is left every other file, and every complaint.
func decodeKnown[T any](data []byte, required []string) (records []T, ok bool) {
	sch := listSchema()
	header, data, ok := ownHeader(data, sch)
	if !ok || checkFields(header.Meta["avro.schema"], required) != nil {
		return nil, false
	}
	var err error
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
	return records, header.counts(len(records))
}

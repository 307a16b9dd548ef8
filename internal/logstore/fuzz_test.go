package logstore_test

import (
	"bytes"
	"errors"
	"maps"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/columns"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
	"github.com/tablestore/tablestore/internal/testutil"
)

// A changed frame fails its checksum. With the checksum mended, it is refused as
// corrupt or holds what encodes to the same, and costs little memory either way.
func FuzzFrame(f *testing.F) {
	whole := nestedBatch(memory.DefaultAllocator)
	schemaOf := always(whole.Schema())
	for _, rows := range []int64{0, 1, 5} {
		f.Add(must(logstore.EncodeFrame(logstore.Frame{SchemaID: rows, Batch: whole.NewSlice(0, rows)})))
		f.Add(must(logstore.EncodeFrame(logstore.Frame{Sources: map[string]string{"a": "1", "bc": ""}, Batch: whole.NewSlice(0, rows)})))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		const preamble, version = 8, 1
		sealed := bytes.Clone(data)
		if len(data) >= preamble {
			sealed = logstore.WithVersion(sealed, version)
		}
		if _, err := logstore.DecodeFrame(data, schemaOf); err == nil && !bytes.Equal(data, sealed) {
			t.Fatal("a wrong checksum passed")
		}
		var frame logstore.Frame
		var err error
		testutil.AllocatesAtMost(t, 64<<20, func() { frame, err = logstore.DecodeFrame(sealed, schemaOf) })
		if err != nil && !errors.Is(err, errs.Corrupt) {
			t.Fatal(err)
		}
		if err != nil || columns.Validate(frame.Batch) != nil { // only the checksum vouches for values
			return
		}
		again := must(logstore.DecodeFrame(must(logstore.EncodeFrame(frame)), schemaOf))
		if again.SchemaID != frame.SchemaID || again.Snapshot != frame.Snapshot || again.TimeMillis != frame.TimeMillis ||
			!maps.Equal(again.Sources, frame.Sources) || again.Batch.NumRows() != frame.Batch.NumRows() {
			t.Fatalf("%+v came back as %+v", frame, again)
		}
	})
}

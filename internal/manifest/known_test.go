package manifest

import (
	"reflect"
	"testing"

	"github.com/tablestore/tablestore/internal/blob"
)

func TestOwnFilesNeedNoSchemaParsed(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(3)
	data := must(tb.dir.Get(ctx, manifestPath(tb.head.manifests[0].record.Name)))
	known, ok := decodeKnown[entryRecord](data, entryFields)
	if !ok || len(known) != tb.head.manifests[0].entries() {
		t.Fatalf("decoded %d entries, ok %v", len(known), ok)
	}
	list := must(tb.dir.Get(ctx, manifestPath(tb.head.stored.DeltaList)))
	if _, ok := decodeKnown[listRecord](list, listFields); !ok {
		t.Error("our own list is not known")
	}
	for i := range data {
		data[i] ^= 1
		if got, ok := decodeKnown[entryRecord](data, entryFields); ok && !reflect.DeepEqual(got, known) {
			t.Errorf("damage to byte %d changed the entries", i)
		}
		data[i] ^= 1
	}
}

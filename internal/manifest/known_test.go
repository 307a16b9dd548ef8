package manifest

import (
	"reflect"
	"testing"

	"github.com/tablestore/tablestore/internal/blob"
)

func TestOwnListsNeedNoSchemaParsed(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(3)
	data := must(tb.dir.Get(ctx, manifestPath(tb.head.stored.DeltaList)))
	known, ok := decodeKnown[listRecord](data, listFields)
	if !ok || len(known) != 1 {
		t.Fatalf("decoded %d records, ok %v", len(known), ok)
	}
	for i := range data {
		data[i] ^= 1
		if got, ok := decodeKnown[listRecord](data, listFields); ok && !reflect.DeepEqual(got, known) {
			t.Errorf("damage to byte %d changed the records", i)
		}
		data[i] ^= 1
	}
}

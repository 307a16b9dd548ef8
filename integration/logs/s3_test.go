package logs_test

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/internal/blob"
)

func TestServerKeepsOddKeysAndLargeConditions(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), must(blob.Open(t.Context(), harness.S3Warehouse(t)))
	defer func() { harness.Check(t, s.Close()) }()
	for _, dir := range []string{"at=10%3A00", "p=a b+c", "p=é", "p=..", "p=__0x41__", "p=a&b", "p=\uffff"} {
		s := s.Sub(harness.Unique())
		harness.Check(t, s.PutIfAbsent(ctx, dir+"/f", []byte(dir)))
		if listed := must(s.List(ctx, "")); len(listed) != 1 || listed[0].Name != dir {
			t.Fatalf("%q is listed as %v", dir, listed)
		}
		harness.Check(t, s.DeleteAll(ctx, dir))
		if _, err := s.Get(ctx, dir+"/f"); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("%q after its deletion gave %v", dir, err)
		}
	}
	large := make([]byte, 17<<20)
	harness.Check(t, s.PutIfAbsent(ctx, "large", large))
	if err := s.PutIfAbsent(ctx, "large", large[1:]); !errors.Is(err, fs.ErrExist) {
		t.Errorf("the second put gave %v", err)
	}
}

// This server lists a prefix that has no object left.
func TestEmptyPrefixIsNoTable(t *testing.T) {
	t.Parallel()
	ctx, warehouse := t.Context(), harness.Open(t, harness.S3Warehouse(t))
	must(warehouse.CreateTable(ctx, "shop.t", definition("objects")))
	wantError(t, warehouse.DropDatabase(ctx, "shop"), tablestore.ErrInvalid, "not empty")
	harness.Check(t, warehouse.DropTable(ctx, "shop.t"))
	wantError(t, warehouse.DropTable(ctx, "shop.t"), tablestore.ErrNotFound, "shop.t")
	if err := warehouse.DropDatabase(ctx, "shop"); err != nil && !errors.Is(err, tablestore.ErrNotFound) {
		t.Error(err)
	}
}

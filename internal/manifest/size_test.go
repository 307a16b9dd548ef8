package manifest

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/limits"
)

func TestPackingKeepsEveryByte(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for size := range 200 {
		data := make([]byte, size)
		for range rng.IntN(2*size + 1) {
			data[rng.IntN(size)] = byte(rng.Uint32())
		}
		dirty := bytes.Repeat([]byte{1}, 300)[:1]
		if got := unpack(dirty, string(pack(nil, data)), size); !bytes.Equal(got[1:], data) {
			t.Fatalf("%x became %x", data, got[1:])
		}
	}
}

func TestTooManyFilesAreRefused(t *testing.T) {
	tb := newTable(blob.Mem())
	tb.churn(1)
	record := &tb.head.manifests[0].record
	record.Added = limits.TableFiles
	wantError(t, errorOf(tb.Commit(ctx, tb.head, tb.change(Append, nil, tb.file(1, 0, 0, 9)))), errors.ErrUnsupported, "2000001 data files")

	record.Name = "absent" // the list alone must be enough
	record.Added++
	tb.putForeign(nil)
	wantError(t, errorOf(tb.reopen()), errors.ErrUnsupported, "2000001 data files")
	record.Added, record.Deleted = maxEntries, maxEntries
	tb.putForeign(nil)
	wantError(t, errorOf(tb.reopen()), errors.ErrUnsupported, "manifest entries")
}

func TestEntriesAreBoundedInBytes(t *testing.T) {
	tb := newTable(blob.Mem())
	first, second := tb.file(0, 1, 0, 9), tb.file(0, 1, 10, 19)
	stale := tb.commit(Append, nil, first, second)
	written := &stale.manifests[0].weight
	if read := weighAll(must(Open(tb.dir).Latest(ctx, nil)).manifests); read != *written || read.added <= 2*entryOverhead {
		t.Fatalf("entries weigh %v when read, and %v when written", read, *written)
	}

	written.added = limits.TableEntryBytes
	wantError(t, errorOf(tb.Commit(ctx, tb.head, tb.change(Append, nil, tb.file(1, 0, 0, 9)))), errors.ErrUnsupported, "limit is 1536 MiB")

	// A table over the limit may shrink, and sheds the entries that leave no room.
	written.added = maxHeldBytes
	if v := tb.commit(Compact, []*File{first, second}, tb.file(0, 1, 0, 19)); v.manifests[0] == stale.manifests[0] {
		t.Error("the manifests were not merged")
	}

	tb = newTable(blob.Mem())
	stale = tb.commit(Append, nil, tb.file(0, 1, 0, 9))
	tb.commit(Append, nil, tb.file(1, 1, 0, 9))
	stale.manifests[0].weight.added = maxHeldBytes
	wantError(t, errorOf(Open(tb.dir).Latest(ctx, stale)), errors.ErrUnsupported, "over 4608 MiB")
}

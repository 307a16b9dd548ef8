package lsm_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
)

// garblingStore damages one byte of the next range that is read of a data file.
type garblingStore struct {
	remoteStore
	at *atomic.Int64 // from the range's start or, if negative, its end; 0 for none
}

func (s garblingStore) Open(ctx context.Context, name string, size int64) (blob.File, error) {
	f, err := s.remoteStore.Open(ctx, name, size)
	if err != nil || !strings.HasSuffix(name, ".parquet") {
		return f, err
	}
	return garblingFile{f, s.at}, nil
}

type garblingFile struct {
	blob.File
	at *atomic.Int64
}

func (f garblingFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	err := f.File.ReadAt(ctx, p, offset)
	if at := int(f.at.Swap(0)); at != 0 {
		p[(at+len(p))%len(p)] ^= 1
	}
	return err
}

func TestDamageInTransitIsNotKept(t *testing.T) {
	for what, at := range map[string]int64{"a page": 100, "the footer": -20} {
		store := garblingStore{remoteStore{blob.Mem()}, new(atomic.Int64)}
		tb := newTable(t, config{dir: store})
		want := series(0, 3000, 1, 1)
		tb.flush(want)
		tb.restart(t.TempDir(), 1<<30)
		store.at.Store(at)
		if _, err := tb.tree.Get(t.Context(), tb.bucket.Runs, tb.key(0), nil); !errors.Is(err, errs.Corrupt) {
			t.Fatalf("%s: got %v", what, err)
		}
		got, _ := tb.scan("", true)
		tb.expect(what, got, want)
	}
}

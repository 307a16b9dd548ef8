package manifest

import (
	"sync/atomic"
	"unsafe"

	"github.com/tablestore/tablestore/internal/limits"
)

// maxHeldBytes bounds all entries of a version's manifests, dead ones too. It
// leaves a full table room for a commit that deletes and replaces every file.
const maxHeldBytes = 3 * limits.TableEntryBytes

// entryOverhead is a File, the pointers to it, and the allocator's rounding.
const entryOverhead = int64(unsafe.Sizeof(File{})) + 64

// weight is the memory that f's entry takes, equally when written and when read.
func (f *File) weight() int64 {
	return entryOverhead + int64(len(f.Path)+len(f.MinKey)+len(f.MaxKey)+len(f.record))
}

// weight is the memory of ADD and of DELETE entries.
type weight struct{ added, removed int64 }

func (w weight) live() int64 { return w.added - w.removed }
func (w weight) held() int64 { return w.added + w.removed }

func weigh(d Delta) (w weight) {
	for _, f := range d.Added {
		w.added += f.weight()
	}
	for _, f := range d.Removed {
		w.removed += f.weight()
	}
	return w
}

func weighAll(manifests []*manifestFile) (w weight) {
	for _, m := range manifests {
		w.added, w.removed = w.added+m.weight.added, w.removed+m.weight.removed
	}
	return w
}

// checkGrowth refuses a change that takes live entries past their limit. One
// that shrinks them passes, so that a table over the limit can be cured.
func checkGrowth(table, change weight) error {
	if live := table.live() + change.live(); change.live() > 0 && live > limits.TableEntryBytes {
		return unsupported("a table whose data files take %d MiB of memory to describe, where the limit is %d MiB: "+
			"compact it, raise target-file-size, or use fewer partitions or buckets", live>>20, limits.TableEntryBytes>>20)
	}
	return nil
}

func checkHeld(bytes int64) error {
	if bytes > maxHeldBytes {
		return unsupported("a table whose manifest entries take over %d MiB of memory: "+
			"compact its files and manifests with the engine that wrote them", maxHeldBytes>>20)
	}
	return nil
}

// heldBytes counts the entries of one load, which stops as it passes the limit.
type heldBytes struct{ total atomic.Int64 }

func (h *heldBytes) add(bytes int64) error { return checkHeld(h.total.Add(bytes)) }

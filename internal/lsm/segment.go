package lsm

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/tablestore/tablestore/internal/diskcache"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/kvindex"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/pool"
)

const (
	// A segment of the key-value index is a row-wise copy of this many blocks.
	segmentBlocks = 16
	// After a segment could not be stored, this many more misses pass before the next try.
	segmentBackoff = 64 * segmentBlocks
	// A block costs about as much to decode as this share of its rows costs to
	// read from the index, so a denser batch of keys does without the index.
	denseShare = 16
)

type segmentSlot struct {
	loaded   atomic.Pointer[segment]
	misses   atomic.Int32 // lookups that went without it
	building atomic.Bool
}

// A segment holds every row of its blocks, masked or not, in one schema.
type segment struct {
	*kvindex.Segment
	schemaID int64
}

// UseLocalCache keeps the key-value index, and chunks of remote files, in dir.
// table tells this table from any other. Call it before any read.
func (fs *Files) UseLocalCache(dir *diskcache.Dir, table string) { fs.local, fs.table = dir, table }

func (fs *Files) identity(f *manifest.File) string { return fs.table + " " + fs.dir.Path(f.Path) }

// wantsSegment is true for a block that memory neither holds nor has room for.
func (t *Tree) wantsSegment(x *fileIndex, block int) bool {
	slots := &x.blocks[block]
	return t.files.local != nil && t.files.blocks.Crowded() && (slots.values.Get() == nil || slots.keys.Get() == nil)
}

// findInSegment asks the key-value index. Unless it answers, the data file must.
func (t *Tree) findInSegment(ctx context.Context, f *manifest.File, x *fileIndex, block int, key []byte) (_ kvindex.Record, answered bool) {
	slot := &x.segments[block/segmentBlocks]
	s := slot.loaded.Load()
	if s == nil || s.schemaID != t.schema.ID {
		if s = t.loadSegment(ctx, f, x, block/segmentBlocks); s == nil {
			return kvindex.Record{}, false
		}
	}
	record, sound := s.Find(key)
	if !sound && slot.loaded.CompareAndSwap(s, nil) {
		slot.misses.Store(1) // so that it is built again, not opened again
	}
	return record, sound
}

// loadSegment opens a segment at the first miss. It builds one when its misses
// have cost as much as building does, so a cold table gets no index, and one
// that the directory is too small for stays within a small factor of that cost.
func (t *Tree) loadSegment(ctx context.Context, f *manifest.File, x *fileIndex, number int) *segment {
	slot, first := &x.segments[number], number*segmentBlocks
	blocks := min(segmentBlocks, x.Blocks()-first)
	misses := int(slot.misses.Add(1))
	if misses != 1 && misses <= blocks || slot.building.Swap(true) {
		return nil
	}
	defer slot.building.Store(false)
	fields, err := json.Marshal(t.schema.Fields)
	if err != nil {
		return nil
	}
	from, _ := x.Rows(first)
	_, to := x.Rows(first + blocks - 1)
	name := diskcache.NameOf(kvindex.Format, t.files.identity(f), f.Size, f.MinSequence, f.MaxSequence, from, to, string(fields))
	var stored *kvindex.Segment
	if misses == 1 {
		stored = kvindex.Open(t.files.local, name)
	} else if stored = t.buildSegment(ctx, f, from, to, name); stored == nil && ctx.Err() == nil {
		slot.misses.Store(-segmentBackoff)
	}
	if stored == nil {
		return nil
	}
	s := &segment{stored, t.schema.ID}
	slot.misses.Store(0)
	slot.loaded.Store(s)
	t.files.account(x.file, x.memorySize())
	return s
}

// buildSegment returns nil if it fails. A fault of the data file is for the
// lookups of the block that has it to report.
func (t *Tree) buildSegment(ctx context.Context, f *manifest.File, from, to int64, name diskcache.Name) *kvindex.Segment {
	src, err := t.readFile(ctx, f, read{shape: t.fullShape, from: from, to: to, sequences: true, unmasked: true, mem: pool.Allocator()})
	if err != nil {
		return nil
	}
	defer src.close()
	var builder kvindex.Builder
	var encoded *keys.Keys
	for from < to {
		c, err := src.next()
		if c == nil || err != nil {
			return nil
		}
		encoded = keys.Encode(t.fullShape.pick(c.batch, t.key), encoded)
		fits := builder.Add(c.batch, encoded, from, c.sequences)
		from += int64(c.rows())
		if c.release(); !fits {
			return nil
		}
	}
	return builder.Store(t.files.local, name)
}

// dense reports whether so many keys are better found by decoding whole blocks.
func dense(runs []manifest.Run, keyCount int) bool {
	var rows int64
	for _, run := range runs {
		for _, f := range run.Files {
			rows += f.Rows
		}
	}
	return keyCount > segmentBlocks && int64(keyCount)*denseShare > rows
}

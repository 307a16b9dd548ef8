package sst

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tablestore/tablestore/internal/page"
	"github.com/tablestore/tablestore/internal/shred"
)

// writeBuffers is the memory that passes from one file's writer to the next.
type writeBuffers struct {
	out     *bufio.Writer
	staged  []*page.Values // the block being filled, by leaf column
	pages   []byte         // the row group's pages, in the order they were encoded
	blooms  []byte
	scratch []*page.Scratch // by worker
}

var writeBufferPool = sync.Pool{New: func() any { return &writeBuffers{out: bufio.NewWriterSize(nil, 256<<10)} }}

// leafWriter collects one leaf's pages. A _KEY_ column shares the writer of the column that it repeats.
type leafWriter struct {
	node    *shred.Node
	flat    bool
	encoder page.Encoder
	total   bounds

	// Of the current row group; offsets are into writeBuffers.pages.
	pages      []pendingPage
	dictionary pendingPage
}

type pendingPage struct {
	extent
	rawSize, entries int
	encoding         parquet.Encoding
	bounds           bounds
}

// fileWriter encodes staged blocks and lays them out as Parquet.
type fileWriter struct {
	*writeBuffers
	appending  sync.Mutex // to pages
	leaves     []*leafWriter
	copies     int // leading leaves that are _KEY_ columns
	offset     int64
	directory  directory
	groupAt    int // the current row group's first block
	groupLimit int
	footer     *metadata.FileMetaDataBuilder

	pageIndex    bytes.Buffer
	indexOffsets []*int64 // footer fields that still count from the page index's start
}

func newFileWriter(out io.Writer, layout *pqschema.Schema, nodes []*shred.Node, keyColumns []int, encoder page.Encoder) *fileWriter {
	props := parquet.NewWriterProperties(parquet.WithCompression(encoder.Codec.ID), parquet.WithCreatedBy(createdBy))
	w := &fileWriter{
		writeBuffers: writeBufferPool.Get().(*writeBuffers),
		leaves:       make([]*leafWriter, layout.NumColumns()),
		copies:       len(keyColumns),
		groupLimit:   groupBytes,
		footer:       metadata.NewFileMetadataBuilder(layout, props, nil),
	}
	for _, n := range nodes {
		for _, leaf := range n.Leaves {
			encoder.Format = leaf.Format
			w.leaves[leaf.Column] = &leafWriter{node: leaf, flat: n.Flat(), encoder: encoder}
		}
	}
	for i, c := range keyColumns {
		w.leaves[i] = w.leaves[nodes[c].Column]
	}
	for len(w.staged) < len(w.leaves) {
		w.staged = append(w.staged, new(page.Values))
	}
	w.hire(1)
	w.out.Reset(out)
	w.write([]byte(parquetMagic))
	return w
}

func (w *fileWriter) release() {
	held := cap(w.pages)
	for _, v := range w.staged {
		held += cap(v.Data)
		v.Reset()
	}
	if held <= 2*groupBytes {
		w.out.Reset(nil)
		w.pages, w.blooms = w.pages[:0], w.blooms[:0]
		writeBufferPool.Put(w.writeBuffers)
	}
}

func (w *fileWriter) write(b []byte) {
	_, _ = w.out.Write(b) // the error is kept for Flush
	w.offset += int64(len(b))
}

func (w *fileWriter) writeChecked(b []byte) extent {
	defer w.write(b)
	return extentOf(w.offset, b)
}

func (w *fileWriter) size() int64 {
	size := w.offset + int64(len(w.pages)+len(w.blooms)+w.pageIndex.Len())
	for _, l := range w.leaves[:w.copies] {
		for _, p := range l.pages {
			size += int64(p.size)
		}
	}
	return size
}

// hire makes sure that each of some workers has its scratch.
func (w *fileWriter) hire(workers int) {
	for len(w.scratch) < workers {
		w.scratch = append(w.scratch, new(page.Scratch))
	}
}

// addPage turns a leaf's staged values into a page. Workers may do so for different leaves at once.
func (w *fileWriter) addPage(column, worker int) {
	l, v := w.leaves[column], w.staged[column]
	l.encoder.Scratch = w.scratch[worker]
	stored, info := l.encoder.Encode(v)
	p := pendingPage{extent: w.hold(stored), rawSize: info.RawSize, entries: v.Entries, encoding: info.Encoding}
	if l.flat {
		p.bounds = pageBounds(l.node, v, info)
		l.total.merge(l.node, p.bounds)
	}
	l.pages = append(l.pages, p)
	v.Reset()
	// Unasked, Go would keep a write that is back from its sync waiting for up to 10 ms.
	runtime.Gosched()
}

// hold keeps a page until its row group ends.
func (w *fileWriter) hold(stored []byte) extent {
	e := extentOf(0, stored)
	w.appending.Lock()
	defer w.appending.Unlock()
	if len(w.pages) > w.groupLimit/16 && cap(w.pages) < w.groupLimit {
		// In one step: append would leave five times as much garbage on its way.
		w.pages = slices.Grow(w.pages, w.groupLimit+blockBytes-len(w.pages))
	}
	e.offset, w.pages = int64(len(w.pages)), append(w.pages, stored...)
	return e
}

// room is how many more bytes the row group takes.
func (w *fileWriter) room() int64 { return int64(w.groupLimit - len(w.pages) - len(w.blooms)) }

// addBlock lists a block, of which every leaf has its page.
func (w *fileWriter) addBlock(rows int64, firstKey string) {
	b := block{to: rows, group: len(w.directory.groups), firstKey: firstKey}
	if n := len(w.directory.blocks); n > 0 {
		b.from = w.directory.blocks[n-1].to
		b.to += b.from
	}
	w.directory.blocks = append(w.directory.blocks, b)
}

func (w *fileWriter) finishGroup() error {
	blocks := w.directory.blocks[w.groupAt:]
	if len(blocks) == 0 {
		return nil
	}
	for _, l := range w.leaves[w.copies:] {
		l.encoder.Scratch = w.scratch[0]
		stored, rawSize := l.encoder.FinishChunk()
		l.dictionary = pendingPage{extent: w.hold(stored), rawSize: rawSize}
	}
	group, meta := rowGroup{firstBlock: w.groupAt, blocks: len(blocks)}, w.footer.AppendRowGroup()
	meta.SetNumRows(int(blocks[len(blocks)-1].to - blocks[0].from))
	for _, l := range w.leaves {
		c := w.writeChunk(l)
		if err := w.describeChunk(meta.NextColumnChunk(), l, c, blocks); err != nil {
			return err
		}
		group.chunks = append(group.chunks, c)
	}
	group.blooms = w.writeChecked(w.blooms)
	if err := meta.Finish(0, int16(len(w.directory.groups))); err != nil {
		return err
	}
	w.directory.groups, w.groupAt = append(w.directory.groups, group), len(w.directory.blocks)
	w.pages, w.blooms = w.pages[:0], w.blooms[:0]
	for _, l := range w.leaves {
		l.pages = l.pages[:0]
	}
	return w.out.Flush()
}

func (w *fileWriter) writeChunk(l *leafWriter) chunk {
	place := func(e extent) extent {
		stored := w.pages[e.offset:e.end()]
		e.offset = w.offset
		w.write(stored)
		return e
	}
	c := chunk{place(l.dictionary.extent), make([]extent, len(l.pages))}
	for i, p := range l.pages {
		c.pages[i] = place(p.extent)
	}
	return c
}

// describeChunk enters the chunk just written in the footer and the page index.
func (w *fileWriter) describeChunk(meta *metadata.ColumnChunkMetaDataBuilder, l *leafWriter, c chunk, blocks []block) error {
	info := metadata.ChunkMetaInfo{
		IndexPageOffset: -1, DataPageOffset: c.pages[0].offset,
		CompressedSize: w.offset - c.dictionary.offset, UncompressedSize: int64(l.dictionary.rawSize),
	}
	encodings := metadata.EncodingStats{DataEncodingStats: map[parquet.Encoding]int32{}}
	if c.dictionary.size > 0 {
		info.DictPageOffset = c.dictionary.offset
		encodings.DictEncodingStats = map[parquet.Encoding]int32{parquet.Encodings.Plain: 1}
	}
	for _, p := range l.pages {
		info.NumValues += int64(p.entries)
		info.UncompressedSize += int64(p.rawSize)
		encodings.DataEncodingStats[p.encoding]++
	}
	// These flags make the builder list the pages' own encodings, and PLAIN for a dictionary.
	if err := meta.Finish(info, false, c.dictionary.size > 0, encodings); err != nil {
		return err
	}
	if l.flat {
		if err := w.addStatistics(meta, l); err != nil {
			return err
		}
	}
	return w.addOffsetIndex(meta, c, blocks)
}

func (w *fileWriter) addStatistics(meta *metadata.ColumnChunkMetaDataBuilder, l *leafWriter) error {
	var all bounds
	index := metadata.NewColumnIndexBuilder(meta.Descr())
	for _, p := range l.pages {
		all.merge(l.node, p.bounds)
		stats := p.bounds.encoded(l.node)
		if err := index.AddPage(&stats); err != nil {
			return err
		}
	}
	meta.SetStats(all.encoded(l.node))
	stored := meta.Contents()
	if stats := stored.MetaData.Statistics; stats.MinValue != nil {
		stats.IsMinValueExact, stats.IsMaxValueExact = new(!all.truncated), new(!all.truncated)
	}
	if l.node.Format.Type == parquet.Types.Int96 { // Parquet defines no order for it
		return nil
	}
	if err := index.Finish(); err != nil {
		return err
	}
	at := w.pageIndex.Len()
	_, err := index.WriteTo(&w.pageIndex, nil)
	stored.ColumnIndexOffset, stored.ColumnIndexLength = w.indexedSince(at)
	return err
}

func (w *fileWriter) addOffsetIndex(meta *metadata.ColumnChunkMetaDataBuilder, c chunk, blocks []block) error {
	var index metadata.OffsetIndexBuilder
	for i, p := range c.pages {
		if err := index.AddPage(p.offset, blocks[i].from-blocks[0].from, int32(p.size)); err != nil {
			return err
		}
	}
	if err := index.Finish(0); err != nil {
		return err
	}
	at, stored := w.pageIndex.Len(), meta.Contents()
	_, err := index.WriteTo(&w.pageIndex, nil)
	stored.OffsetIndexOffset, stored.OffsetIndexLength = w.indexedSince(at)
	return err
}

// indexedSince returns footer fields for what the page index has gained, if anything.
func (w *fileWriter) indexedSince(at int) (offset *int64, length *int32) {
	if at == w.pageIndex.Len() {
		return nil, nil
	}
	offset = new(int64(at))
	w.indexOffsets = append(w.indexOffsets, offset)
	return offset, new(int32(w.pageIndex.Len() - at))
}

func (w *fileWriter) finish() error {
	if err := w.finishGroup(); err != nil {
		return err
	}
	for _, offset := range w.indexOffsets {
		*offset += w.offset
	}
	w.directory.pageIndex = w.writeChecked(w.pageIndex.Bytes())
	at := w.writeChecked(w.directory.append(nil))
	if err := w.footer.AppendKeyValueMetadata(directoryKey, fmt.Sprintf(directoryFormat, formatVersion, at.offset, at.size, at.crc)); err != nil {
		return err
	}
	meta, err := w.footer.Finish()
	if err != nil {
		return err
	}
	var footer bytes.Buffer
	if _, err := meta.WriteTo(&footer, nil); err != nil {
		return err
	}
	w.write(append(binary.LittleEndian.AppendUint32(nil, checksum(footer.Bytes())), sealMagic...))
	w.write(footer.Bytes())
	w.write(append(binary.LittleEndian.AppendUint32(nil, uint32(footer.Len())), parquetMagic...))
	return w.out.Flush()
}

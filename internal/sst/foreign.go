package sst

import (
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/tablestore/tablestore/internal/page"
	"github.com/tablestore/tablestore/internal/shred"
)

// planForeignBlocks cuts each row group into blocks of about our own size.
func (r *Reader) planForeignBlocks() error {
	const maxBlocks = 1 << 20
	var row int64
	for i, g := range r.meta.RowGroups {
		if g.NumRows < 0 || g.NumRows > math.MaxUint32-row || len(g.Columns) != r.meta.NumColumns() {
			return r.corrupt("row group %d claims %d rows in %d columns", i, g.NumRows, len(g.Columns))
		}
		rowBytes := max(1, g.TotalByteSize/max(1, g.NumRows))
		step := min(blockRows, max(1, blockBytes/rowBytes))
		group := rowGroup{firstBlock: len(r.blocks), blocks: int((g.NumRows + step - 1) / step)}
		if group.firstBlock+group.blocks > maxBlocks {
			return r.corrupt("row group %d claims %d rows in %d bytes", i, g.NumRows, g.TotalByteSize)
		}
		for end := row + g.NumRows; row < end; row = min(row+step, end) {
			r.blocks = append(r.blocks, block{from: row, to: min(row+step, end), group: i})
		}
		r.groups = append(r.groups, group)
	}
	if row != r.meta.NumRows {
		return r.corrupt("its row groups hold %d rows, not %d", row, r.meta.NumRows)
	}
	return nil
}

// canSeek reports whether a foreign row group can be entered midway without decoding what comes before.
func (r *Reader) canSeek(group int) bool {
	for leaf := range r.meta.NumColumns() {
		if !r.canSeekLeaf(group, leaf) {
			return false
		}
	}
	return true
}

func (r *Reader) canSeekLeaf(group, leaf int) bool {
	return r.meta.RowGroups[group].Columns[leaf].OffsetIndexOffset != nil && r.meta.Schema.Column(leaf).MaxRepetitionLevel() == 0
}

// foreignSource decodes another writer's pages with arrow-go, which knows every encoding and codec.
type foreignSource struct {
	cursor  *Cursor
	leaves  []*shred.Node
	parquet *file.Reader
	readers []*page.ChunkReader
	group   int
	row     int64 // of the row group, at which the readers stand
	window  window
	failure error // of storage, as opposed to decoding
}

func newForeignSource(c *Cursor, leaves []*shred.Node) *foreignSource {
	return &foreignSource{cursor: c, leaves: leaves, group: -1}
}

// ReadAt serves arrow-go.
func (s *foreignSource) ReadAt(p []byte, offset int64) (int, error) {
	if held, ok := s.window.find(offset, int64(len(p))); ok {
		return copy(p, held), nil
	}
	c := s.cursor
	if _, err := c.reader.readAt(c.ctx, p, offset, int64(len(p))); err != nil {
		s.failure = err
		return 0, err
	}
	c.options.Counters.Bytes.Add(int64(len(p)))
	return len(p), nil
}

func (s *foreignSource) load(block int, out []*page.Values) (err error) {
	r := s.cursor.reader
	defer func() {
		// arrow-go turns some failed reads into panics, or drops their cause.
		if cause := recover(); s.failure != nil {
			err = s.failure
		} else if cause != nil {
			err = r.corrupt("cannot decode row group %d: %v", s.group, cause)
		} else if err != nil {
			err = r.corrupt("row group %d: %w", s.group, err)
		}
	}()
	b := &r.blocks[block]
	if b.group != s.group {
		if err := s.openGroup(b.group); err != nil {
			return err
		}
	}
	start := b.from - r.blocks[r.groups[b.group].firstBlock].from
	for i, leaf := range s.leaves {
		if err := s.skipTo(i, start, b.to-b.from); err != nil {
			return err
		}
		if out[leaf.Column], err = s.readers[i].Read(int(b.to - b.from)); err != nil {
			return err
		}
	}
	s.row = start + b.to - b.from
	return nil
}

func (s *foreignSource) skipTo(i int, row, step int64) error {
	const worthSeeking = 4 * blockRows
	c := s.cursor
	if row-s.row >= worthSeeking && c.reader.canSeekLeaf(s.group, s.leaves[i].Column) {
		return s.readers[i].SeekToRow(row)
	}
	step = max(step, 64)
	for at := s.row; at < row; at += step {
		if _, err := s.readers[i].Read(int(min(step, row-at))); err != nil {
			return err
		}
	}
	return nil
}

func (s *foreignSource) openGroup(group int) (err error) {
	r := s.cursor.reader
	s.close()
	s.group, s.row = group, 0
	if s.parquet == nil {
		props := parquet.NewReaderProperties(memory.DefaultAllocator)
		props.BufferedStreamEnabled, props.BufferSize = true, s.bufferSize()
		props.MaxCompressedPageSize = min(r.size, page.MaxSize)
		if s.parquet, err = file.NewParquetReader(io.NewSectionReader(s, 0, r.size), file.WithMetadata(r.meta), file.WithReadProps(props)); err != nil {
			return err
		}
	}
	if r.remote {
		if s.window, s.failure = r.fetch(s.cursor.ctx, s.chunkStarts(), s.cursor.options.Counters); s.failure != nil {
			return s.failure
		}
	}
	columns := s.parquet.RowGroup(group)
	for _, leaf := range s.leaves {
		column, err := columns.Column(leaf.Column)
		if err != nil {
			return err
		}
		s.readers = append(s.readers, page.NewChunkReader(column))
	}
	return nil
}

// bufferSize shares the read-ahead among the columns.
func (s *foreignSource) bufferSize() int64 {
	const least = 64 << 10
	if !s.cursor.reader.remote {
		return least
	}
	return int64(min(requestBytes, max(least, readAheadBytes/len(s.leaves))))
}

// chunkStarts lists the first read of each column, so that they are made together.
func (s *foreignSource) chunkStarts() (starts []extent) {
	for _, leaf := range s.leaves {
		m := s.cursor.reader.meta.RowGroups[s.group].Columns[leaf.Column].MetaData
		offset := m.DataPageOffset
		if at := m.GetDictionaryPageOffset(); at > 0 {
			offset = min(offset, at)
		}
		starts = append(starts, extent{offset: offset, size: uint32(min(max(m.TotalCompressedSize, 0), s.bufferSize()))})
	}
	return starts
}

func (s *foreignSource) close() {
	for _, reader := range s.readers {
		_ = reader.Close() // only returns buffers
	}
	s.readers, s.window = s.readers[:0], nil
}

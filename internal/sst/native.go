package sst

import (
	"sync"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/tablestore/tablestore/internal/page"
	"github.com/tablestore/tablestore/internal/shred"
)

var (
	decoderPool    = sync.Pool{New: func() any { return new(page.Decoder) }}
	pageBufferPool = sync.Pool{New: func() any { return new([]byte) }}
)

// nativeSource decodes the pages of our own files.
type nativeSource struct {
	cursor   *Cursor
	leaves   []*shred.Node
	decoders []*page.Decoder
	group    int // whose dictionaries are loaded
	buffer   *[]byte

	window    window
	windowEnd int // the first block that it does not cover
}

func newNativeSource(c *Cursor, leaves []*shred.Node) *nativeSource {
	s := &nativeSource{cursor: c, leaves: leaves, group: -1, buffer: pageBufferPool.Get().(*[]byte)}
	s.decoders = make([]*page.Decoder, len(leaves))
	for i := range leaves {
		s.decoders[i] = decoderPool.Get().(*page.Decoder)
	}
	return s
}

func (s *nativeSource) close() {
	const keepBytes = 2 * blockBytes
	// In reverse, so that the next cursor tends to get each one for the same column.
	for i := len(s.decoders) - 1; i >= 0; i-- {
		if s.decoders[i].Size() <= keepBytes {
			decoderPool.Put(s.decoders[i])
		}
	}
	if cap(*s.buffer) <= keepBytes {
		pageBufferPool.Put(s.buffer)
	}
}

func (s *nativeSource) load(block int, out []*page.Values) error {
	r := s.cursor.reader
	if r.remote && block >= s.windowEnd {
		if err := s.readAhead(block); err != nil {
			return err
		}
	}
	group := r.blocks[block].group
	g, codec := &r.groups[group], compress.Compression(r.meta.RowGroups[group].Columns[0].MetaData.Codec)
	for i, leaf := range s.leaves {
		c := &g.chunks[leaf.Column]
		if group != s.group && c.dictionary.size > 0 {
			stored, err := s.read(c.dictionary)
			if err != nil {
				return err
			}
			if err := s.decoders[i].SetDictionary(codec, stored); err != nil {
				return r.corrupt("the dictionary at offset %d: %w", c.dictionary.offset, err)
			}
		}
		at := c.pages[block-g.firstBlock]
		stored, err := s.read(at)
		if err != nil {
			return err
		}
		if out[leaf.Column], err = s.decoders[i].Decode(leaf.Format, codec, stored); err != nil {
			return r.corrupt("the page at offset %d: %w", at.offset, err)
		}
	}
	s.group = group
	return nil
}

func (s *nativeSource) read(e extent) (stored []byte, err error) {
	c := s.cursor
	stored, ok := s.window.find(e.offset, int64(e.size))
	if !ok {
		if stored, err = c.reader.readAt(c.ctx, *s.buffer, e.offset, int64(e.size)); err != nil {
			return nil, err
		}
		*s.buffer = stored
		c.options.Counters.Bytes.Add(int64(e.size))
	}
	return stored, c.reader.check(e, stored, "page")
}

// readAhead fetches the wanted blocks of the row group from first on, up to a limit.
func (s *nativeSource) readAhead(first int) (err error) {
	c := s.cursor
	group := c.reader.blocks[first].group
	g := &c.reader.groups[group]
	var wanted []extent
	if group != s.group {
		for _, leaf := range s.leaves {
			wanted = append(wanted, g.chunks[leaf.Column].dictionary)
		}
	}
	block, end := first, min(c.end, g.firstBlock+g.blocks)
	// The margin lets a whole row group, which just passes groupBytes, come in one round.
	for size := 0; block < end && size < readAheadBytes+blockBytes; block++ {
		if block != first && !c.wants(block) {
			continue
		}
		for _, leaf := range s.leaves {
			p := g.chunks[leaf.Column].pages[block-g.firstBlock]
			wanted, size = append(wanted, p), size+int(p.size)
		}
	}
	s.window, s.windowEnd = nil, block
	s.window, err = c.reader.fetch(c.ctx, wanted, c.options.Counters)
	return err
}

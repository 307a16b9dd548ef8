package sst

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

const (
	parquetMagic = "PAR1"
	// sealMagic ends our bytes, right before the footer and after its checksum.
	sealMagic = "TBLSTORE"
	sealSize  = 4 + len(sealMagic)
	// trailerSize covers the footer's length and Parquet's closing magic.
	trailerSize = 4 + len(parquetMagic)

	// directoryKey is the footer entry that locates the directory.
	directoryKey    = "tablestore.directory"
	directoryFormat = "%d,%d,%d,%d" // version, offset, size, checksum
	formatVersion   = 1
	// Java distrusts the statistics of a writer whose name it cannot parse.
	createdBy = "tablestore version 1.0.0 (build sst)"

	bloomBitsPerKey = 10
	bloomHashes     = 5
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

// extent is a stretch of the file.
type extent struct {
	offset    int64
	size, crc uint32
}

func extentOf(offset int64, b []byte) extent { return extent{offset, uint32(len(b)), checksum(b)} }

func (e extent) end() int64 { return e.offset + int64(e.size) }

// directory locates and checksums everything in one of our files but the footer.
// For another writer's file it holds only rows.
type directory struct {
	pageIndex extent
	groups    []rowGroup
	blocks    []block
}

type rowGroup struct {
	firstBlock, blocks int
	blooms             extent  // the filters of its blocks, one after another
	chunks             []chunk // by leaf column
}

type chunk struct {
	dictionary extent // empty if there is none
	pages      []extent
}

type block struct {
	from, to int64
	group    int
	firstKey string
}

// bloomWords returns the size of the filter of a block, in 64-bit words.
func bloomWords(rows int64) int { return int(rows*bloomBitsPerKey+63) / 64 }

func (d *directory) append(dst []byte) []byte {
	number := func(n int64) { dst = binary.AppendUvarint(dst, uint64(n)) }
	put := func(e extent) {
		number(int64(e.size))
		dst = binary.LittleEndian.AppendUint32(dst, e.crc)
	}
	number(int64(len(d.groups)))
	for _, g := range d.groups {
		number(int64(g.blocks))
		for _, b := range d.blocks[g.firstBlock:][:g.blocks] {
			number(b.to - b.from)
			number(int64(len(b.firstKey)))
			dst = append(dst, b.firstKey...)
		}
		for _, c := range g.chunks {
			put(c.dictionary)
			for _, p := range c.pages {
				put(p)
			}
		}
		put(g.blooms)
	}
	put(d.pageIndex)
	return dst
}

// directoryParser follows the extents, which tile the file from its magic to the directory.
type directoryParser struct {
	rest   []byte
	offset int64
}

func (p *directoryParser) number() int {
	n, size := binary.Uvarint(p.rest)
	p.rest = p.rest[size:]
	return int(n)
}

func (p *directoryParser) take(n int) (b []byte) {
	b, p.rest = p.rest[:n], p.rest[n:]
	return b
}

func (p *directoryParser) extent() extent {
	e := extent{offset: p.offset, size: uint32(p.number())}
	e.crc, p.offset = binary.LittleEndian.Uint32(p.take(4)), e.end()
	return e
}

// parseDirectory reads checksummed bytes that were stored at offset.
func parseDirectory(data []byte, offset int64, leaves int) (directory, error) {
	p := directoryParser{data, int64(len(parquetMagic))}
	var d directory
	var row int64
	for group := range p.number() {
		g := rowGroup{firstBlock: len(d.blocks), blocks: p.number(), chunks: make([]chunk, leaves)}
		for range g.blocks {
			b := block{from: row, to: row + int64(p.number()), group: group}
			b.firstKey, row = string(p.take(p.number())), b.to
			d.blocks = append(d.blocks, b)
		}
		for i := range g.chunks {
			c := chunk{p.extent(), make([]extent, g.blocks)}
			for j := range c.pages {
				c.pages[j] = p.extent()
			}
			g.chunks[i] = c
		}
		g.blooms = p.extent()
		d.groups = append(d.groups, g)
	}
	if d.pageIndex = p.extent(); p.offset != offset {
		return directory{}, errors.New("the directory does not match the file")
	}
	return d, nil
}

package sst

import (
	"math/bits"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tablestore/tablestore/internal/page"
)

// maskRows is the size of a roaring container, by which a bitmap shifts for free.
const maskRows = 1 << 16

// A rowMask holds the rows that a cursor may return, around its block, as plain bits.
type rowMask struct {
	from, to int64 // the rows that words stand for
	words    []uint64
}

// cover makes the mask hold a block's rows.
func (m *rowMask) cover(b *block, o *ReadOptions) {
	if m.from <= b.from && b.to <= m.to {
		return
	}
	m.from, m.to = b.from&^(maskRows-1), (b.to+maskRows-1)&^(maskRows-1)
	kept := roaring.New()
	kept.AddRange(uint64(max(m.from, o.From)), uint64(min(m.to, o.To)))
	if o.Rows != nil {
		kept.And(o.Rows)
	}
	m.words = page.Resize(m.words, int(m.to-m.from)/64+1) // one more, for word to look into
	clear(m.words)
	roaring.AddOffset64(kept, -m.from).WriteDenseTo(m.words)
}

// word returns the bits of up to 64 of a block's rows, from a row number on.
func (m *rowMask) word(b *block, row int64) uint64 {
	at := uint64(row - m.from)
	word := m.words[at/64]>>(at%64) | m.words[at/64+1]<<(64-at%64)
	return word & (1<<uint64(b.to-row) - 1)
}

func (m *rowMask) count(b *block) (n int) {
	for row := b.from; row < b.to; row += 64 {
		n += bits.OnesCount64(m.word(b, row))
	}
	return n
}

// list fills picks, whose length is the block's count, with positions in the block.
func (m *rowMask) list(b *block, picks []int32) {
	for row := b.from; row < b.to; row += 64 {
		word, first := m.word(b, row), int32(row-b.from)
		some := picks[:bits.OnesCount64(word)]
		for i := range some {
			some[i] = first + int32(bits.TrailingZeros64(word))
			word &= word - 1
		}
		picks = picks[len(some):]
	}
}

// narrow keeps, in place, the positions in a block whose bits are set.
func (m *rowMask) narrow(b *block, picks []int32) []int32 {
	kept, first := 0, uint64(b.from-m.from)
	for _, pick := range picks {
		at := first + uint64(pick)
		picks[kept] = pick
		kept += int(m.words[at/64] >> (at % 64) & 1)
	}
	return picks[:kept]
}

package sst

import (
	"bytes"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/tablestore/tablestore/internal/page"
	"github.com/tablestore/tablestore/internal/shred"
	"github.com/tablestore/tablestore/internal/value"
)

// The code points of a string, or bytes of a binary, that a bound keeps.
const (
	parquetBoundUnits  = 64
	manifestBoundUnits = 16
)

// bounds are the statistics of some rows of a flat column.
type bounds struct {
	min, max  []byte // in the physical type; nil until there is a value
	unknown   bool   // a value has no bound: NaN, or a long run of the greatest byte
	truncated bool
	nulls     int64
}

func pageBounds(n *shred.Node, v *page.Values, info page.Info) bounds {
	b := bounds{nulls: int64(v.Entries - v.Count)}
	if v.Count > 0 {
		b.min, b.max = truncate(n.Type, info.Min, info.Max, parquetBoundUnits)
		b.unknown = b.max == nil
		b.truncated = len(b.min) != len(info.Min) || !bytes.Equal(b.max, info.Max)
	}
	return b
}

func (b *bounds) merge(n *shred.Node, other bounds) {
	b.nulls += other.nulls
	b.unknown, b.truncated = b.unknown || other.unknown, b.truncated || other.truncated
	if other.min == nil {
		return
	}
	if b.min == nil || value.Compare(n.Type, n.Value(other.min), n.Value(b.min)) < 0 {
		b.min = other.min
	}
	if b.max == nil || value.Compare(n.Type, n.Value(other.max), n.Value(b.max)) > 0 {
		b.max = other.max
	}
}

func (b bounds) summary(n *shred.Node, rows int64) value.Stats {
	stats := value.Stats{Nulls: b.nulls, Rows: rows}
	if !b.unknown {
		lo, hi := truncate(n.Type, b.min, b.max, manifestBoundUnits)
		stats.Min, stats.Max = n.Value(lo), n.Value(hi)
	}
	return stats
}

func (b bounds) encoded(n *shred.Node) metadata.EncodedStatistics {
	stats := metadata.EncodedStatistics{HasNullCount: true, NullCount: b.nulls, AllNullValue: b.min == nil && !b.unknown}
	if b.unknown || b.min == nil || n.Format.Type == parquet.Types.Int96 {
		return stats
	}
	stats.HasMin, stats.HasMax, stats.Min, stats.Max = true, true, b.min, b.max
	if arrow.IsFloating(n.Type.ID()) { // Parquet wants a bound of zero to cover both zeros
		if n.Value(b.min).Float == 0 {
			stats.Min = append(make([]byte, len(b.min)-1), 0x80)
		}
		if n.Value(b.max).Float == 0 {
			stats.Max = make([]byte, len(b.max))
		}
	}
	return stats
}

// truncate returns copies of lo and hi that are still bounds and at most so
// many units long, or nils if there are none.
func truncate(t arrow.DataType, lo, hi []byte, units int) (shortLo, shortHi []byte) {
	switch t.ID() {
	case arrow.STRING:
		shortLo, shortHi = firstRunes(lo, units), firstRunes(hi, units)
		if len(shortHi) < len(hi) {
			shortHi = nextString(shortHi)
		}
	case arrow.BINARY:
		shortLo, shortHi = lo[:min(len(lo), units)], hi[:min(len(hi), units)]
		if len(shortHi) < len(hi) {
			shortHi = nextBinary(shortHi)
		}
	default:
		shortLo, shortHi = lo, hi
	}
	if shortHi == nil {
		return nil, nil
	}
	return bytes.Clone(shortLo), bytes.Clone(shortHi)
}

func firstRunes(b []byte, n int) []byte {
	end := 0
	for ; n > 0 && end < len(b); n-- {
		_, size := utf8.DecodeRune(b[end:])
		end += size
	}
	return b[:end]
}

// nextString returns a string above all that start with prefix, or nil.
func nextString(prefix []byte) []byte {
	const beforeSurrogates, afterSurrogates = 0xd7ff, 0xe000
	for len(prefix) > 0 {
		r, size := utf8.DecodeLastRune(prefix)
		prefix = prefix[:len(prefix)-size]
		switch {
		case r == utf8.MaxRune, r == utf8.RuneError && size == 1:
		case r == beforeSurrogates:
			return utf8.AppendRune(bytes.Clone(prefix), afterSurrogates)
		default:
			return utf8.AppendRune(bytes.Clone(prefix), r+1)
		}
	}
	return nil
}

func nextBinary(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] < 0xff {
			return append(bytes.Clone(prefix[:i]), prefix[i]+1)
		}
	}
	return nil
}

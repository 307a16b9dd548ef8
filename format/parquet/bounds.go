package parquet

import (
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	parquetschema "github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/tablestore/tablestore/internal/arrowcheck"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/batches"
	"github.com/tablestore/tablestore/internal/limits"
)

// Arrow's Snappy and zstd codecs allocate what a page's content asks for, up to
// 64 GiB, whatever size its header declares. A reader cannot be given codecs of
// its own, so these take their place, and differ only for such a page.
func init() {
	decoder := sync.OnceValues(func() (*zstd.Decoder, error) { return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true)) })
	bound(compress.Codecs.Zstd, func(dst, src []byte) ([]byte, error) {
		d, err := decoder()
		if err != nil {
			return nil, err
		}
		return d.DecodeAll(src, dst[:0])
	})
	bound(compress.Codecs.Snappy, func(dst, src []byte) ([]byte, error) {
		if size, err := s2.DecodedLen(src); err == nil && size > cap(dst) {
			return nil, fmt.Errorf("it holds %d bytes, and its header says %d", size, len(dst))
		}
		return s2.Decode(dst, src)
	})
}

type fullCodec interface {
	compress.Codec
	compress.StreamingCodec
}

// boundedCodec never decodes past the end of a destination that it is given.
type boundedCodec struct {
	fullCodec
	into func(dst, src []byte) ([]byte, error)
}

func bound(id compress.Compression, into func(dst, src []byte) ([]byte, error)) {
	registered, _ := compress.GetCodec(id)
	if codec, ok := registered.(fullCodec); ok {
		compress.RegisterCodec(id, boundedCodec{codec, into})
	}
}

func (c boundedCodec) DecodeWithError(dst, src []byte) ([]byte, error) {
	if dst == nil {
		return compress.Decode(c.fullCodec, nil, src)
	}
	return c.into(dst, src)
}

// boundedAllocator refuses one buffer past the limit, such as the levels of a
// list of a billion nulls, which take a few bytes in the file. An allocator can
// only refuse by a panic.
type boundedAllocator struct{ memory.Allocator }

func checkBuffer(size int) int {
	if size > limits.UnpackedBytes {
		panic(errs.Newf(arrowcheck.ErrLimit, "a column of one batch unpacks to over the limit of %d MiB", limits.UnpackedBytes>>20))
	}
	return size
}

func (b boundedAllocator) Allocate(size int) []byte { return b.Allocator.Allocate(checkBuffer(size)) }

func (b boundedAllocator) Reallocate(size int, old []byte) []byte {
	return b.Allocator.Reallocate(checkBuffer(size), old)
}

// checkDepth refuses a schema before Arrow spends time on its every path.
func checkDepth(n parquetschema.Node, depth int) error {
	if depth > 2*limits.NestingDepth+1 { // a list or map takes two levels
		return errs.Newf(arrowcheck.ErrLimit, "types nest more than %d deep", limits.NestingDepth)
	}
	if group, ok := n.(*parquetschema.GroupNode); ok {
		for i := range group.NumFields() {
			if err := checkDepth(group.Field(i), depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// batchRows returns how many rows make a batch of the usual size. A dictionary
// can hide that size, so there is also room for its longest word in every row.
func batchRows(f *file.Reader) int64 {
	rows := int64(maxBatchRows)
	for i := range f.NumRowGroups() {
		group := f.RowGroup(i)
		if group.NumRows() <= 0 {
			continue
		}
		var words int64
		for c := range group.NumColumns() {
			words += longestWord(group, c)
		}
		rows = min(rows, batches.TargetBytes/max(1, group.ByteSize()/group.NumRows()), limits.RowBytes/max(1, words))
	}
	return max(1, rows)
}

// longestWord leaves damage for the read itself to report.
func longestWord(group *file.RowGroupReader, column int) (longest int64) {
	chunk, err := group.MetaData().ColumnChunk(column)
	if err != nil || chunk.Type() != parquet.Types.ByteArray {
		return 0
	}
	pages, err := group.GetColumnPageReader(column)
	if err != nil {
		return 0
	}
	defer func() { _ = pages.Close() }()
	dictionary, err := pages.GetDictionaryPage()
	if dictionary == nil || err != nil {
		return 0
	}
	defer dictionary.Release()
	for words := dictionary.Data(); len(words) >= 4; {
		size := min(int64(binary.LittleEndian.Uint32(words)), int64(len(words)-4))
		longest, words = max(longest, size), words[4+size:]
	}
	return longest
}

package sst

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/shred"
	"github.com/tablestore/tablestore/schema"
)

const (
	// Open's first read, which usually holds the footer and the directory.
	localTailBytes  = 16 << 10
	remoteTailBytes = 256 << 10
	maxFooterBytes  = 256 << 20

	splitRows = 96 << 10
)

// ReaderOptions configures a Reader.
type ReaderOptions struct {
	// Remote says that a request costs far more than its bytes, so reads are merged and run in parallel.
	Remote bool
}

// Reader is an open data file. It is safe for concurrent use.
type Reader struct {
	file    blob.File
	name    string
	size    int64
	remote  bool
	tail    segment     // the file's end; kept only if remote
	suspect atomic.Bool // tail is no longer used

	schema *schema.Schema
	fields []arrow.Field // by column number
	nodes  []*shred.Node // by column number; nil where the file lacks the column
	meta   *metadata.FileMetaData
	native bool // written by this package
	directory

	index     lazy[Index]
	pageStats lazy[pageStats]
	loaded    atomic.Int64 // bytes of pageStats
}

// Open reads the footer of a file that was written with schema s. name is for
// messages. The Reader owns f from then on; after an error, f is still the caller's.
func Open(ctx context.Context, f blob.File, name string, size int64, s *schema.Schema, o ReaderOptions) (_ *Reader, err error) {
	r := &Reader{file: f, name: name, size: size, remote: o.Remote, schema: s, fields: numberedFields(s)}
	defer r.recoverCorrupt(&err)
	if err := r.readFooter(ctx); err != nil {
		return nil, err
	}
	if r.native {
		err = r.readDirectory(ctx)
	} else {
		err = r.planForeignBlocks()
	}
	if err != nil {
		return nil, err
	}
	if r.nodes, err = bindColumns(r.meta.Schema, r.fields); err != nil {
		return nil, r.corrupt("%w", err)
	}
	if !r.remote {
		r.tail = segment{}
	}
	return r, nil
}

func (r *Reader) readFooter(ctx context.Context) (err error) {
	if r.size < int64(len(parquetMagic)+sealSize+trailerSize) {
		return r.corrupt("%d bytes are too few for a Parquet file", r.size)
	}
	guess := int64(localTailBytes)
	if r.remote {
		guess = remoteTailBytes
	}
	from := max(0, r.size-guess)
	tail, err := r.readAt(ctx, nil, from, r.size-from)
	if err != nil {
		return err
	}
	r.tail = segment{from, tail}
	trailer := tail[len(tail)-trailerSize:]
	if string(trailer[4:]) != parquetMagic {
		return r.corrupt("it does not end as a Parquet file does")
	}
	size := int64(binary.LittleEndian.Uint32(trailer))
	if size > maxFooterBytes {
		return r.corrupt("the footer claims %d bytes", size)
	}
	sealed, err := r.readAt(ctx, nil, r.size-int64(trailerSize+sealSize)-size, int64(sealSize)+size)
	if err != nil {
		return err
	}
	return r.parseFooter(sealed[:sealSize], sealed[sealSize:])
}

func (r *Reader) parseFooter(seal, footer []byte) (err error) {
	r.native = string(seal[4:]) == sealMagic
	if r.native && binary.LittleEndian.Uint32(seal) != checksum(footer) {
		return r.corrupt("the footer fails its checksum")
	}
	if r.meta, err = metadata.NewFileMetaData(footer, nil); err != nil {
		return r.corrupt("footer: %w", err)
	}
	r.meta.SetSourceFileSize(r.size)
	// Tools that rewrite a file keep its footer entries, but put in their own name.
	if !r.native && strings.HasPrefix(r.meta.GetCreatedBy(), "tablestore ") {
		return r.corrupt("the footer's checksum is missing")
	}
	return nil
}

func (r *Reader) readDirectory(ctx context.Context) error {
	entry := r.meta.KeyValueMetadata().FindValue(directoryKey)
	if entry == nil {
		return r.corrupt("the footer lacks %s", directoryKey)
	}
	var version int
	var at extent
	_, err := fmt.Sscanf(*entry, directoryFormat, &version, &at.offset, &at.size, &at.crc)
	if version > formatVersion {
		return fmt.Errorf("data file %s: %w", r.name, errs.Newer("the version in "+directoryKey, version, formatVersion))
	}
	if err != nil {
		return r.corrupt("%s: %w", directoryKey, err)
	}
	data, err := r.readChecked(ctx, at, "directory")
	if err != nil {
		return err
	}
	if r.directory, err = parseDirectory(data, at.offset, r.meta.NumColumns()); err != nil {
		return r.corrupt("%w", err)
	}
	return nil
}

// Close closes the file. Close all cursors first.
func (r *Reader) Close() error { return r.file.Close() }

// Rows returns the number of rows, retractions included.
func (r *Reader) Rows() int64 { return r.meta.NumRows }

// MemorySize estimates the bytes that the reader holds, apart from its Index.
func (r *Reader) MemorySize() int64 {
	const perChunk, perPage, perBlock = 640, 16, 64
	leaves := r.meta.NumColumns()
	size := len(r.tail.data) + (len(r.groups)+1)*leaves*perChunk
	for _, b := range r.blocks {
		size += perBlock + len(b.firstKey) + leaves*perPage
	}
	return int64(size) + r.loaded.Load()
}

// Splits returns ascending row numbers, from 0 to Rows, between which independent reads are cheap.
func (r *Reader) Splits() []int64 {
	splits := []int64{0}
	for i, g := range r.groups {
		if g.blocks == 0 {
			continue
		}
		blocks := r.blocks[g.firstBlock:][:g.blocks]
		end := blocks[len(blocks)-1].to
		if r.native || r.canSeek(i) {
			// Equal parts, so that no row group leaves a sliver.
			parts := int((end - blocks[0].from + splitRows/2) / splitRows)
			for part := 1; part < parts; part++ {
				splits = append(splits, blocks[part*len(blocks)/parts].from)
			}
		}
		splits = append(splits, end)
	}
	return slices.Compact(splits)
}

// blockOf returns the block that holds a row; len(r.blocks) past the end.
func (r *Reader) blockOf(row int64) int {
	return sort.Search(len(r.blocks), func(i int) bool { return r.blocks[i].to > row })
}

// corrupt also drops all copies of the file's bytes, which may have been damaged
// only on their way here.
func (r *Reader) corrupt(format string, args ...any) error {
	r.suspect.Store(true)
	if cached, ok := r.file.(interface{ Discard() }); ok {
		cached.Discard()
	}
	return fmt.Errorf("data file %s: %w: %w", r.name, errs.Corrupt, fmt.Errorf(format, args...))
}

// recoverCorrupt is deferred around decoding, which panics on some damaged input.
func (r *Reader) recoverCorrupt(err *error) {
	if cause := recover(); cause != nil {
		*err = r.corrupt("cannot decode: %v", cause)
	}
}

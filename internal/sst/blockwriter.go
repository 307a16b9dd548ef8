package sst

import (
	"bytes"
	"encoding/binary"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/page"
	"github.com/tablestore/tablestore/internal/shred"
)

// piece is the rows of a batch that go into one block.
type piece struct {
	from, to int
	size     int64
	last     bool // of its block
}

// cut divides b into pieces from a row on, as far as the row group surely has room.
func (w *Writer) cut(b arrow.RecordBatch, from int) (to int, err error) {
	w.pieces = w.pieces[:0]
	for room := w.file.room(); from < int(b.NumRows()) && room > 0; {
		rows, size, full := w.fit(b, from)
		if size > page.MaxSize {
			return 0, errs.Newf(errs.Invalid, "a row of %d bytes is over the limit of %d", size, page.MaxSize)
		}
		w.pieces = append(w.pieces, piece{from, from + rows, size, full})
		from, w.blockFill, w.blockSize = from+rows, w.blockFill+rows, w.blockSize+size
		if full {
			room, w.blockFill, w.blockSize = room-w.blockSize, 0, 0
		}
	}
	return from, nil
}

// fit returns how many rows of b the block takes next, their size, and whether that fills it.
func (w *Writer) fit(b arrow.RecordBatch, from int) (rows int, size int64, full bool) {
	rows = min(int(b.NumRows())-from, blockRows-w.blockFill)
	for ; rows > 0; rows, full = rows/2, true {
		size = 0
		for _, a := range b.Columns() {
			size += shred.Size(a, from, from+rows)
		}
		if w.blockSize+size <= blockBytes || rows == 1 && w.blockFill == 0 {
			return rows, size, full || w.blockFill+rows == blockRows
		}
	}
	return 0, 0, true
}

func (w *Writer) finishLastBlock() error {
	if w.blockFill == 0 {
		return nil
	}
	w.pieces = append(w.pieces[:0], piece{last: true})
	return w.encodePieces(nil, nil)
}

// encodePieces takes each column through all the pieces. Workers share the
// columns out, and the caller indexes the keys before it joins them.
func (w *Writer) encodePieces(b arrow.RecordBatch, sequences []int64) error {
	var taken atomic.Int64
	work := func(worker int) {
		for c := int(taken.Add(1)); c <= len(w.nodes); c = int(taken.Add(1)) {
			// Backwards, since long texts tend to come last and should not be left until the end.
			w.encodeColumn(len(w.nodes)-c, b, sequences, worker)
		}
	}
	var others sync.WaitGroup
	workers := w.usefulWorkers()
	w.file.hire(workers)
	for worker := 1; worker < workers; worker++ {
		others.Go(func() { work(worker) })
	}
	err := w.indexKeys()
	work(0)
	others.Wait()
	if err != nil || w.file.room() > 0 {
		return err
	}
	return w.file.finishGroup()
}

// usefulWorkers is one for few rows, and for rows so large that each worker's copies would count.
func (w *Writer) usefulWorkers() int {
	const minSharedBytes = 128 << 10
	var total int64
	for _, p := range w.pieces {
		if total += p.size; p.size > blockBytes {
			return 1
		}
	}
	if total < minSharedBytes {
		return 1
	}
	return min(w.workers, len(w.nodes))
}

func (w *Writer) encodeColumn(c int, b arrow.RecordBatch, sequences []int64, worker int) {
	node := w.nodes[c]
	for _, p := range w.pieces {
		switch {
		case p.from == p.to:
		case c < len(w.nodes)-1:
			node.Append(w.file.staged, b.Column(c), p.from, p.to)
		default:
			stageSequences(w.file.staged[node.Column], sequences, p)
		}
		if p.last {
			for _, leaf := range node.Leaves {
				w.file.addPage(leaf.Column, worker)
			}
		}
	}
}

func stageSequences(v *page.Values, sequences []int64, p piece) {
	v.Data = page.Resize(v.Data, 8*(v.Count+p.to-p.from))
	if out := page.As[int64](v.Data)[v.Count:]; len(sequences) == 1 {
		page.Fill(out, sequences[0])
	} else {
		copy(out, sequences[p.from:p.to])
	}
	v.Count += p.to - p.from
	v.Entries = v.Count
}

func (w *Writer) indexKeys() error {
	for _, p := range w.pieces {
		if err := w.stageKeys(p.from, p.to); err != nil {
			return err
		}
		if p.last {
			w.indexBlock()
		}
	}
	return nil
}

func (w *Writer) stageKeys(from, to int) error {
	last := w.lastKey
	for i := from; i < to; i++ {
		at := len(w.blockKeys)
		w.blockKeys = w.keys.AppendKey(w.blockKeys, i)
		key := w.blockKeys[at:]
		if row := w.summary.Rows + int64(i); row > 0 && bytes.Compare(last, key) >= 0 {
			return errs.Newf(errs.Invalid, "the key of row %d does not ascend", row)
		}
		last, w.keyEnds = key, append(w.keyEnds, len(w.blockKeys))
	}
	w.lastKey = append(w.lastKey[:0], last...)
	return nil
}

func (w *Writer) indexBlock() {
	rows := int64(len(w.keyEnds))
	filter, start := newBloom(rows), 0
	for _, end := range w.keyEnds {
		filter.Add(w.blockKeys[start:end])
		start = end
	}
	for _, word := range filter.BitSet().Words() {
		w.file.blooms = binary.LittleEndian.AppendUint64(w.file.blooms, word)
	}
	w.file.addBlock(rows, string(w.blockKeys[:w.keyEnds[0]]))
	w.blockKeys, w.keyEnds = w.blockKeys[:0], w.keyEnds[:0]
}

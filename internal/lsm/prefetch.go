package lsm

import (
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
)

// A caller may want few of a wide row's columns.
const maxPrefetchedColumns = 16

// A prefetcher brings one row of a block into the processor's cache. Each
// column is a miss, and misses overlap in one short loop as they cannot while
// the caller reads column after column.
type prefetcher []struct {
	values []byte // or a string's offsets
	width  int
	text   []byte
}

func newPrefetcher(batch arrow.RecordBatch) prefetcher {
	p, count := make(prefetcher, min(int(batch.NumCols())-1, maxPrefetchedColumns)), 0
	for _, column := range batch.Columns()[:len(p)] {
		data := column.Data()
		buffers := data.Buffers()
		if len(buffers) < 2 || buffers[1] == nil {
			continue
		}
		c := &p[count]
		if fixed, ok := data.DataType().(arrow.FixedWidthDataType); ok && fixed.BitWidth() >= 8 {
			c.width = fixed.Bytes()
		} else if len(buffers) == 3 && buffers[2] != nil {
			c.width, c.text = arrow.Int32SizeBytes, buffers[2].Bytes()
		} else {
			continue
		}
		c.values = buffers[1].Bytes()[data.Offset()*c.width:]
		count++
	}
	return p[:count]
}

func (p prefetcher) touch(batch arrow.RecordBatch, row int) {
	var touched byte
	for i := range p {
		touched += p[i].values[row*p[i].width]
	}
	for _, column := range batch.Columns()[:len(p)] {
		touched += byte(column.Len()) // the array's own fields
	}
	for i := range p {
		if c := &p[i]; len(c.text) > 0 {
			touched += c.text[min(int(arrow.GetData[int32](c.values)[row]), len(c.text)-1)]
		}
	}
	runtime.KeepAlive(touched)
}

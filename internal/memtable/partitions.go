package memtable

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/internal/binrow"
)

// partitions numbers partition keys in the order in which it meets them.
type partitions struct {
	keys    []string
	numbers map[string]int32
	arrays  []arrow.Array
	scratch []byte
}

// appendNumbers appends the partition number of each row of b.
func (p *partitions) appendNumbers(dst []int32, b arrow.RecordBatch, columns []int) []int32 {
	if len(columns) == 0 {
		if len(p.keys) == 0 {
			p.number(binrow.Encode(nil, nil, nil))
		}
		return append(dst, make([]int32, b.NumRows())...)
	}
	p.arrays = pick(p.arrays, b, columns)
	encoder := binrow.NewRowEncoder(p.arrays)
	number := int32(-1)
	for row := range int(b.NumRows()) {
		p.scratch = encoder.Append(p.scratch[:0], row)
		if number < 0 || p.keys[number] != string(p.scratch) {
			number = p.number(p.scratch)
		}
		dst = append(dst, number)
	}
	return dst
}

func (p *partitions) number(key []byte) int32 {
	number, ok := p.numbers[string(key)]
	if !ok {
		if p.numbers == nil {
			p.numbers = map[string]int32{}
		}
		number = int32(len(p.keys))
		p.keys = append(p.keys, string(key))
		p.numbers[p.keys[number]] = number
	}
	return number
}

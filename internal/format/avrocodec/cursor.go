package avrocodec

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/internal/limits"
)

var (
	errVarint   = errors.New("a number runs past 64 bits")
	errNegative = errors.New("a length is negative: was the record written with this schema?")
	errEmpties  = fmt.Errorf("the record has more than %d items that take no bytes", limits.RecordItems)
)

// cursor walks one record.
type cursor struct {
	data    []byte
	at      int
	empties int64
}

func (c *cursor) long() (int64, error) {
	if c.at < len(c.data) && c.data[c.at] < 0x80 {
		b := int64(c.data[c.at])
		c.at++
		return b>>1 ^ -(b & 1), nil
	}
	v, n := binary.Varint(c.data[c.at:])
	switch {
	case n == 0:
		return 0, record.ErrShort
	case n < 0:
		return 0, errVarint
	}
	c.at += n
	return v, nil
}

func (c *cursor) take(n int64) ([]byte, error) {
	switch {
	case uint64(n) <= uint64(len(c.data)-c.at):
		c.at += int(n)
		return c.data[c.at-int(n) : c.at], nil
	case n < 0:
		return nil, errNegative
	case n > limits.RowBytes:
		return nil, record.ErrLong
	}
	return nil, record.ErrShort
}

func (c *cursor) bytes() ([]byte, error) {
	n, err := c.long()
	if err != nil {
		return nil, err
	}
	return c.take(n)
}

// choice reads the position of one of n branches or symbols.
func (c *cursor) choice(n int) (int, error) {
	i, err := c.long()
	if err == nil && uint64(i) >= uint64(n) {
		return 0, fmt.Errorf("the record picks number %d of %d branches or symbols: was it written with this schema?", i, n)
	}
	return int(i), err
}

// block returns how many items of the array or map t follow; 0 ends it.
func (c *cursor) block(t *wireType) (int64, error) {
	count, err := c.long()
	if count < 0 {
		count = -count
		_, err = c.long() // the block's size
	}
	switch {
	case err != nil:
		return 0, err
	case count < 0 || count > limits.RowBytes:
		return 0, record.ErrLong
	case t.kind == kindArray && t.items.empty:
		if c.empties += count; c.empties > limits.RecordItems {
			return 0, errEmpties
		}
	case count > int64(len(c.data)-c.at):
		return 0, record.ErrShort
	}
	return count, nil
}

func (c *cursor) skip(t *wireType, depth int) (err error) {
	switch t.kind {
	case kindBoolean:
		_, err = c.take(1)
	case kindInt, kindLong, kindEnum:
		_, err = c.long()
	case kindFloat:
		_, err = c.take(4)
	case kindDouble:
		_, err = c.take(8)
	case kindBytes, kindString:
		_, err = c.bytes()
	case kindFixed:
		_, err = c.take(int64(t.source.Size))
	case kindUnion:
		var i int
		if i, err = c.choice(len(t.branches)); err == nil {
			err = c.skip(t.branches[i], depth)
		}
	case kindArray, kindMap, kindRecord:
		err = c.skipContents(t, depth+1)
	}
	return err
}

func (c *cursor) skipContents(t *wireType, depth int) (err error) {
	switch {
	case t.empty:
		return nil
	case depth > limits.RecordDepth:
		return record.ErrDeep
	case t.kind == kindRecord:
		for i := 0; i < len(t.fields) && err == nil; i++ {
			err = c.skip(t.fields[i], depth)
		}
		return err
	}
	for {
		count, err := c.block(t)
		if count == 0 {
			return err
		}
		for range count {
			if t.kind == kindMap {
				if _, err := c.bytes(); err != nil {
					return err
				}
			}
			if err := c.skip(t.items, depth); err != nil {
				return err
			}
		}
	}
}

package debeziumcodec

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

type operation uint8

const (
	opMissing operation = iota
	opNone              // a logical message or a transaction's mark
	opTombstone
	opInsert
	opUpdate
	opDelete
	opTruncate
)

// image names a part of an event that holds columns.
type image uint8

const (
	imageBefore image = iota
	imageAfter
	imageKey    // the message's
	imageOldKey // in the header of the insert that completes a key change
)

const (
	oldKeyHeader = "__debezium.oldkey"
	newKeyHeader = "__debezium.newkey"
	maxMoves     = 1 << 16 // key changes remembered while half of each is awaited
	fullIdentity = "set the source table's REPLICA IDENTITY to FULL"
)

var (
	errNoAfter   = errors.New(`the event has no "after" image`)
	errNoKey     = errors.New(`the delete has no "before" image, so it names no row: set the source table's REPLICA IDENTITY to DEFAULT or FULL`)
	errNoBefore  = errors.New(`an aggregating table needs the "before" image of an update: ` + fullIdentity)
	errPadded    = errors.New(`the "before" image seems to hold only the source's key, and this table needs more: ` + fullIdentity + ", or add --trust-before (Options.TrustBefore) if its zeros and nulls are data")
	errNarrowKey = errors.New("the table's key has this column and the source's lacks it, so a key-only before-image would miss its row: " + fullIdentity + ", and say with --trust-before (Options.TrustBefore) that before-images are whole")
	errTombstone = errors.New("a tombstone without its delete event holds only the source's key, and this table needs more to delete a row")
	errReused    = errors.New("a key change leaves out an unchanged value, and its old key has a new row already: " + fullIdentity)
	errTruncate  = errors.New("the source table was truncated, which this kind of write cannot follow")
)

// images are the parts of the current event, in whatever encoding.
type images interface {
	has(image) (bool, error)
	// read appends an image's columns, or those of the table's key, to the open row.
	read(which image, keyOnly bool) error
}

// changes turns events into rows. It knows nothing of their encoding.
type changes struct {
	*config
	rows   *rows.Builder
	images images

	engine   string
	sequence []int // columns
	data     []int // those that are neither key nor metadata

	keyChecked     bool
	oldKey, newKey []byte
	deleted        map[int32][]byte // by partition: the last message's key, if that was a delete
	moves          map[string]bool  // old keys whose insert is awaited: whether each was used again
}

func newChanges(c *config, b *rows.Builder, from images) changes {
	s := b.Schema()
	ch := changes{
		config: c, rows: b, images: from, engine: s.Options["merge-engine"],
		deleted: map[int32][]byte{}, moves: map[string]bool{},
	}
	for name := range strings.SplitSeq(s.Options["sequence.field"], ",") {
		if i := s.Index(strings.TrimSpace(name)); i >= 0 {
			ch.sequence = append(ch.sequence, i)
		}
	}
	for i, f := range s.Fields {
		if !b.IsKey(i) && !c.isMetadata(f.Name) {
			ch.data = append(ch.data, i)
		}
	}
	return ch
}

// applyMessage is apply for an event that has a key and headers.
func (c *changes) applyMessage(op operation, m *format.Message) (err error) {
	if !c.keyChecked && !c.TrustBefore && op != opNone && op != opTruncate {
		if err := c.checkSourceKey(); err != nil {
			return stream.Stop(err)
		}
		c.keyChecked = true
	}
	last, seen := c.deleted[m.Partition]
	if op == opTombstone {
		if !bytes.Equal(last, m.Key) { // else the delete has done the job
			err = c.tombstone(seen)
		}
	} else if err = c.apply(op); err == nil {
		err = c.track(op, m)
	}
	if last = last[:0]; op == opDelete {
		last = append(last, m.Key...)
	}
	c.deleted[m.Partition] = last
	return err
}

// checkSourceKey refuses a table whose key has a column that the message's lacks.
// Debezium pads such a column with its default, which no value gives away. A key
// that cannot be read, or that names no column, tells nothing.
func (c *changes) checkSourceKey() error {
	if has, _ := c.images.has(imageKey); !has {
		return nil
	}
	defer c.rows.Rollback(c.rows.Rows())
	readable := c.images.read(imageKey, false) == nil
	named, lacking := false, ""
	for i, f := range c.rows.Schema().Fields {
		switch {
		case c.isMetadata(f.Name):
		case c.rows.Has(i):
			named = true
		case c.rows.IsKey(i):
			lacking = f.Name
		}
	}
	if readable && named && lacking != "" {
		return rows.In(lacking, errNarrowKey)
	}
	return nil
}

// tombstone deletes by key. Where that is not enough, the first message that is
// read of a partition is taken to follow its delete.
func (c *changes) tombstone(seen bool) error {
	if has, err := c.images.has(imageKey); !has {
		return err
	}
	switch known, err := c.keyOf(imageKey, &c.oldKey); {
	case err != nil:
		return err
	case known && c.engine != "aggregation" && c.sequence == nil:
		return c.emit(imageKey, schema.Delete)
	case seen:
		return errTombstone
	}
	return nil
}

// track notes which old keys of key changes are free. The two halves of one may
// lie in different partitions, with other events between them.
func (c *changes) track(op operation, m *format.Message) error {
	moved := op == opDelete && header(m, newKeyHeader) != nil
	if !moved && (op != opInsert || len(c.moves) == 0) {
		return nil
	}
	if known, err := c.keyOf(imageKey, &c.newKey); !known {
		return err
	}
	if len(c.moves) == maxMoves {
		clear(c.moves)
	}
	if _, awaited := c.moves[string(c.newKey)]; moved || awaited {
		c.moves[string(c.newKey)] = !moved
	}
	return nil
}

func header(m *format.Message, name string) []byte {
	for _, h := range m.Headers {
		if h.Key == name {
			return h.Value
		}
	}
	return nil
}

func (c *changes) apply(op operation) error {
	switch op {
	case opNone, opTombstone:
		return nil
	case opTruncate:
		if !c.canTruncate {
			return errTruncate
		}
		return new(stream.Change)
	case opDelete:
		return c.delete()
	}
	if has, _ := c.images.has(imageAfter); !has {
		return errNoAfter
	}
	if op == opUpdate {
		return c.update()
	}
	return c.insert()
}

func (c *changes) delete() error {
	for _, which := range [...]image{imageBefore, imageKey} {
		if has, err := c.images.has(which); err != nil {
			return err
		} else if has {
			return c.emit(which, schema.Delete)
		}
	}
	return errNoKey
}

// insert puts the old key's delete right before the row of a key change that
// keeps stored values, since that is where they are looked for.
func (c *changes) insert() error {
	moved, err := c.keyOf(imageOldKey, &c.oldKey)
	if err != nil {
		return err
	}
	if !moved {
		return c.emit(imageAfter, schema.Insert)
	}
	if err := c.images.read(imageAfter, false); err != nil {
		return err
	}
	reused := c.moves[string(c.oldKey)]
	delete(c.moves, string(c.oldKey))
	switch {
	case !c.rows.Keeps():
		return c.rows.End(schema.Insert)
	case reused:
		return errReused
	}
	c.rows.Rollback(c.rows.Rows())
	return c.emitPair(imageOldKey, schema.Delete, schema.Insert)
}

func (c *changes) update() error {
	known, err := c.keyOf(imageBefore, &c.oldKey)
	switch {
	case err != nil:
		return err
	case !known && c.engine == "aggregation":
		return errNoBefore
	case !known:
		return c.emit(imageAfter, schema.UpdateAfter)
	}
	if _, err = c.keyOf(imageAfter, &c.newKey); err != nil {
		return err
	}
	switch {
	case !bytes.Equal(c.oldKey, c.newKey):
		return c.emitPair(imageBefore, schema.Delete, schema.Insert)
	case c.engine == "" || c.engine == "deduplicate":
		return c.emit(imageAfter, schema.UpdateAfter)
	}
	return c.emitPair(imageBefore, schema.UpdateBefore, schema.UpdateAfter)
}

// keyOf puts the table's key, as an image has it, in key. It reports whether
// the image is there and has all of it.
func (c *changes) keyOf(which image, key *[]byte) (known bool, err error) {
	if has, err := c.images.has(which); !has {
		return false, err
	}
	err = c.images.read(which, true)
	*key, known = c.rows.AppendKey((*key)[:0])
	c.rows.Rollback(c.rows.Rows())
	return known && err == nil, err
}

func (c *changes) emitPair(old image, first, second schema.RowKind) error {
	if err := c.emit(old, first); err != nil {
		return err
	}
	return c.emit(imageAfter, second)
}

func (c *changes) emit(which image, kind schema.RowKind) error {
	if err := c.images.read(which, false); err != nil {
		return err
	}
	if kind.Retracts() && !c.TrustBefore {
		if err := c.checkPadding(); err != nil {
			return err
		}
	}
	return c.rows.End(kind)
}

// checkPadding refuses an open retraction that would have no effect if its
// blanks were what Debezium pads a key-only image with. A padded partition is
// for package cdc to find, which can look the row up.
func (c *changes) checkPadding() error {
	if c.engine == "aggregation" && len(c.data) > 0 && !slices.ContainsFunc(c.data, func(i int) bool { return !c.rows.Blank(i) }) {
		return errPadded
	}
	for _, i := range c.sequence {
		if c.rows.Blank(i) {
			return rows.In(c.rows.Columns[i].Name, errPadded)
		}
	}
	return nil
}

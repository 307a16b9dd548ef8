package view

import (
	"context"
	"fmt"
	"maps"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/logstore"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/memtable"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/schema"
)

// View is a table at one moment: a snapshot, and the log from the snapshot's
// offset up to Offset. The tail's batches belong to the garbage collector, so a
// View needs no release.
type View struct {
	*Shape
	Version *manifest.Version
	Tail    memtable.Memtable
	Offset  int64

	table *Table
	// logged holds the newest source positions seen in the log.
	logged map[string]loggedPosition
}

type loggedPosition struct {
	position string
	offset   int64
}

// Frame is a decoded log record.
type Frame struct {
	logstore.Frame
	// Next is the log offset after the frame.
	Next int64

	schema *schema.Schema
}

func (t *Table) newView(shape *Shape, version *manifest.Version) *View {
	return &View{Shape: shape, Version: version, Tail: memtable.New(shape.Layout), Offset: version.LogOffset, table: t}
}

// Decode decodes a log record.
func (t *Table) Decode(ctx context.Context, record logstore.Record) (Frame, error) {
	s := t.Last().Schema
	frame, err := logstore.DecodeFrame(record.Data, func(id int64) (_ *arrow.Schema, err error) {
		if id != s.ID {
			if s, err = t.Meta.Schema(ctx, id); err != nil {
				return nil, err
			}
		}
		return s.Changes(), nil
	})
	if err != nil {
		return Frame{}, fmt.Errorf("%s: log offset %d: %w", t.Dir.Path("log/"+t.ID), record.Offset, err)
	}
	return Frame{frame, record.Next, s}, nil
}

// Admit returns the view under the frame's schema if that is newer, and the
// frame's rows under the schema of the returned view.
func (v *View) Admit(f Frame) (*View, arrow.RecordBatch, error) {
	v, err := v.WithSchema(f.schema)
	if err != nil || f.SchemaID == v.Schema.ID {
		return v, f.Batch, err
	}
	batch, err := schemaops.Upgrade(v.Schema, memory.DefaultAllocator, f.Batch, f.schema)
	return v, batch, err
}

// WithFrame returns the view after a frame; a frame that it holds already
// changes nothing. Views share their tail's storage, so only one line of views
// may grow from a given one: Fork starts another.
func (v *View) WithFrame(f Frame) (*View, error) {
	if f.Next <= v.Offset {
		return v, nil
	}
	v, batch, err := v.Admit(f)
	if err != nil {
		return nil, err
	}
	next := *v
	next.Offset = f.Next
	if batch.NumRows() > 0 {
		next.Tail = v.Tail.Append(batch, f.Next)
	}
	if len(f.Sources) > 0 {
		next.logged = make(map[string]loggedPosition, len(v.logged))
		maps.Copy(next.logged, v.logged)
		for source, position := range f.Sources {
			next.logged[source] = loggedPosition{position, f.Next}
		}
	}
	return &next, nil
}

// WithVersion returns the view over a later snapshot.
func (v *View) WithVersion(version *manifest.Version) *View {
	if version.ID <= v.Version.ID {
		return v
	}
	next := *v
	next.Version, next.Tail, next.Offset = version, v.Tail.After(version.LogOffset), max(v.Offset, version.LogOffset)
	return &next
}

// WithSchema returns the view under a later schema.
func (v *View) WithSchema(s *schema.Schema) (*View, error) {
	if s.ID <= v.Schema.ID {
		return v, nil
	}
	shape, err := v.table.newShape(s)
	if err != nil {
		return nil, err
	}
	next := *v
	next.Shape, next.Tail = shape, memtable.New(shape.Layout)
	ends := v.Tail.Ends()
	for i, batch := range v.Tail.Batches() {
		if batch, err = schemaops.Upgrade(s, memory.DefaultAllocator, batch, v.Schema); err != nil {
			return nil, err
		}
		next.Tail = next.Tail.Append(batch, ends[i])
	}
	return &next, nil
}

// Fork returns the same view with a tail of its own.
func (v *View) Fork() *View {
	next := *v
	next.Tail = memtable.New(v.Layout)
	ends := v.Tail.Ends()
	for i, batch := range v.Tail.Batches() {
		next.Tail = next.Tail.Append(batch, ends[i])
	}
	return &next
}

// Of returns a snapshot alone, read under this view's schema.
func (v *View) Of(version *manifest.Version) *View { return v.table.newView(v.Shape, version) }

// Source returns a source's position.
func (v *View) Source(name string) string {
	if logged := v.logged[name]; logged.offset > v.Version.LogOffset {
		return logged.position
	}
	return v.Version.Sources[name]
}

// SourcesOver returns stored with the positions of the view's tail on top.
func (v *View) SourcesOver(stored map[string]string) map[string]string {
	sources := map[string]string{}
	maps.Copy(sources, stored)
	for name, logged := range v.logged {
		if logged.offset > v.Version.LogOffset {
			sources[name] = logged.position
		}
	}
	return sources
}

// BucketCount returns how many buckets a partition has: as many as its files
// were written for, which differs from the option while a rescale is under way.
func (v *View) BucketCount(partition string) int {
	if p := v.Version.Partition(partition); p != nil {
		return p.TotalBuckets
	}
	return v.Settings.Buckets
}

// As returns the view's snapshot alone, read under another of the table's schemas.
func (v *View) As(shape *Shape) *View { return v.table.newView(shape, v.Version) }

// WithSchemaID is WithSchema for a stored schema.
func (v *View) WithSchemaID(ctx context.Context, id int64) (*View, error) {
	if id <= v.Schema.ID {
		return v, nil
	}
	s, err := v.table.Meta.Schema(ctx, id)
	if err != nil {
		return nil, err
	}
	return v.WithSchema(s)
}

package stream

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/rows"
	"github.com/tablestore/tablestore/schema"
)

const (
	maxWorkers = 8
	maxRejects = 4096 // held per chunk before they are handed over
)

// Parse handles the first record at or after data[at] and returns where it
// lies, whether good or bad. If only blank space is left, start and end are
// len(data).
type Parse func(data []byte, at int) (start, end int, err error)

// Stop marks an error after which the next record cannot be found, so that
// rejecting the record is no remedy.
func Stop(err error) error { return fatal{err} }

type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

func isFatal(err error) bool { return errors.As(err, new(fatal)) }

// Format is what differs between text formats.
type Format interface {
	// Start reads what precedes the records, such as a header.
	Start(*Source) (Split, error)
	// NewParser returns a parser that appends to b. Several run at once.
	NewParser(b *rows.Builder) Parse
}

// worker parses one chunk at a time, into one batch at a time.
type worker struct {
	rows  *rows.Builder
	parse Parse
	done  chan struct{}

	chunk Chunk
	at    int // how far the chunk is parsed

	batch   arrow.RecordBatch
	records int64
	rejects []*format.Error
	err     error

	change *Change // what the parser stopped for
	line   int64   // of that record
}

type reader struct {
	table
	format  Format
	options format.Options
	source  *Source
	split   Split

	busy, idle []*worker // busy is in input order
	paused     *worker   // precedes busy, and waits for its change to be applied
	end        error     // due once busy is drained
	consumed   int64
}

// NewReader returns a reader that touches its input only from the first Read.
func NewReader(source *Source, s *schema.Schema, f Format, o format.Options) format.Reader {
	if o.Allocator == nil {
		o.Allocator = memory.DefaultAllocator
	}
	return &reader{table: table{schema: s}, format: f, options: o, source: source}
}

func (r *reader) Consumed() int64 { return r.consumed }

func (r *reader) Read() (arrow.RecordBatch, error) {
	if r.split == nil && r.end == nil {
		r.split, r.end = r.format.Start(r.source)
	}
	for {
		if r.paused != nil {
			r.resume()
		}
		r.readAhead()
		if len(r.busy) == 0 {
			return nil, r.end
		}
		batch, records := r.collect()
		if batch == nil {
			continue
		}
		r.consumed += records
		if batch.NumRows() > 0 || r.options.Eager && records > 0 {
			return batch, nil
		}
		batch.Release()
	}
}

// window is how many chunks are parsed ahead of the caller.
func window() int { return min(runtime.GOMAXPROCS(0), maxWorkers) + 2 }

func (r *reader) readAhead() {
	ahead := window()
	if r.options.Eager {
		ahead = 1 // reading on could block while rows wait
	}
	for r.end == nil && len(r.busy) < ahead {
		var chunk Chunk
		if chunk, r.end = r.source.Next(r.split); r.end != nil {
			return
		}
		w := r.idleWorker()
		w.chunk, w.at = chunk, 0
		r.busy = append(r.busy, w)
		go r.run(w, 0)
	}
}

func (r *reader) idleWorker() *worker {
	if last := len(r.idle) - 1; last >= 0 {
		w := r.idle[last]
		r.idle = r.idle[:last]
		return w
	}
	w := &worker{done: make(chan struct{}, 1)}
	r.equip(w)
	return w
}

func (r *reader) equip(w *worker) {
	w.rows = rows.NewBuilder(r.schema)
	for _, c := range w.rows.Columns {
		c.Guessed = slices.Contains(r.options.Guessed, c.Name)
	}
	w.parse = r.format.NewParser(w.rows)
}

// resume applies the paused worker's change, now that the rows before it are out.
func (r *reader) resume() {
	w, records := r.paused, int64(1)
	r.paused = nil
	if err := r.apply(w.change, r.options); err != nil {
		r.stop(fmt.Errorf("%s: line %d: %w", r.source.name, w.line, err))
		return
	}
	if w.change.Columns != nil {
		r.equip(w)
		r.idle, records = nil, 0
		for _, ahead := range r.busy { // they followed the old schema
			<-ahead.done
			ahead.batch.Release()
			r.equip(ahead)
			ahead.at = 0
			go r.run(ahead, 0)
		}
	}
	r.busy = slices.Insert(r.busy, 0, w)
	go r.run(w, records)
}

// collect takes the oldest worker's batch, or nil if Reject ended the read.
func (r *reader) collect() (arrow.RecordBatch, int64) {
	w := r.busy[0]
	<-w.done
	r.busy = slices.Delete(r.busy, 0, 1)
	batch, records := w.batch, w.records
	for _, bad := range w.rejects {
		if err := r.options.Reject(bad); err != nil {
			batch.Release()
			r.stop(err)
			return nil, 0
		}
	}
	switch {
	case w.err != nil:
		r.stop(w.err)
	case w.change != nil:
		r.paused = w
	case w.at < len(w.chunk.Data):
		r.busy = slices.Insert(r.busy, 0, w)
		go r.run(w, 0)
	default:
		r.source.recycle(w.chunk)
		r.idle = append(r.idle, w)
	}
	return batch, records
}

// run parses one batch, which also stands for the given number of earlier records.
func (r *reader) run(w *worker, records int64) {
	data := w.chunk.Data
	w.records, w.rejects, w.change, w.err = records, nil, nil, nil
	line, counted := w.chunk.Line, 0
	for w.at < len(data) && !w.rows.Full() && len(w.rejects) < maxRejects {
		before := w.rows.Rows()
		start, end, err := w.parse(data, w.at)
		w.at = end
		if err != nil {
			w.rows.Rollback(before)
			line, counted = line+r.source.lines(data[counted:start]), start
			if errors.As(err, &w.change) {
				if w.line = line; w.change.Columns != nil {
					w.at = start
				}
				break
			}
			bad := r.source.locate(err, line, data[start:end])
			if r.guessedWrong(bad) {
				bad.Err = fmt.Errorf("%w; the columns were inferred from the first rows, so declare them with --schema", bad.Err)
			}
			if r.options.Reject == nil || isFatal(err) {
				w.err = bad
				break
			}
			w.rejects = append(w.rejects, bad)
		}
		if start < end {
			w.records++
		}
	}
	w.batch = w.rows.Finish(r.options.Allocator)
	w.done <- struct{}{}
}

// guessedWrong tells whether seeing the whole input would have made room for a record.
func (r *reader) guessedWrong(bad *format.Error) bool {
	if errors.Is(bad.Err, rows.ErrUnknown) {
		return len(r.options.Guessed) > 0
	}
	return slices.Contains(r.options.Guessed, bad.Column)
}

func (s *Source) locate(err error, line int64, record []byte) *format.Error {
	return blame(&format.Error{File: s.name, Line: line, Record: string(bytes.TrimRight(record, "\r\n"))}, err)
}

// blame gives located its cause, and its column if err names one.
func blame(located *format.Error, err error) *format.Error {
	located.Err = err
	var column *rows.Error
	if errors.As(err, &column) {
		located.Column, located.Err = column.Column, column.Err
	}
	return located
}

func (r *reader) stop(err error) {
	for _, w := range r.busy {
		<-w.done
		w.batch.Release()
	}
	r.busy, r.idle, r.paused, r.end = nil, nil, nil, err
}

func (r *reader) Close() error {
	r.stop(errs.Closed)
	return nil
}

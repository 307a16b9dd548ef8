package formats

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/tablestore/tablestore/bench/harness"
	"github.com/tablestore/tablestore/bench/workload"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/thrift"
	"github.com/tablestore/tablestore/schema"
)

func init() { comparisons = append(comparisons, compareThrift) }

const thriftFields = 50

var (
	// thriftTypes repeat through the struct, whose field n has the id n+1.
	thriftTypes = []string{"i64", "string", "i32", "double", "string"}
	// thriftFew are an i64, a string and a double, from the start, middle and end.
	thriftFew = []int{0, 26, 48}
)

func thriftRows(c harness.Config) int { return c.Rows / 8 }

func thriftPath(j *harness.Job) string { return filepath.Join(j.Dir, "records") }

func compareThrift(ctx context.Context, r *harness.Run) error {
	for _, protocol := range []string{"binary", "compact"} {
		j, _, err := r.Prepare(ctx, func(ctx context.Context, j *harness.Job) (harness.Result, error) {
			j.Args["protocol"] = protocol
			return writeThrift(ctx, j)
		})
		if err != nil {
			return err
		}
		var seconds []float64
		for _, fields := range []string{"50", "3"} {
			j.Args["fields"] = fields
			want, err := apacheThrift(ctx, j)
			if err != nil {
				return err
			}
			r.Printf("\nThrift's %s protocol, %s of %d fields into Arrow, on one core.\n", protocol, fields, thriftFields)
			all, err := r.Compare(ctx, thriftRows(r.Config), want.Checksum,
				harness.Contender{Name: "tablestore", Job: j, Step: harness.OneCore(ourThrift)},
				harness.Contender{Name: "apache/thrift", Job: j, Step: harness.OneCore(apacheThrift)})
			if err != nil {
				return err
			}
			seconds = append(seconds, all[0].Seconds())
			r.Ratios(harness.Ratio{Name: fmt.Sprintf("Thrift %s, %s fields: speed to apache/thrift's", protocol, fields), Value: all[1].Seconds() / all[0].Seconds()})
		}
		r.Ratios(harness.Ratio{Name: fmt.Sprintf("Thrift %s: speed with 3 fields, to that with all 50", protocol), Value: seconds[0] / seconds[1], AtLeast: 3})
	}
	return nil
}

func apacheProtocol(j *harness.Job, buffer *bytes.Buffer) apache.TProtocol {
	if j.Args["protocol"] == "compact" {
		return apache.NewTCompactProtocolConf(&apache.TMemoryBuffer{Buffer: buffer}, nil)
	}
	return apache.NewTBinaryProtocolConf(&apache.TMemoryBuffer{Buffer: buffer}, nil)
}

var writeThrift = harness.Task("thrift-write", func(ctx context.Context, j *harness.Job, _ *harness.Result) (err error) {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789"
	var buffer bytes.Buffer
	p, random := apacheProtocol(j, &buffer), rand.New(rand.NewPCG(1, 2))
	for range thriftRows(j.Config) {
		err = errors.Join(err, p.WriteStructBegin(ctx, ""))
		for field := range thriftFields {
			begin := func(t apache.TType) error { return p.WriteFieldBegin(ctx, "", t, int16(field+1)) }
			switch thriftTypes[field%len(thriftTypes)] {
			case "i64":
				err = errors.Join(err, begin(apache.I64), p.WriteI64(ctx, random.Int64N(1<<(8+random.IntN(40)))))
			case "i32":
				err = errors.Join(err, begin(apache.I32), p.WriteI32(ctx, random.Int32N(1<<(4+random.IntN(24)))))
			case "double":
				err = errors.Join(err, begin(apache.DOUBLE), p.WriteDouble(ctx, random.Float64()))
			default:
				err = errors.Join(err, begin(apache.STRING), p.WriteString(ctx, letters[random.IntN(12):][:4+random.IntN(21)]))
			}
		}
		err = errors.Join(err, p.WriteFieldStop(ctx), p.WriteStructEnd(ctx))
	}
	return errors.Join(err, os.WriteFile(thriftPath(j), buffer.Bytes(), 0o666))
})

// thriftCase is records in memory, and the table to decode them for.
type thriftCase struct {
	*harness.Job
	data  []byte
	idl   *thrift.Schema
	table *schema.Schema
}

func newThriftCase(j *harness.Job) (*thriftCase, error) {
	var fields strings.Builder
	for field := range thriftFields {
		fmt.Fprintf(&fields, "%d: %s f%d\n", field+1, thriftTypes[field%len(thriftTypes)], field)
	}
	protocol, known := map[string]thrift.Protocol{"binary": thrift.Binary, "compact": thrift.Compact}[j.Args["protocol"]]
	if !known {
		return nil, fmt.Errorf("no Thrift protocol is called %q", j.Args["protocol"])
	}
	var err error
	c := &thriftCase{Job: j}
	if c.idl, err = thrift.Parse("struct Wide {"+fields.String()+"}", "Wide", protocol); err != nil {
		return nil, err
	}
	columns, err := c.idl.Columns()
	if err != nil {
		return nil, err
	}
	if j.Args["fields"] == "3" {
		columns = slices.DeleteFunc(columns, func(f schema.Field) bool { return !slices.Contains(thriftFew, int(*f.WireID)-1) })
	}
	if c.table, err = schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"f0"}}); err != nil {
		return nil, err
	}
	c.data, err = os.ReadFile(thriftPath(j))
	return c, err
}

// thriftTask times one pass of decode, and takes the checksum in another.
func thriftTask(name string, decode func(*thriftCase, context.Context, func(arrow.RecordBatch)) error) harness.Step {
	return harness.Task(name, func(ctx context.Context, j *harness.Job, r *harness.Result) error {
		c, err := newThriftCase(j)
		if err != nil {
			return err
		}
		var sum workload.Checksum
		err = decode(c, ctx, sum.Add)
		r.Checksum = sum
		return errors.Join(err, r.Time(func() error { return decode(c, ctx, func(arrow.RecordBatch) {}) }))
	})
}

var (
	ourThrift    = thriftTask("thrift", (*thriftCase).ours)
	apacheThrift = thriftTask("thrift-apache", (*thriftCase).generic)
)

func (c *thriftCase) ours(_ context.Context, use func(arrow.RecordBatch)) error {
	r, err := c.idl.NewReader(bytes.NewReader(c.data), c.table, format.Options{})
	if err != nil {
		return err
	}
	return readAll(r, use)
}

// generic reads the wanted fields through TProtocol into Arrow's builders, and skips the others.
func (c *thriftCase) generic(ctx context.Context, use func(arrow.RecordBatch)) error {
	buffer := bytes.NewBuffer(c.data)
	p, rows := apacheProtocol(c.Job, buffer), array.NewRecordBuilder(memory.DefaultAllocator, c.table.Changes())
	defer rows.Release()
	byID := make([]array.Builder, thriftFields+1)
	for i, f := range c.table.Fields {
		byID[*f.WireID] = rows.Field(i)
	}
	kinds := rows.Field(len(c.table.Fields)).(*array.Int8Builder)
	for buffer.Len() > 0 {
		rows.Reserve(4096)
		for buffer.Len() > 0 && kinds.Len() < 4096 {
			if err := readApacheStruct(ctx, p, byID); err != nil {
				return err
			}
			kinds.Append(int8(schema.Insert))
		}
		batch := rows.NewRecordBatch()
		use(batch)
		batch.Release()
	}
	return nil
}

func readApacheStruct(ctx context.Context, p apache.TProtocol, byID []array.Builder) error {
	if _, err := p.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, t, id, err := p.ReadFieldBegin(ctx)
		if err != nil || t == apache.STOP {
			return errors.Join(err, p.ReadStructEnd(ctx))
		}
		switch column := byID[id].(type) {
		case *array.Int64Builder:
			var v int64
			v, err = p.ReadI64(ctx)
			column.Append(v)
		case *array.Int32Builder:
			var v int32
			v, err = p.ReadI32(ctx)
			column.Append(v)
		case *array.Float64Builder:
			var v float64
			v, err = p.ReadDouble(ctx)
			column.Append(v)
		case *array.StringBuilder:
			var v string
			v, err = p.ReadString(ctx)
			column.Append(v)
		default:
			err = p.Skip(ctx, t)
		}
		if err != nil {
			return err
		}
	}
}

package auto

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/schema"
)

// maxSampleBytes bounds what is held of a live pipe while waiting for a whole record.
const maxSampleBytes = 64 << 20

// Infer returns columns that hold every value of every input without loss, in
// order of first appearance. It copies a pipe to a temporary file, to be read
// again.
//
// A live pipe has no end to wait for, so with [Options.Live] only the files
// before it count, or if there are none, the records that it sends first.
//
// With [Records.IDL] they are that schema's, and nothing is read.
func (in *Inputs) Infer() ([]schema.Field, error) {
	first := in.list[0]
	if first.definition != nil {
		return first.options.Records.Keep(first.definition.columns())
	}
	fields, err := first.options.Records.Keep(in.infer())
	if in.Untyped() && slices.ContainsFunc(in.list, (*input).live) {
		for _, f := range fields {
			in.Guessed = append(in.Guessed, f.Name)
		}
	}
	return fields, err
}

func (in *Inputs) infer() ([]schema.Field, error) {
	list := in.list
	if live := slices.IndexFunc(list, (*input).live); live == 0 {
		return list[0].inferLive()
	} else if live > 0 {
		list = list[:live]
	}
	var all []inferred
	var empty error
	for _, one := range list {
		fields, err := one.infer()
		// An input that is at fault as a whole may just be empty. If not, the reader will say so.
		if bad := new(format.Error); errors.As(err, &bad) && bad.Line == 0 {
			empty = cmp.Or(empty, err)
			continue
		}
		if err != nil {
			return nil, err
		}
		all = append(all, inferred{one, fields})
	}
	if len(all) == 0 {
		return nil, empty
	}
	return unite(all)
}

func (in *input) infer() ([]schema.Field, error) {
	if in.piped {
		if err := in.spool(); err != nil {
			return nil, err
		}
	}
	c, err := in.open()
	if err != nil {
		return nil, err
	}
	fields, err := in.codec.infer(c)
	return fields, errors.Join(cmp.Or(in.ctx.Err(), err), c.close())
}

// inferLive keeps what it takes from the pipe, for the reader to start with.
func (in *input) inferLive() ([]schema.Field, error) {
	c, err := in.open()
	if err != nil {
		return nil, err
	}
	in.sampled = c
	var taken bytes.Buffer
	sample := io.TeeReader(c.Reader, &taken)
	c.Reader = io.MultiReader(&taken, c.Reader)
	if in.codec.whole != nil {
		if sample, err = in.firstRecords(sample); err != nil {
			return nil, err
		}
	}
	fields, err := in.codec.infer(&content{Reader: sample, input: in})
	return fields, cmp.Or(in.ctx.Err(), err)
}

func (in *input) firstRecords(r io.Reader) (io.Reader, error) {
	var data []byte
	for chunk := make([]byte, pipeBufferBytes); len(data) < maxSampleBytes; {
		n, err := r.Read(chunk)
		data = append(data, chunk[:n]...)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", in.name, err)
		}
		if !bytes.Contains(chunk[:n], []byte("\n")) {
			continue
		}
		if whole := in.codec.whole(data, in.options); whole > 0 {
			return bytes.NewReader(data[:whole]), nil
		}
	}
	return bytes.NewReader(data), nil
}

// wholeCSV ends at a line break outside quotes, after at least one record.
func wholeCSV(data []byte, o Options) (whole int) {
	skip, header := o.CSV.SkipRows, len(o.CSV.Header) == 0
	length, quotes := 0, 0
	for line := range bytes.Lines(data) {
		length += len(line)
		if skip--; skip >= 0 || !bytes.HasSuffix(line, []byte("\n")) || len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		switch quotes += bytes.Count(line, []byte(`"`)); {
		case quotes%2 == 1:
		case header:
			header = false
		default:
			whole = length
		}
	}
	return whole
}

// wholeJSON ends with a line that closes an object and is not indented, as the
// inner lines of an object that spans several are.
func wholeJSON(data []byte, _ Options) (whole int) {
	length, spans := 0, false
	for line := range bytes.Lines(data) {
		length += len(line)
		text := bytes.TrimRight(line, " \t\r\n")
		if inner := spans && (line[0] == ' ' || line[0] == '\t'); inner || len(text) == 0 {
			continue
		}
		if spans = !bytes.HasSuffix(text, []byte("}")); !spans && bytes.HasSuffix(line, []byte("\n")) {
			whole = length
		}
	}
	return whole
}

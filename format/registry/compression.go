package registry

import (
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/internal/limits"
)

// Pravega's codecs. Despite its name, the second is one raw Snappy block.
const (
	codecGzip   = "application/x-gzip"
	codecSnappy = "application/x-snappy-framed"
)

// inflater undoes Pravega's codecs. What it returns lasts until its next call.
type inflater struct {
	source bytes.Reader
	gzip   gzip.Reader
	out    bytes.Buffer
}

func (f *inflater) inflate(codec string, data []byte) ([]byte, error) {
	f.out.Reset()
	switch codec {
	case "":
		return data, nil
	case codecSnappy:
		size, err := s2.DecodedLen(data)
		if err != nil {
			return nil, err
		}
		if size > limits.RowBytes {
			return nil, record.ErrLong
		}
		f.out.Grow(size)
		return s2.Decode(f.out.AvailableBuffer(), data)
	case codecGzip:
		f.source.Reset(data)
		if err := f.gzip.Reset(&f.source); err != nil {
			return nil, err
		}
		f.gzip.Multistream(false)
		size, err := f.out.ReadFrom(io.LimitReader(&f.gzip, limits.RowBytes+1))
		if size > limits.RowBytes {
			err = record.ErrLong
		}
		return f.out.Bytes(), err
	}
	return nil, outage{fmt.Errorf("the codec %.100q is not supported, only gzip and Snappy", codec)}
}

// padded is an Avro schema whose records may be followed by zeros. Pravega's
// Java serializers compress their whole buffer, not only its used part.
type padded struct{ record.Schema }

func (p *padded) NewDecoder(plan *record.Plan) (record.Decode, error) {
	decode, err := p.Schema.NewDecoder(plan)
	return func(data []byte) (int, error) {
		n, err := decode(data)
		if err == nil && len(bytes.TrimLeft(data[n:], "\x00")) == 0 {
			n = len(data)
		}
		return n, err
	}, err
}

// unpadded cuts those zeros from a Protobuf record, where no field starts with one.
func unpadded(data []byte) []byte {
	for rest := data; ; {
		_, _, n := protowire.ConsumeField(rest)
		if n >= 0 {
			rest = rest[n:]
		} else if len(bytes.TrimLeft(rest, "\x00")) == 0 {
			return data[:len(data)-len(rest)]
		} else {
			return data
		}
	}
}

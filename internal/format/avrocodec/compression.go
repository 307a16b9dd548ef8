package avrocodec

import (
	"bytes"
	"compress/bzip2"
	"compress/flate"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/avro/ocf"

	"github.com/tablestore/tablestore/internal/limits"
)

type compressor interface {
	Name() string
	Compress([]byte) ([]byte, error)
	io.Closer
}

type decompressor interface {
	ocf.BoundedDecompressor
	io.Closer
}

func newCompressor(name string) (compressor, error) {
	switch name {
	case "null":
		return uncompressed{}, nil
	case "deflate":
		return ocf.DeflateCodec(flate.DefaultCompression), nil
	case "snappy", "":
		return ocf.SnappyCodec(), nil
	case "zstandard":
		return ocf.ZstdCodec(nil, nil)
	}
	return nil, fmt.Errorf("the Avro compression %.40q is not supported: use null, deflate, snappy or zstandard", name)
}

func newDecompressor(name string) (decompressor, error) {
	switch name {
	case "":
		return uncompressed{}, nil
	case "bzip2":
		return streamed(func(data []byte) (io.Reader, error) { return bzip2.NewReader(bytes.NewReader(data)), nil }), nil
	case "deflate":
		return streamed(func(data []byte) (io.Reader, error) { return flate.NewReader(bytes.NewReader(data)), nil }), nil
	case "xz":
		return streamed(openXZ), nil
	}
	codec, err := newCompressor(name)
	if err != nil {
		return nil, err
	}
	return codec.(decompressor), nil // as all of package ocf's are
}

var errLongBlock = fmt.Errorf("it is past the limit of %d MiB", limits.AvroBlockBytes>>20)

// decompress unpacks one block, and names the limit whichever codec meets it.
func decompress(codec decompressor, name string, data []byte) ([]byte, error) {
	unpacked, err := codec.DecompressBounded(data, limits.AvroBlockBytes)
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded), errors.Is(err, zstd.ErrWindowSizeExceeded):
		err = errLongBlock
	case err != nil && name == "snappy":
		if size, _ := s2.DecodedLen(data); size > limits.AvroBlockBytes {
			err = errLongBlock
		}
	}
	return unpacked, err
}

type uncompressed struct{}

func (uncompressed) Name() string                                           { return "null" }
func (uncompressed) Compress(data []byte) ([]byte, error)                   { return data, nil }
func (uncompressed) DecompressBounded(data []byte, _ int64) ([]byte, error) { return data, nil }
func (uncompressed) Close() error                                           { return nil }

// streamed decompresses each block through a reader of its own.
type streamed func([]byte) (io.Reader, error)

func (open streamed) DecompressBounded(data []byte, limit int64) ([]byte, error) {
	r, err := open(data)
	if err != nil {
		return nil, err
	}
	if data, err = io.ReadAll(io.LimitReader(r, limit+1)); int64(len(data)) > limit {
		return nil, errLongBlock
	}
	return data, err
}

func (streamed) Close() error { return nil }

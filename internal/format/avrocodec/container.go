package avrocodec

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/record"
	"github.com/tablestore/tablestore/internal/limits"
	"github.com/tablestore/tablestore/schema"
)

// magic starts a container file.
const magic = "Obj\x01"

const (
	schemaKey  = "avro.schema"
	codecKey   = "avro.codec"
	markerSize = 16
)

var (
	errMagic  = errors.New("not an Avro container file: bare records need their schema")
	errCut    = errors.New("the Avro file is cut short")
	errMarker = errors.New("a block does not end in the file's marker, so the file is damaged")
)

type container struct {
	in     *bufio.Reader
	name   string
	schema *Schema
	codec  string
	marker [markerSize]byte
	buffer bytes.Buffer

	decompress func([]byte) ([]byte, error)
	readErr    error // the input's own failure, which is no fault of the file
}

// FromContainer returns the schema in the header of a container file.
func FromContainer(r io.Reader) (*Schema, error) {
	c, err := openContainer(r, "")
	if err != nil {
		return nil, err
	}
	return c.schema, nil
}

// NewContainerReader reads a container file by the schema in its header.
func NewContainerReader(r io.Reader, table *schema.Schema, o format.Options) (format.Reader, error) {
	c, err := openContainer(r, o.Name)
	if err != nil {
		return nil, err
	}
	return c.reader(c.schema, table, o)
}

// NewContainerReader reads a container file as records of s; see [Resolve].
func (s *Schema) NewContainerReader(r io.Reader, table *schema.Schema, o format.Options) (format.Reader, error) {
	c, err := openContainer(r, o.Name)
	if err != nil {
		return nil, err
	}
	resolved, err := Resolve(c.schema, s)
	if err != nil {
		return nil, c.fail(err)
	}
	return c.reader(resolved, table, o)
}

type containerReader struct {
	format.Reader
	codec io.Closer
}

func (r containerReader) Close() error { return errors.Join(r.Reader.Close(), r.codec.Close()) }

func (c *container) reader(s *Schema, table *schema.Schema, o format.Options) (format.Reader, error) {
	codec, err := newDecompressor(c.codec)
	if err != nil {
		return nil, c.fail(err)
	}
	c.decompress = func(data []byte) ([]byte, error) { return decompress(codec, c.codec, data) }
	return containerReader{record.NewBlockReader(c.next, s.wire, table, o), codec}, nil
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

func openContainer(r io.Reader, name string) (*container, error) {
	c := &container{name: name}
	c.in = bufio.NewReader(readFunc(func(p []byte) (int, error) {
		n, err := r.Read(p)
		if !errors.Is(err, io.EOF) {
			c.readErr = err
		}
		return n, err
	}))
	if err := c.readHeader(); err != nil {
		return nil, c.fail(err)
	}
	return c, nil
}

func (c *container) fail(err error) error {
	switch {
	case c.readErr != nil:
		return c.readErr
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errCut
	}
	return &format.Error{File: c.name, Err: err}
}

func (c *container) readHeader() error {
	if start, _ := c.in.Peek(len(magic)); string(start) != magic {
		return errMagic
	}
	if _, err := c.in.Discard(len(magic)); err != nil {
		return err
	}
	text := ""
	for {
		count, err := binary.ReadVarint(c.in)
		if count < 0 && err == nil {
			count = -count
			_, err = binary.ReadVarint(c.in)
		}
		if err != nil {
			return err
		}
		if count == 0 {
			break
		}
		for range count {
			if err := c.readProperty(&text); err != nil {
				return err
			}
		}
	}
	_, err := io.ReadFull(c.in, c.marker[:])
	if err == nil {
		c.schema, err = Parse(text)
	}
	return err
}

func (c *container) readProperty(schemaText *string) error {
	data, err := c.readBytes(limits.SchemaBytes)
	if err != nil {
		return err
	}
	key := string(data)
	switch data, err = c.readBytes(limits.SchemaBytes); key {
	case schemaKey:
		*schemaText = string(data)
	case codecKey:
		c.codec = string(data)
	}
	return err
}

// readBytes grows its buffer only as bytes arrive, whatever length is claimed.
func (c *container) readBytes(limit int64) ([]byte, error) {
	n, err := binary.ReadVarint(c.in)
	if err != nil {
		return nil, err
	}
	if n < 0 || n > limit {
		return nil, fmt.Errorf("a length of %d bytes is outside the limit of %d MiB", n, limit>>20)
	}
	c.buffer.Reset()
	_, err = io.CopyN(&c.buffer, c.in, n)
	return c.buffer.Bytes(), err
}

func (c *container) next() ([]byte, int64, error) {
	if _, err := c.in.Peek(1); err != nil {
		return nil, 0, err
	}
	data, count, err := c.readBlock()
	if err != nil {
		return nil, 0, c.fail(err)
	}
	return data, count, nil
}

func (c *container) readBlock() ([]byte, int64, error) {
	count, err := binary.ReadVarint(c.in)
	if err != nil {
		return nil, 0, err
	}
	data, err := c.readBytes(limits.AvroBlockBytes)
	if err != nil {
		return nil, 0, err
	}
	var marker [markerSize]byte
	if _, err := io.ReadFull(c.in, marker[:]); err != nil {
		return nil, 0, err
	}
	if marker != c.marker || count < 0 {
		return nil, 0, errMarker
	}
	if data, err = c.decompress(data); err != nil {
		return nil, 0, fmt.Errorf("a block cannot be decompressed: %w", err)
	}
	return data, count, nil
}

type containerWriter struct {
	format.Writer
	out    io.Writer
	codec  compressor
	marker [markerSize]byte
	buffer []byte // starts with the header, until that is written
}

// NewContainerWriter writes batches with these columns as a container file. The
// compression is null, deflate, snappy or zstandard; empty means snappy.
func (s *Schema) NewContainerWriter(w io.Writer, columns *arrow.Schema, compression string) (_ format.Writer, err error) {
	c := &containerWriter{out: w}
	if c.Writer, err = record.NewBlockWriter(c.put, s.wire, columns); err != nil {
		return nil, err
	}
	if c.codec, err = newCompressor(compression); err != nil {
		return nil, errs.Newf(errs.Invalid, "%v", err)
	}
	_, _ = rand.Read(c.marker[:]) // it cannot fail
	c.buffer = binary.AppendVarint([]byte(magic), 2)
	for _, text := range []string{schemaKey, s.String(), codecKey, c.codec.Name()} {
		c.buffer = appendBytes(c.buffer, []byte(text))
	}
	c.buffer = append(append(c.buffer, 0), c.marker[:]...)
	return c, nil
}

func (c *containerWriter) put(data []byte, count int64) error {
	data, err := c.codec.Compress(data)
	if err != nil {
		return err
	}
	c.buffer = append(appendBytes(binary.AppendVarint(c.buffer, count), data), c.marker[:]...)
	return c.flush()
}

func (c *containerWriter) flush() error {
	if len(c.buffer) == 0 {
		return nil
	}
	_, err := c.out.Write(c.buffer)
	c.buffer = c.buffer[:0]
	return err
}

func (c *containerWriter) Close() error { return errors.Join(c.flush(), c.codec.Close()) }

package auto

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/format/stream"
	"github.com/tablestore/tablestore/schema"
)

const pipeBufferBytes = 1 << 20

// unpackers undo compression, by extension.
var unpackers = map[string]func(io.Reader) (io.ReadCloser, error){
	".gz":  func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) },
	".zst": stream.Unzstd,
}

// input is one file or pipe.
type input struct {
	ctx        context.Context
	name       string // in errors
	path       string
	size       int64
	piped      bool // it can be read only once
	codec      *codec
	definition *definition // nil without Records.IDL
	options    Options
	read       *atomic.Int64

	spooled *tempFile // the unpacked bytes, if they had to be copied
	sampled *content  // a live pipe that Infer has begun, put back to its start
}

// content is one pass over an input's unpacked bytes.
type content struct {
	io.Reader
	*input
	seekable *io.SectionReader // nil for a pipe or a packed file
	closers  []io.Closer
}

func (c *content) newReader(s *schema.Schema, o format.Options) (format.Reader, error) {
	if o = c.options.Records.narrowed(o); c.definition != nil && c.definition.read != nil {
		return c.definition.read(c, s, o)
	}
	return c.codec.read(c, s, o)
}

func (c *content) close() error {
	var err error
	for _, closer := range c.closers {
		err = errors.Join(err, closer.Close())
	}
	c.closers = nil
	return err
}

func (in *input) stat() error {
	info, err := os.Stat(in.path)
	if err != nil {
		return fmt.Errorf("%s: %w", in.path, errors.Unwrap(err))
	}
	if info.IsDir() {
		return errs.Newf(errs.Invalid, "%s is a directory; name its files with a glob", in.path)
	}
	in.size, in.piped = info.Size(), !info.Mode().IsRegular()
	return nil
}

func (in *input) live() bool { return in.options.Live && in.piped && !in.codec.seeks }

// open starts a pass. For a pipe that is not spooled, it is the only one.
func (in *input) open() (*content, error) {
	if c := in.sampled; c != nil {
		in.sampled = nil
		return c, nil
	}
	if _, compression := extensions(in.path); in.codec.seeks && (in.piped || compression != "") {
		if err := in.spool(); err != nil {
			return nil, err
		}
	}
	if in.spooled != nil {
		return in.fileContent(in.spooled, in.size), nil
	}
	return in.unpack()
}

func (in *input) fileContent(file io.ReaderAt, size int64) *content {
	section := io.NewSectionReader(&meter{input: in, file: file}, 0, size)
	return &content{Reader: section, input: in, seekable: section}
}

// unpack opens the input itself.
func (in *input) unpack() (*content, error) {
	var c *content
	if in.piped {
		pipe := in.openPipe()
		c = &content{Reader: &meter{input: in, pipe: pipe}, input: in, closers: []io.Closer{pipe}}
	} else {
		file, err := os.Open(in.path)
		if err != nil {
			return nil, err
		}
		c = in.fileContent(file, in.size)
		c.closers = []io.Closer{file}
	}
	_, compression := extensions(in.path)
	if compression == "" {
		return c, nil
	}
	unpacked, err := unpackers[compression](c.Reader)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("unpack %s: %w", in.name, err), c.close())
	}
	c.Reader, c.seekable = unpacked, nil
	c.closers = append(c.closers, quietCloser{unpacked})
	return c, nil
}

// quietCloser drops the error of an unpacker's Close, which repeats that of its Read.
type quietCloser struct{ io.Closer }

func (q quietCloser) Close() error {
	_ = q.Closer.Close()
	return nil
}

// openPipe reads on a goroutine of its own, since neither opening nor reading
// a pipe can be cancelled.
func (in *input) openPipe() io.ReadCloser {
	r, w := io.Pipe()
	context.AfterFunc(in.ctx, func() { w.CloseWithError(in.ctx.Err()) })
	go func() { w.CloseWithError(in.copyPipe(w)) }()
	return r
}

func (in *input) copyPipe(w io.Writer) (err error) {
	from := in.options.Stdin
	switch {
	case in.path != stdinPath:
		file, openErr := os.Open(in.path)
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		from = file
	case from == nil:
		from = os.Stdin
	}
	// Hiding WriteTo makes the copy use this buffer and not a small one.
	_, err = io.CopyBuffer(w, struct{ io.Reader }{from}, make([]byte, pipeBufferBytes))
	return err
}

// spool copies the unpacked input to a temporary file, once.
func (in *input) spool() error {
	if in.spooled != nil {
		return nil
	}
	c, err := in.unpack()
	if err != nil {
		return err
	}
	file, err := newTempFile()
	if err != nil {
		return errors.Join(err, c.close())
	}
	size, err := io.Copy(file, c.Reader)
	if err = errors.Join(err, c.close()); err != nil {
		return errors.Join(fmt.Errorf("copy %s to a temporary file: %w", in.name, err), file.Close())
	}
	in.spooled, in.size = file, size
	return nil
}

func (in *input) close() (err error) {
	if in.sampled != nil {
		err = in.sampled.close()
	}
	if in.spooled != nil {
		err = errors.Join(err, in.spooled.Close())
	}
	in.sampled, in.spooled = nil, nil
	return err
}

// meter counts the stored bytes read from a file or a pipe, until the context ends.
type meter struct {
	input *input
	file  io.ReaderAt
	pipe  io.Reader
}

func (m *meter) Read(p []byte) (int, error)                 { return m.count(m.pipe.Read(p)) }
func (m *meter) ReadAt(p []byte, offset int64) (int, error) { return m.count(m.file.ReadAt(p, offset)) }

func (m *meter) count(n int, err error) (int, error) {
	if err := m.input.ctx.Err(); err != nil {
		return 0, err
	}
	m.input.read.Add(int64(n))
	return n, err
}

// tempFile is gone once closed. Where the system allows, it is unlinked from
// the start, so that not even a crash leaves it behind.
type tempFile struct {
	*os.File
	linked bool
}

func newTempFile() (*tempFile, error) {
	file, err := os.CreateTemp("", "tablestore-input-")
	if err != nil {
		return nil, err
	}
	return &tempFile{file, os.Remove(file.Name()) != nil}, nil
}

func (t *tempFile) Close() error {
	err := t.File.Close()
	if t.linked {
		err = errors.Join(err, os.Remove(t.Name()))
	}
	return err
}

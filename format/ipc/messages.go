package ipc

import (
	"encoding/binary"
	"errors"
	"io"
	"math"

	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/internal/arrowcheck"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/limits"
)

const (
	continuation = math.MaxUint32
	// trustedBytes is how much is allocated on a length's word alone.
	trustedBytes = 16 << 20
)

// messages frames a stream as Arrow's own reader does, and checks each message
// before that reader sees it.
type messages struct {
	in      io.Reader
	mem     memory.Allocator
	current *arrowipc.Message
}

func (m *messages) Retain() {}

func (m *messages) Release() {
	if m.current != nil {
		m.current.Release()
		m.current = nil
	}
}

func (m *messages) Message() (*arrowipc.Message, error) {
	m.Release()
	var length uint32
	if err := binary.Read(m.in, binary.LittleEndian, &length); err != nil {
		return nil, err
	}
	if length == continuation { // streams before Arrow 0.15 have none
		if err := binary.Read(m.in, binary.LittleEndian, &length); err != nil {
			return nil, unexpected(err)
		}
	}
	if length == 0 {
		return nil, io.EOF
	}
	if length > limits.SchemaBytes {
		return nil, errors.New("a message does not start with a plausible length")
	}
	meta := make([]byte, length)
	if _, err := io.ReadFull(m.in, meta); err != nil {
		return nil, unexpected(err)
	}
	body := memory.NewResizableBuffer(m.mem)
	defer body.Release()
	if err := m.readBody(meta, body); err != nil {
		return nil, err
	}
	if err := arrowcheck.Message(meta, body.Bytes(), limits.UnpackedBytes); err != nil {
		return nil, err
	}
	m.current = arrowipc.NewMessage(memory.NewBufferBytes(meta), body)
	return m.current, nil
}

func (m *messages) readBody(meta []byte, body *memory.Buffer) error {
	size, err := arrowcheck.BodyLength(meta)
	if err != nil {
		return err
	}
	if size > limits.UnpackedBytes {
		return errs.Newf(arrowcheck.ErrLimit, "a batch of %d bytes is past the limit of %d MiB: split it", size, limits.UnpackedBytes>>20)
	}
	for have := 0; have < int(size); have = body.Len() {
		body.Resize(int(min(size, max(trustedBytes, 8*int64(have)))))
		if _, err := io.ReadFull(m.in, body.Bytes()[have:]); err != nil {
			return unexpected(err)
		}
	}
	return nil
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

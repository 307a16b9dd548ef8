package kafka

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/tablestore/tablestore/internal/errs"
)

const (
	magic         = "TSK"
	formatVersion = 1
	headerBytes   = 44

	maxRecordBytes    = 1 << 30
	maxOwnerNameBytes = 1 << 10
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

type kind uint16

const (
	kindPart kind = iota
	kindClaim
	kindRelease
)

// message is the value of one Kafka record.
type message struct {
	slot    int64 // the Kafka offset at which alone it counts
	start   int64 // the end of the log before it
	session uint64
	kind    kind
	owner   string
	// A part has the bytes from at on of a record of size bytes.
	size, at int
	data     []byte
}

func (m *message) endsRecord() bool { return m.kind == kindPart && m.at+len(m.data) == m.size }

// end is the end of the log after m.
func (m *message) end() int64 {
	if m.endsRecord() {
		return m.slot + 1
	}
	return m.start
}

// holder names who owns the log after m, and reports whether anyone does.
func (m *message) holder() (string, bool) {
	if m.kind == kindRelease {
		return "", false
	}
	return m.owner, true
}

func checksum(p []byte) uint32 {
	return crc32.Update(crc32.Checksum(p[:4], castagnoli), castagnoli, p[8:])
}

func (m *message) encode() []byte {
	p := make([]byte, headerBytes, headerBytes+len(m.owner)+len(m.data))
	copy(p, magic)
	p[3] = formatVersion
	le.PutUint64(p[8:], uint64(m.slot))
	le.PutUint64(p[16:], uint64(m.start))
	le.PutUint64(p[24:], m.session)
	le.PutUint16(p[32:], uint16(m.kind))
	le.PutUint16(p[34:], uint16(len(m.owner)))
	le.PutUint32(p[36:], uint32(m.size))
	le.PutUint32(p[40:], uint32(m.at))
	p = append(append(p, m.owner...), m.data...)
	le.PutUint32(p[4:], checksum(p))
	return p
}

// decode reads the value at a Kafka offset. It returns nil for one that does
// not count: another program's, or one that missed its slot.
func decode(offset int64, p []byte) (*message, error) {
	switch {
	case !bytes.HasPrefix(p, []byte(magic)):
		return nil, nil
	case len(p) < 8 || le.Uint32(p[4:]) != checksum(p):
		return nil, errs.Newf(errs.Corrupt, "the message at offset %d is corrupt: checksum mismatch", offset)
	case p[3] != formatVersion:
		return nil, errs.Newer(fmt.Sprintf("the format version of the message at offset %d", offset), int(p[3]), formatVersion)
	case len(p) < headerBytes || len(p) < headerBytes+int(le.Uint16(p[34:])):
		return nil, errs.Newf(errs.Corrupt, "the message at offset %d is corrupt: the header is cut short", offset)
	}
	body := headerBytes + int(le.Uint16(p[34:]))
	size, at := int64(le.Uint32(p[36:])), int64(le.Uint32(p[40:]))
	m := &message{
		slot: int64(le.Uint64(p[8:])), start: int64(le.Uint64(p[16:])), session: le.Uint64(p[24:]),
		kind: kind(le.Uint16(p[32:])), owner: string(p[headerBytes:body]), size: int(size), at: int(at), data: p[body:],
	}
	switch {
	case m.kind > kindRelease || size > maxRecordBytes || at+int64(len(m.data)) > size || m.start < 0 || m.start > m.slot:
		return nil, errs.Newf(errs.Corrupt, "the message at offset %d is corrupt: the header is inconsistent", offset)
	case m.slot > offset: // a late message lands after its slot, never before
		return nil, errs.Newf(errs.Corrupt, "the message for offset %d is at offset %d: the topic has lost messages, or is a copy", m.slot, offset)
	case m.slot < offset:
		return nil, nil
	}
	return m, nil
}

package logstore

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"

	"github.com/tablestore/tablestore/internal/vfs"
)

const (
	segmentMagic        = "TSS"
	segmentSuffix       = ".log"
	segmentHeaderBytes  = 32
	recordHeaderBytes   = 24
	defaultSegmentBytes = 16 << 20
	readAheadBytes      = 64 << 10
)

// segment is an open file of records. An offset counts the bytes of all records
// before it, so it leads straight to a position in a file.
type segment struct {
	file vfs.File
	path string
	base int64 // the offset of its first record
	full int64 // a record at or past this offset starts the next segment
	// salt is in every record header, so that no user data can pass for one.
	salt uint32

	ahead   []byte // durable bytes that were read ahead
	aheadAt int64
}

// What read finds where it does not find a record.
var (
	errBlank   = errors.New("is missing")
	errDamaged = errors.New("is damaged")
)

func segmentPath(dir string, base int64) string {
	return filepath.Join(dir, numbered(base, segmentSuffix))
}

// createSegment makes an empty segment, which appears whole or not at all.
func createSegment(fsys vfs.FS, dir string, base, size int64) (*segment, error) {
	header := make([]byte, segmentHeaderBytes)
	le.PutUint64(header[8:], uint64(base))
	le.PutUint64(header[16:], uint64(base+size))
	le.PutUint32(header[24:], rand.Uint32())
	temp, path := filepath.Join(dir, "next.tmp"), segmentPath(dir, base)
	_ = fsys.Remove(temp) // left by a crash, if there at all
	f, err := fsys.Create(temp)
	if err != nil {
		return nil, err
	}
	if _, err = f.WriteAt(seal(header, segmentMagic), 0); err == nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	if err := fsys.Rename(temp, path); err != nil {
		return nil, err
	}
	if err := fsys.SyncDir(dir); err != nil {
		return nil, err
	}
	return openSegment(fsys.Edit, dir, base)
}

func openSegment(open func(string) (vfs.File, error), dir string, base int64) (*segment, error) {
	path := segmentPath(dir, base)
	f, err := open(path)
	if err != nil {
		return nil, err
	}
	s := &segment{file: f, path: path, base: base}
	if err := s.readHeader(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *segment) readHeader() error {
	header := make([]byte, segmentHeaderBytes)
	if err := s.readAt(header, s.base-segmentHeaderBytes); err != nil {
		return err
	}
	if err := unseal(header, segmentMagic, segmentHeaderBytes); err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	s.full, s.salt = int64(le.Uint64(header[16:])), le.Uint32(header[24:])
	if base := int64(le.Uint64(header[8:])); base != s.base || s.full <= base {
		return corrupt(s.path, "it holds the segment for offset %d", base)
	}
	return nil
}

// close may be called on nil. Whatever was acknowledged has been synced before.
func (s *segment) close() {
	if s != nil {
		_ = s.file.Close()
	}
}

func (s *segment) holds(offset int64) bool { return s != nil && s.base <= offset && offset < s.full }

func (s *segment) position(offset int64) int64 { return segmentHeaderBytes + offset - s.base }

// readAt fills p from an offset, with zeros past the end of the file.
func (s *segment) readAt(p []byte, offset int64) error {
	n, err := s.file.ReadAt(p, s.position(offset))
	if errors.Is(err, io.EOF) {
		clear(p[n:])
		return nil
	}
	return err
}

// readBuffered is readAt that reads ahead as far as durable, below which
// nothing changes any more.
func (s *segment) readBuffered(p []byte, offset, durable int64) error {
	end := offset + int64(len(p))
	if offset < s.aheadAt || end > s.aheadAt+int64(len(s.ahead)) {
		if end > durable || len(p) > readAheadBytes/4 {
			return s.readAt(p, offset)
		}
		n := min(durable-offset, readAheadBytes)
		if int64(cap(s.ahead)) < n {
			s.ahead = make([]byte, n)
		}
		s.ahead, s.aheadAt = s.ahead[:n], offset
		if err := s.readAt(s.ahead, offset); err != nil {
			s.ahead = nil
			return err
		}
	}
	copy(p, s.ahead[offset-s.aheadAt:])
	return nil
}

func (s *segment) appendHeader(p []byte, offset int64, data []byte) []byte {
	start := len(p)
	p = le.AppendUint64(p, uint64(offset))
	p = le.AppendUint32(p, uint32(len(data)))
	p = le.AppendUint32(p, checksum(data))
	p = le.AppendUint32(p, s.salt)
	return le.AppendUint32(p, checksum(p[start:]))
}

func (s *segment) validHeader(h []byte, offset int64) bool {
	return int64(le.Uint64(h)) == offset && le.Uint32(h[16:]) == s.salt &&
		le.Uint32(h[20:]) == checksum(h[:20]) && le.Uint32(h[8:]) <= maxRecordBytes
}

func recordAt(offset int64, data []byte) Record {
	return Record{Offset: offset, Next: offset + recordHeaderBytes + int64(align(len(data))), Data: data}
}

// read returns the record at an offset, errBlank or errDamaged.
func (s *segment) read(offset, durable int64) (Record, error) {
	var header, blank [recordHeaderBytes]byte
	if err := s.readBuffered(header[:], offset, durable); err != nil {
		return Record{}, err
	}
	if header == blank {
		return Record{}, errBlank
	}
	if !s.validHeader(header[:], offset) {
		return Record{}, errDamaged
	}
	size := int(le.Uint32(header[8:]))
	data := make([]byte, size, align(size))
	if err := s.readBuffered(data, offset+recordHeaderBytes, durable); err != nil {
		return Record{}, err
	}
	if checksum(data) != le.Uint32(header[12:]) {
		return Record{}, errDamaged
	}
	return recordAt(offset, data), nil
}

func noRecord(err error) bool { return errors.Is(err, errBlank) || errors.Is(err, errDamaged) }

func (s *segment) lost(offset int64, cause error) error {
	return corrupt(s.path, "the record at byte %d (offset %d) %v", s.position(offset), offset, cause)
}

// checkTorn is for an offset that holds no record. It fails if a later one does:
// records are written one sync apart, so only the last can be torn.
func (s *segment) checkTorn(offset int64) error {
	size, err := s.file.Size()
	if err != nil {
		return err
	}
	// No record begins past full.
	rest := make([]byte, max(0, min(size-s.position(offset), s.full-offset+recordHeaderBytes)))
	if err := s.readAt(rest, offset); err != nil {
		return err
	}
	for i := recordHeaderBytes; i+recordHeaderBytes <= len(rest); i += 8 {
		if s.validHeader(rest[i:], offset+int64(i)) {
			// A running owner may have finished both since we looked.
			if _, err = s.read(offset, 0); noRecord(err) {
				return s.lost(offset, err)
			}
			return err
		}
	}
	return nil
}

// secure makes a record durable that its writer has not vouched for. It returns
// errBlank or errDamaged if a failed sync has left the record in the cache alone:
// read again after an eviction, it is either on the disk or due to be written.
func (s *segment) secure(r Record) error {
	s.file.Evict(s.position(r.Offset), r.Next-r.Offset)
	again, err := s.read(r.Offset, 0)
	if err != nil {
		return err
	}
	if !bytes.Equal(again.Data, r.Data) {
		return errBlank
	}
	return s.file.Sync()
}

// recheck returns errBlank if another record has taken the place of one read earlier.
func (s *segment) recheck(r Record) error {
	header := make([]byte, recordHeaderBytes)
	if err := s.readAt(header, r.Offset); err != nil {
		return err
	}
	if !bytes.Equal(header, s.appendHeader(nil, r.Offset, r.Data)) {
		return errBlank
	}
	return nil
}

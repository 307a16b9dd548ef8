package logstore

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/tablestore/tablestore/internal/vfs"
)

const (
	// headDir holds what changes after a sync, so that followers who watch it do
	// not wake for a record that is still on its way to the disk.
	headDir   = "head"
	markMagic = "TSM"
	markBytes = 24
)

// mark is how far the owner has synced. It is written after each sync and is
// not synced itself, so it may lag behind the log but never leads it. Below it a
// record needs no sync from its reader, and a bad one is damage, not a torn tail.
type mark struct {
	end     int64
	segment int64 // the base of the segment that holds the last record
}

func markPath(dir string) string { return filepath.Join(dir, headDir, "end") }

func (m mark) encode(p *[markBytes]byte) []byte {
	le.PutUint64(p[8:], uint64(m.end))
	le.PutUint64(p[16:], uint64(m.segment))
	return seal(p[:], markMagic)
}

// markReader keeps the mark's file open, and the highest mark that it has seen.
type markReader struct {
	file   vfs.File
	buffer [markBytes]byte
	mark
}

// refresh ignores a mark that is absent or half written.
func (r *markReader) refresh(fsys vfs.FS, dir string) error {
	if r.file == nil {
		f, err := fsys.Open(markPath(dir))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		r.file = f
	}
	n, err := r.file.ReadAt(r.buffer[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	p := r.buffer[:n]
	if err = unseal(p, markMagic, markBytes); errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("%s: %w", markPath(dir), err)
	}
	if err == nil && int64(le.Uint64(p[8:])) > r.end {
		r.mark = mark{end: int64(le.Uint64(p[8:])), segment: int64(le.Uint64(p[16:]))}
	}
	return nil
}

func (r *markReader) close() {
	if r.file != nil {
		_ = r.file.Close()
	}
	*r = markReader{}
}

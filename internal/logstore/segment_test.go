package logstore_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
	"github.com/tablestore/tablestore/internal/vfs"
)

const firstSegment = "00000000000000000000.log"

func openSegments(t testing.TB, fsys vfs.FS, dir string, size int64) logstore.Log {
	log := open(t, "", blob.OnDisk(fsys, dir))
	logstore.SetSegmentBytes(log, size)
	return log
}

// written returns a closed log whose records take 32 bytes each.
func written(t *testing.T, segmentBytes int64, texts ...string) (dir string, reopen func() logstore.Log) {
	dir = t.TempDir()
	reopen = func() logstore.Log { return openSegments(t, vfs.OS{}, dir, segmentBytes) }
	check(own(t, reopen(), texts...).Close(t.Context()))
	return dir, reopen
}

func edit(path string, change func([]byte) []byte) {
	check(os.WriteFile(path, change(must(os.ReadFile(path))), 0o600))
}

func loseMark(dir string) { check(os.Truncate(filepath.Join(dir, "head", "end"), 0)) }

// spyFS counts the syncs of files, and can fail them.
type spyFS struct {
	vfs.OS
	syncs    atomic.Int64
	failing  atomic.Bool
	readOnly bool
}

type spyFile struct {
	vfs.File
	fs *spyFS
}

var errDisk = errors.New("disk failure")

func (s *spyFS) Open(path string) (vfs.File, error) {
	f, err := s.OS.Open(path)
	return spyFile{f, s}, err
}

func (s *spyFS) Edit(path string) (vfs.File, error) {
	if s.readOnly {
		return nil, fs.ErrPermission
	}
	f, err := s.OS.Edit(path)
	return spyFile{f, s}, err
}

func (f spyFile) Sync() error {
	if f.fs.syncs.Add(1); f.fs.failing.Load() {
		return errDisk
	}
	return f.File.Sync()
}

func TestTornTailIsCut(t *testing.T) {
	for _, zeroed := range []int{0, 100} {
		for kept := range 32 {
			dir, reopen := written(t, 1<<20, "aaaaaaaa", "bbbbbbbb")
			loseMark(dir)
			edit(filepath.Join(dir, firstSegment), func(p []byte) []byte { return append(p[:64+kept], make([]byte, zeroed)...) })
			wantText(t, reopen(), "aaaaaaaa")
			own(t, reopen(), "c")
			wantText(t, reopen(), "aaaaaaaac")
		}
	}
}

func TestEveryDamagedByteIsReported(t *testing.T) {
	dir, reopen := written(t, 1<<20, "aaaaaaaa", "bbbbbbbb", "cccccccc")
	path := filepath.Join(dir, firstSegment)
	flipEach := func(n int) {
		for i := range n {
			flip := func(p []byte) []byte { p[i] ^= 0x40; return p }
			edit(path, flip)
			log := reopen()
			_, err := readAll(t, log)
			wantError(t, err, errs.Corrupt, firstSegment)
			_, err = log.Own(t.Context(), logstore.Owner{})
			wantError(t, err, errs.Corrupt, firstSegment)
			check(log.Close())
			edit(path, flip)
		}
	}
	flipEach(4 * 32)
	loseMark(dir) // now the last record alone could pass for a torn tail
	flipEach(3 * 32)
	wantText(t, reopen(), "aaaaaaaabbbbbbbbcccccccc")
}

func TestNewerMarkIsRefused(t *testing.T) {
	dir, reopen := written(t, 64, "a")
	edit(filepath.Join(dir, "head", "end"), func(mark []byte) []byte { return logstore.WithVersion(mark, 2) })
	_, err := readAll(t, reopen())
	wantError(t, err, errors.ErrUnsupported, "end: its format version is 2")
}

func TestMissingSegmentIsReported(t *testing.T) {
	for _, base := range []int{0, 64, 128} {
		dir, reopen := written(t, 64, strings.Split("abcdef", "")...)
		name := fmt.Sprintf("%020d.log", base)
		check(os.Remove(filepath.Join(dir, name)))
		_, err := readAll(t, reopen())
		wantError(t, err, errs.Corrupt, name)
		_, err = reopen().Own(t.Context(), logstore.Owner{})
		wantError(t, err, errs.Corrupt, name)
	}
}

func TestRecordInsideTornRecordIsNotDamage(t *testing.T) {
	other, _ := written(t, 1<<20, "x", "y", "z")
	lookalike := must(os.ReadFile(filepath.Join(other, firstSegment)))[32+24:]
	dir, reopen := written(t, 1<<20, string(lookalike))
	loseMark(dir)
	edit(filepath.Join(dir, firstSegment), func(p []byte) []byte { return p[:len(p)-8] })
	own(t, reopen(), "new")
	wantText(t, reopen(), "new")
}

func TestReaderSyncsOnlyWhatTheMarkDoesNotCover(t *testing.T) {
	dir, _ := written(t, 64, "a", "b", "c")
	spy := &spyFS{readOnly: true}
	spy.failing.Store(true)
	wantText(t, openSegments(t, spy, dir, 64), "abc")
	loseMark(dir)
	_, err := readAll(t, openSegments(t, spy, dir, 64))
	wantError(t, err, errDisk, "")
	spy.failing.Store(false)
	wantText(t, openSegments(t, spy, dir, 64), "abc")
}

func TestOneSyncPerAppendAndAFailedOnePoisons(t *testing.T) {
	dir, spy := t.TempDir(), &spyFS{}
	a := own(t, openSegments(t, spy, dir, 1<<20), "a", "b", "c")
	if n := spy.syncs.Load(); n != 3 {
		t.Fatalf("%d syncs for 3 appends", n)
	}
	if size := must(os.Stat(filepath.Join(dir, firstSegment))).Size(); size > 64<<10 {
		t.Fatalf("3 tiny records take %d bytes", size)
	}
	for _, failing := range []bool{true, false} {
		spy.failing.Store(failing)
		_, err := a.Append(t.Context(), []byte("?"))
		wantError(t, err, errDisk, "")
		// The first stays, for whoever can sync it; the second is never written.
		wantText(t, openSegments(t, vfs.OS{}, dir, 1<<20), "abc?")
	}
	check(a.Close(t.Context()))
	log := openSegments(t, spy, dir, 1<<20)
	own(t, log, "d")
	wantText(t, log, "abc?d")
}

func TestTrimDeletesSegments(t *testing.T) {
	dir, reopen := written(t, 64, strings.Split("abcdef", "")...)
	check(reopen().Trim(t.Context(), 96))
	if left := must(filepath.Glob(filepath.Join(dir, "*.log"))); len(left) != 2 {
		t.Fatalf("segments left: %v", left)
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, size := range []int{700, 8 << 10, 24 << 10, 120 << 10} {
		data := bytes.Repeat([]byte{1}, size)
		b.Run(fmt.Sprint(size, "/log"), func(b *testing.B) {
			a := own(b, open(b, "", blob.OnDisk(vfs.OS{}, b.TempDir())), "first")
			for b.Loop() {
				must(a.Append(b.Context(), data))
			}
		})
		for name, written := range map[string]int64{"growing": 0, "recycled": 16 << 20} {
			b.Run(fmt.Sprint(size, "/", name), func(b *testing.B) {
				f := must(vfs.OS{}.Create(b.TempDir() + "/bare"))
				for at := int64(0); at < written; at += 64 << 10 {
					must(f.WriteAt(make([]byte, 64<<10), at))
				}
				check(f.Sync())
				for at := int64(0); b.Loop(); at += int64(size) {
					if written > 0 && at+int64(size) > written {
						at = 0
					}
					must(f.WriteAt(data, at))
					check(f.Sync())
				}
				check(f.Close())
			})
		}
	}
}

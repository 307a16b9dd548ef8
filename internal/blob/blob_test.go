package blob_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/blob/s3test"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/vfs"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func second[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got error %v, want %v", err, kind)
	}
}

func wantList(t *testing.T, s blob.Store, dir string, want ...string) {
	t.Helper()
	var got []string
	for _, e := range must(s.List(t.Context(), dir)) {
		got = append(got, e.Name)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q holds %q, want %q", dir, got, want)
	}
}

func eachStore(t *testing.T, test func(*testing.T, blob.Store)) {
	t.Run("disk", func(t *testing.T) { test(t, must(blob.Open(t.Context(), t.TempDir()+"/new/wh"))) })
	t.Run("mem", func(t *testing.T) { test(t, must(blob.Open(t.Context(), "mem://"))) })
	t.Run("s3", func(t *testing.T) { test(t, s3test.Start(t).Open(t)) })
}

func TestObjects(t *testing.T) {
	eachStore(t, func(t *testing.T, s blob.Store) {
		ctx := t.Context()
		wantList(t, s, "")
		wantError(t, second(s.Get(ctx, "a/x")), fs.ErrNotExist)
		wantError(t, second(s.Stat(ctx, "a/x")), fs.ErrNotExist)
		check(s.Delete(ctx, "a/x"))
		check(blob.CheckConditionalWrites(ctx, s))
		check(s.PutIfAbsent(ctx, "a/x", []byte("one")))
		check(s.PutIfAbsent(ctx, "a/x", []byte("one")))
		wantError(t, s.PutIfAbsent(ctx, "a/x", []byte("two")), fs.ErrExist)
		check(s.Put(ctx, "a/x", []byte("three")))
		check(s.Sub("a").PutHint(ctx, "b/empty", nil))
		check(s.Put(ctx, "ab", nil))
		if got := must(s.Sub("a").Get(ctx, "x")); string(got) != "three" || must(s.Stat(ctx, "a/x")).Size != 5 {
			t.Fatalf("read %q", got)
		}
		wantList(t, s, "a", "b", "x")
		check(s.Sub("a").DeleteAll(ctx, ""))
		wantList(t, s, "", "ab")
		check(s.Put(ctx, "a/b/again", nil))
	})
}

func TestStreams(t *testing.T) {
	eachStore(t, func(t *testing.T, s blob.Store) {
		ctx := t.Context()
		for _, size := range []int{100, 17 << 20} {
			data := bytes.Repeat([]byte("0123456"), size/7)
			for _, name := range []string{"aborted", "kept"} {
				w := must(s.Create(ctx, name))
				for part := range slices.Chunk(data, 1<<20) {
					must(w.Write(part))
				}
				if name == "kept" {
					check(w.Commit())
				}
				w.Abort()
			}
			wantList(t, s, "", "kept")
			n, p := int64(len(data)), make([]byte, 10)
			f := must(s.Open(ctx, "kept", n+50))
			if check(f.ReadAt(ctx, p, n-10)); !bytes.Equal(p, data[n-10:]) {
				t.Fatalf("read %q", p)
			}
			for _, off := range []int64{-1, n - 5, n + 20, n + 45} {
				wantError(t, f.ReadAt(ctx, p, off), errs.Corrupt)
			}
			check(errors.Join(f.Close(), s.Delete(ctx, "kept")))
		}
	})
}

func TestOnePutIfAbsentWins(t *testing.T) {
	eachStore(t, func(t *testing.T, s blob.Store) {
		var wins atomic.Int64
		var wg sync.WaitGroup
		for writer := range 6 {
			wg.Go(func() {
				for key := range 10 {
					if err := s.PutIfAbsent(t.Context(), fmt.Sprint("d/", key), []byte{byte(writer)}); err == nil {
						wins.Add(1)
					} else if !errors.Is(err, fs.ErrExist) {
						t.Error(err)
					}
				}
			})
		}
		if wg.Wait(); wins.Load() != 10 {
			t.Fatalf("%d winners for 10 names", wins.Load())
		}
	})
}

func TestNamesStayInside(t *testing.T) {
	eachStore(t, func(t *testing.T, root blob.Store) {
		ctx, s := t.Context(), root.Sub("a/b")
		for _, name := range []string{"..", "../x", "x/../../y", "/x", "x//y", "x\x00"} {
			wantError(t, s.Put(ctx, name, nil), errs.Invalid)
			wantError(t, s.DeleteAll(ctx, name), errs.Invalid)
			wantError(t, s.Sub(name).DeleteAll(ctx, ""), errs.Invalid)
			wantError(t, second(s.Sub(name).Sub("z").Get(ctx, "x")), errs.Invalid)
		}
	})
}

func TestWatchSeesADirectoryThatComesLater(t *testing.T) {
	eachStore(t, func(t *testing.T, s blob.Store) {
		ticks := s.Watch(t.Context(), "a/b")
		var wg sync.WaitGroup
		defer wg.Wait()
		wg.Go(func() { check(s.Put(t.Context(), "a/b/x", nil)) })
		for seen := false; !seen; seen = second(s.Stat(t.Context(), "a/b/x")) == nil {
			select {
			case <-ticks:
			case <-time.After(time.Minute):
				t.Fatal("no tick")
			}
		}
	})
}

func TestKeysAreExact(t *testing.T) {
	server := s3test.Start(t)
	ctx, s := t.Context(), server.Open(t)
	for _, dir := range []string{"at=10%3A00", "p=a b+c", "p=é", "p=a..b", "p=..", "p=__0x41__", "p=___0x5f__0x41__", "p=a&b?c#d"} {
		check(s.PutIfAbsent(ctx, dir+"/f", []byte(dir)))
		if !server.Has("wh/"+dir+"/f") || string(must(s.Get(ctx, dir+"/f"))) != dir {
			t.Fatalf("%s is not under its own name", dir)
		}
		wantList(t, s, "", dir)
		wantList(t, s, dir, "f")
		check(s.DeleteAll(ctx, dir))
		wantList(t, s, "")
	}
}

func TestUnreliableServer(t *testing.T) {
	server := s3test.Start(t)
	ctx, s := t.Context(), server.Open(t)
	// The SDK passes a 409 on at once, where it would sleep and retry a 500.
	failPuts := func(n int64, status int, land bool) {
		var puts atomic.Int64
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method != http.MethodPut || puts.Add(1) > n {
				next.ServeHTTP(w, r)
				return
			}
			if land {
				next.ServeHTTP(httptest.NewRecorder(), r)
			}
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(status)
		})
	}
	failPuts(1, http.StatusConflict, true)
	check(s.PutIfAbsent(ctx, "lost reply", []byte("ours")))
	failPuts(1, http.StatusConflict, true)
	wantError(t, s.PutIfAbsent(ctx, "lost reply", []byte("theirs")), fs.ErrExist)
	failPuts(2, http.StatusConflict, false)
	check(s.PutIfAbsent(ctx, "conflict", nil))
	if n := blob.Requests(s).Retries; n != 4 {
		t.Errorf("%d retries, want 4", n)
	}
	failPuts(100, http.StatusConflict, false)
	wantError(t, s.PutIfAbsent(ctx, "outage", nil), blob.ErrUnclear)
	failPuts(100, http.StatusForbidden, false)
	if err := s.PutIfAbsent(ctx, "denied", nil); err == nil || errors.Is(err, blob.ErrUnclear) || !strings.Contains(err.Error(), "s3://lake/wh/denied") {
		t.Errorf("a refused put gave %v", err)
	}
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Del("If-None-Match")
		next.ServeHTTP(w, r)
	})
	wantError(t, blob.CheckConditionalWrites(ctx, s), errors.ErrUnsupported)
	wantList(t, s, "", "conflict", "lost reply")
}

// spyFS records synced directories and counts the files open for reading.
type spyFS struct {
	vfs.OS
	synced []string
	open   int
}

type spyFile struct {
	vfs.File
	fs *spyFS
}

func (s *spyFS) SyncDir(dir string) error {
	s.synced = append(s.synced, dir)
	return s.OS.SyncDir(dir)
}

func (s *spyFS) Open(path string) (vfs.File, error) {
	s.open++
	return spyFile{must(s.OS.Open(path)), s}, nil
}

func (f spyFile) Close() error {
	f.fs.open--
	return f.File.Close()
}

func TestNewDirectoriesAreSynced(t *testing.T) {
	spy, top := &spyFS{}, t.TempDir()
	s := blob.OnDisk(spy, filepath.Join(top, "new", "wh"))
	check(must(s.Create(t.Context(), "a/b/file")).Commit())
	for _, dir := range []string{"", "new", "new/wh", "new/wh/a", "new/wh/a/b"} {
		if !slices.Contains(spy.synced, filepath.Join(top, dir)) {
			t.Errorf("%q was not synced", dir)
		}
	}
	check(os.RemoveAll(filepath.Join(top, "new")))
	check(s.Put(t.Context(), "a/b/file", nil))
}

func TestDescriptorsAreBounded(t *testing.T) {
	spy, ctx := &spyFS{}, t.Context()
	s := blob.OnDisk(spy, t.TempDir())
	check(s.Put(ctx, "f", []byte("x")))
	var files []blob.File
	for range 2000 {
		files = append(files, must(s.Open(ctx, "f", 1)))
	}
	for _, f := range files {
		if check(f.ReadAt(ctx, make([]byte, 1), 0)); spy.open > 256 {
			t.Fatalf("%d descriptors are open", spy.open)
		}
	}
	for _, f := range files {
		check(f.Close())
	}
	if spy.open != 0 {
		t.Fatalf("%d descriptors leaked", spy.open)
	}
}

func TestBadLocations(t *testing.T) {
	s3test.Start(t)
	for _, location := range []string{
		"", "file://relative/path", "nosuch://bucket?key=secret", "nosuch://u:secret@b/%zz", "s3://b?access_key=secret",
		"s3://u:secret@b", "s3://u:secret/x@b", "s3://u:secret?x@b", "s3://u:secret#x@b", "s3://u:x@secret/x@b", "s3://u:%secret@b",
		"s3://u:/secret@b", "s3://u:12/secret@b", "s3://u:12?secret@b", "s3://b?endpoint=http://u:secret/x@127.0.0.1",
	} {
		if _, err := blob.Open(t.Context(), location); err == nil || strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "%se") {
			t.Errorf("Open(%q) gave %v", location, err)
		}
	}
}

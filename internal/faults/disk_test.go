package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tablestore/tablestore/internal/vfs"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// sectors fills a sector with each letter.
func sectors(letters string) (p []byte) {
	for _, letter := range []byte(letters) {
		p = append(p, bytes.Repeat([]byte{letter}, sectorBytes)...)
	}
	return p
}

// spell is the reverse of sectors, with "0" for zeros and "~" after a part of one.
func spell(t *testing.T, fsys vfs.FS, path string) (letters string) {
	data, err := vfs.ReadFile(fsys, path)
	ok(t, err)
	for sector := range slices.Chunk(data, sectorBytes) {
		if letters += string(max(sector[0], '0')); len(sector) < sectorBytes {
			letters += "~"
		}
	}
	return letters
}

func durableFile(t *testing.T, fsys vfs.FS, path, letters string) vfs.File {
	f, err := fsys.Create(path)
	ok(t, err)
	ok(t, errors.Join(errorOf(f.WriteAt(sectors(letters), 0)), f.Sync(), fsys.SyncDir(filepath.Dir(path))))
	return f
}

// wantOutcomes checks all that a history can lead to, and that the seed decides.
func wantOutcomes(t *testing.T, want string, history func(*Disk) string) {
	t.Helper()
	seen := map[string]bool{}
	for seed := range uint64(500) {
		outcome := history(NewDisk(seed))
		if again := history(NewDisk(seed)); again != outcome {
			t.Fatalf("seed %d gives %q and then %q", seed, outcome, again)
		}
		seen[outcome] = true
	}
	if got := strings.Join(slices.Sorted(maps.Keys(seen)), " "); got != want {
		t.Fatalf("the outcomes are %q, want %q", got, want)
	}
}

func TestPowerCutTakesOnlyWhatWasNotSynced(t *testing.T) {
	write := func(f vfs.File, letters string, sector int64) error {
		return errorOf(f.WriteAt(sectors(letters), sector*sectorBytes))
	}
	for want, edit := range map[string]func(vfs.File) error{
		"ab ay xb xy":          func(f vfs.File) error { return write(f, "xy", 0) },
		"ab ab0 ab0~ abc abc~": func(f vfs.File) error { return write(f, "c", 2) },
		"a ab":                 func(f vfs.File) error { return f.Truncate(sectorBytes) },
		"axy":                  func(f vfs.File) error { return errors.Join(write(f, "xy", 1), f.Sync()) },
		"00x":                  func(f vfs.File) error { return errors.Join(f.Truncate(0), write(f, "x", 2), f.Sync()) },
	} {
		wantOutcomes(t, want, func(d *Disk) string {
			ok(t, edit(durableFile(t, d.Mount(), "/f", "ab")))
			d.PowerCut()
			return spell(t, d.Mount(), "/f")
		})
	}
}

func TestPowerCutTakesUnsyncedNames(t *testing.T) {
	for want, edit := range map[string]func(vfs.FS) error{
		"[f] [fg]":        func(m vfs.FS) error { return errorOf(m.Create("/g")) },
		"[f] [fh]":        func(m vfs.FS) error { return m.Link("/f", "/h") },
		"[f] [g]":         func(m vfs.FS) error { return m.Rename("/f", "/g") },
		"[] [f]":          func(m vfs.FS) error { return m.Remove("/f") },
		"[df] [f]":        func(m vfs.FS) error { return errors.Join(m.Mkdir("/d"), m.SyncDir("/d")) },
		"[] [f] [fg] [g]": func(m vfs.FS) error { return errors.Join(m.Link("/f", "/g"), m.Remove("/f")) },
		"[g]":             func(m vfs.FS) error { return errors.Join(m.Rename("/f", "/g"), m.SyncDir("/")) },
	} {
		wantOutcomes(t, want, func(d *Disk) (names string) {
			m := d.Mount()
			durableFile(t, m, "/f", "a")
			ok(t, edit(m))
			d.PowerCut()
			infos, err := d.Mount().ReadDir("/")
			ok(t, err)
			for _, info := range infos {
				names += info.Name()
			}
			return "[" + names + "]"
		})
	}
}

func TestFailedSyncLosesWhatIsNotWrittenAgain(t *testing.T) {
	for want, rewrite := range map[string]bool{"a/a x/a x/x": false, "x/x": true} {
		wantOutcomes(t, want, func(d *Disk) string {
			var script Script
			m := FS(d.Mount(), script.Hook)
			f := durableFile(t, m, "/f", "a")
			earlier, err := d.Mount().Open("/f")
			ok(t, err)
			ok(t, errorOf(f.WriteAt(sectors("x"), 0)))
			script.Fail(On("/f", Sync), ErrInjected)
			fails(t, f.Sync(), ErrInjected)
			fails(t, earlier.Sync(), syscall.EIO)
			if rewrite {
				ok(t, errorOf(f.WriteAt(sectors("x"), 0)))
			}
			later, err := m.Open("/f")
			ok(t, err)
			ok(t, errors.Join(later.Sync(), earlier.Sync(), f.Sync()))
			cached := spell(t, m, "/f")
			d.PowerCut()
			return cached + "/" + spell(t, d.Mount(), "/f")
		})
	}
}

func TestEvictionShowsWhatAFailedSyncLost(t *testing.T) {
	wantOutcomes(t, "ay xy", func(d *Disk) string {
		var script Script
		m := FS(d.Mount(), script.Hook)
		f := durableFile(t, m, "/f", "ab")
		ok(t, errorOf(f.WriteAt(sectors("x"), 0)))
		script.Fail(On("/f", Sync), ErrInjected)
		fails(t, f.Sync(), ErrInjected)
		ok(t, errorOf(f.WriteAt(sectors("y"), sectorBytes)))
		f.Evict(0, 2*sectorBytes)
		cached := spell(t, m, "/f")
		ok(t, f.Sync())
		d.PowerCut()
		if stored := spell(t, d.Mount(), "/f"); stored != cached {
			t.Fatalf("the cache showed %q, and the disk has %q", cached, stored)
		}
		return cached
	})
}

func TestKillDropsLocksAndKeepsTheCache(t *testing.T) {
	d := NewDisk(1)
	victim, other := FS(d.Mount(), new(Script).Hook), d.Mount()
	f := durableFile(t, victim, "/f", "a")
	ok(t, errors.Join(errorOf(f.WriteAt(sectors("x"), 0)), errorOf(victim.Lock("/lock"))))
	fails(t, errorOf(other.Lock("/lock")), vfs.ErrLocked)
	d.Kill(victim)
	fails(t, f.Sync(), ErrKilled)
	fails(t, victim.Remove("/f"), ErrKilled)
	ok(t, errorOf(other.Lock("/lock")))
	if got := spell(t, other, "/f"); got != "x" {
		t.Fatalf("the file holds %q", got)
	}
}

func TestFullDiskCutsAWriteShort(t *testing.T) {
	d := NewDisk(1)
	m := d.Mount()
	d.SetCapacity(3 * sectorBytes)
	durableFile(t, m, "/other", "o")
	f := durableFile(t, m, "/f", "a")
	n, err := f.WriteAt(sectors("xyz"), 0)
	fails(t, err, syscall.ENOSPC)
	if got := spell(t, m, "/f"); n != 2*sectorBytes || got != "xy" {
		t.Fatalf("wrote %d bytes, and the file holds %q", n, got)
	}
	ok(t, errors.Join(m.Link("/other", "/second"), m.Remove("/other")))
	fails(t, errorOf(f.WriteAt(sectors("z"), 2*sectorBytes)), syscall.ENOSPC)
	ok(t, errors.Join(m.Remove("/second"), errorOf(f.WriteAt(sectors("z"), 2*sectorBytes)), f.Sync(), m.SyncDir("/")))
	if d.PowerCut(); d.Used() != 3*sectorBytes {
		t.Fatalf("%d bytes are in use", d.Used())
	}
}

func TestWatchAndTimesFollowTheBubblesClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, start := NewDisk(1).Mount(), time.Now()
		ticks := m.Watch(t.Context(), "/d")
		<-ticks
		ok(t, m.Mkdir("/d"))
		<-ticks
		durableFile(t, m, "/d/f", "a")
		<-ticks
		info, err := m.Stat("/d/f")
		ok(t, err)
		if waited := time.Since(start); waited != time.Second || !info.ModTime().Equal(time.Now()) {
			t.Fatalf("waited %v, and the file is from %v", waited, info.ModTime())
		}
	})
}

func TestDiskAnswersLikeTheOperatingSystem(t *testing.T) {
	answers := func(m vfs.FS, root string) (all []string) {
		at := func(name string) string { return filepath.Join(root, name) }
		note := func(result any, err error) {
			all = append(all, fmt.Sprint(result, err == nil, errors.Is(err, fs.ErrExist), errors.Is(err, fs.ErrNotExist), errors.Is(err, io.EOF)))
		}
		note("no parent", errorOf(m.Create(at("d/f"))))
		note("mkdir", vfs.MkdirAll(m, at("d/e")))
		note("mkdir again", m.Mkdir(at("d")))
		f := durableFile(t, m, at("d/f"), "ab")
		note(f.ReadAt(make([]byte, 10), 2*sectorBytes-3))
		note(f.WriteAt([]byte("c"), 3*sectorBytes))
		note(spell(t, m, at("d/f")), f.Close())
		note("closed", f.Sync())
		note("create again", errorOf(m.Create(at("d/f"))))
		note("link", m.Link(at("d/f"), at("g")))
		note("link again", m.Link(at("d/f"), at("g")))
		ok(t, durableFile(t, m, at("h"), "h").Close())
		note("replace", m.Rename(at("h"), at("d/f")))
		note(spell(t, m, at("d/f"))+spell(t, m, at("g")), errorOf(m.Stat(at("h"))))
		note(m.Remove(at("d")) == nil, errorOf(m.Stat(at("d/e"))))
		note("remove all", errors.Join(m.RemoveAll(at("d")), m.RemoveAll(at("d"))))
		note("remove missing", m.Remove(at("d")))
		note("list missing", errorOf(m.ReadDir(at("d"))))
		note("sync missing", m.SyncDir(at("d/e")))
		return all
	}
	if got, want := answers(NewDisk(1).Mount(), "/"), answers(vfs.OS{}, t.TempDir()); !slices.Equal(got, want) {
		t.Fatalf("the disk answers\n%q\nand the operating system\n%q", got, want)
	}
}

package sst_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/sst"
)

func isCorrupt(err error) bool {
	return errors.Is(err, errs.Corrupt) && strings.Contains(err.Error(), fileName)
}

func TestAnyDamagedByteIsCaught(t *testing.T) {
	s := table("id BIGINT, s STRING, tags ARRAY<INT>")
	want := fromJSON(s.Changes(), `[{"id":1,"s":"a","tags":[1,null],"_op":0},{"id":2,"s":"a","_op":3},{"id":3,"s":"a","tags":[],"_op":0},{"id":4,"s":"a","_op":0},{"id":5,"s":"a","_op":0},{"id":6,"s":"a","_op":0},{"id":7,"s":"a","_op":0},{"id":8,"s":"b","_op":0}]`)
	mem := checked(t)
	for _, compression := range []string{"zstd", "none"} {
		data, _ := write(t, s, want, sst.WriterOptions{Compression: compression})
		for at := range data {
			for _, flip := range []byte{0x01, 0x10, 0xff} {
				damaged := slices.Clone(data)
				damaged[at] ^= flip
				r, err := (&memoryFile{data: damaged}).open(s, false)
				if err == nil {
					if err := compareAll(r, want, mem); err != nil && !isCorrupt(err) {
						t.Fatalf("byte %d ^ %#x: %v", at, flip, err)
					}
					err = r.Verify(t.Context())
				}
				if !isCorrupt(err) {
					t.Fatalf("byte %d of %d ^ %#x: got %v", at, len(data), flip, err)
				}
			}
			if _, err := (&memoryFile{data: data[:at]}).open(s, false); !isCorrupt(err) {
				t.Fatalf("cut at %d: got %v", at, err)
			}
		}
	}
}

// Another writer's file has no checksums, so damage may pass, but nothing may panic.
func TestDamagedForeignFile(t *testing.T) {
	s := table("id BIGINT, s STRING, tags ARRAY<INT>")
	data := writeForeign(t, randomRows(s, 20, 3))
	for at := range data {
		damaged := slices.Clone(data)
		damaged[at] ^= 0x15
		r, err := (&memoryFile{data: damaged}).open(s, at%2 == 0)
		if err == nil {
			r.Describe()
			r.Splits()
			err = r.Verify(t.Context())
		}
		if err != nil && !isCorrupt(err) {
			t.Fatalf("byte %d: got %v", at, err)
		}
	}
}

func TestNewerVersionIsRefused(t *testing.T) {
	s := table(someFlat)
	data, _ := write(t, s, randomRows(s, 10, 1), sst.WriterOptions{})
	end := len(data) - 8
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	entry := data[bytes.Index(data, []byte("tablestore.directory")):]
	entry[bytes.Index(entry, []byte("1,"))] = '2'
	binary.LittleEndian.PutUint32(data[start-12:], crc32.Checksum(data[start:end], crc32.MakeTable(crc32.Castagnoli)))
	_, err := (&memoryFile{data: data}).open(s, false)
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "tablestore.directory is 2") {
		t.Errorf("got %v", err)
	}
}

package compat_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
)

// Each directory in storedDir holds what one release wrote, and never changes.
const (
	storedDir    = "testdata/stored"
	archiveName  = "warehouse.tar.gz"
	expectedName = "expected.json"

	// storedWriter had not closed when the tables were archived.
	storedWriter = "stored"
)

// expected is what one stored table must give. All rows are literals of its
// recipe; only the snapshot ids and the position were told by the engine.
type expected struct {
	Table   string
	Key     []string
	Present state
	// Absent has keys that were deleted.
	Absent    json.RawMessage   `json:",omitempty"`
	Snapshots map[int64]state   `json:",omitempty"`
	Tags      map[string]state  `json:",omitempty"`
	Sources   map[string]string `json:",omitempty"`
	// Changes, with before-images, follow both Consumer and Position.
	Consumer string
	Position tablestore.Position
	Changes  json.RawMessage
	// Writing Next must give the rows Merged for its keys, and leave the others alone.
	Next, Merged json.RawMessage
}

// state is a table at one moment: columns as in CREATE TABLE, and rows in Arrow's JSON.
type state struct {
	Columns string
	WireIDs map[string]int32 `json:",omitempty"`
	Rows    json.RawMessage
	// Series is the length of a [series] that the table holds besides.
	Series int `json:",omitempty"`
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readFiles returns the files under dir by their slash-separated paths. Like
// an object store, it knows no empty directories.
func readFiles(t *testing.T, dir string) map[string][]byte {
	t.Helper()
	files, root := map[string][]byte{}, os.DirFS(dir)
	check(t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = fs.ReadFile(root, path)
		}
		return err
	}))
	return files
}

func pack(t *testing.T, files map[string][]byte) []byte {
	var packed bytes.Buffer
	compressor, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	check(t, err)
	w := tar.NewWriter(compressor)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		check(t, w.WriteHeader(&tar.Header{Name: path, Mode: 0o644, Size: int64(len(files[path]))}))
		_, err := w.Write(files[path])
		check(t, err)
	}
	check(t, errors.Join(w.Close(), compressor.Close()))
	return packed.Bytes()
}

// unpack copies a release's warehouse to a temporary directory. Its files are a
// year old, so that cleaning up spares none for its youth.
func unpack(t *testing.T, release string) string {
	t.Helper()
	packed, err := os.ReadFile(filepath.Join(release, archiveName))
	check(t, err)
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	dir, r, written := t.TempDir(), tar.NewReader(plain), time.Now().AddDate(-1, 0, 0)
	for {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return dir
		}
		check(t, err)
		data, err := io.ReadAll(r)
		check(t, err)
		path := filepath.Join(dir, filepath.FromSlash(header.Name))
		check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644), os.Chtimes(path, written, written)))
	}
}

// marshalExpected breaks lines between fields and between rows, and nowhere else.
func marshalExpected(t *testing.T, tables []expected) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	check(t, encoder.Encode(tables))
	return lineBreaks.ReplaceAll(text.Bytes(), []byte("${1}${3}\n${2}${4}"))
}

var lineBreaks = regexp.MustCompile(`(,)("[A-Z]\w+":)|(\},|:\[)(\{")`)

func readExpected(t *testing.T, release string) (tables []expected) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(release, expectedName))
	check(t, err)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	check(t, decoder.Decode(&tables))
	return tables
}

func openWarehouse(t *testing.T, dir string) *tablestore.Warehouse {
	t.Helper()
	wh, err := tablestore.Open(t.Context(), dir)
	check(t, err)
	t.Cleanup(func() { _ = wh.Close() }) // what must close well is closed before
	return wh
}

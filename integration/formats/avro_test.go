package formats_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/format/avro"
	"github.com/tablestore/tablestore/format/jsonl"
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/schema"
)

// Each of fastavro's files is read as the old and as the new version and written
// again. fastavro then compares the copies with its own resolution.
func TestAvroAgainstFastavro(t *testing.T) {
	dir := t.TempDir()
	harness.Output(t, harness.Python(t, "formats", "avro_peer.py", "write", dir))
	for _, writer := range []string{"old", "new"} {
		for _, codec := range []string{"null", "deflate", "bzip2", "xz", "bare"} {
			for _, reader := range []string{"old", "new"} {
				lines, err := copyAvro(dir, writer, codec, reader)
				if err != nil {
					t.Fatalf("%s-%s as %s: %v", writer, codec, reader, err)
				}
				// A copy alone would hide a mistake that writing undoes.
				first, _, _ := strings.Cut(lines, "\n")
				for _, want := range []string{`"id":-977`, `"é1"`, `"OTHER"`, `-1.28`, `"1969-12-02"`, `"01:02:03.001"`, `03:04:05.000001`, `"weight":0.25`, `"double":1.5`} {
					if !strings.Contains(first, want) {
						t.Errorf("%s-%s as %s: no %s in %s", writer, codec, reader, want, first)
					}
				}
			}
		}
	}
	if checked := harness.Output(t, harness.Python(t, "formats", "avro_peer.py", "check", dir)); strings.TrimSpace(checked) != "20" {
		t.Errorf("fastavro checked %s copies, want 20", checked)
	}
}

// copyAvro writes a file's records in the reader's version, and returns them as JSON lines.
func copyAvro(dir, writer, codec, reader string) (string, error) {
	path := filepath.Join(dir, writer+"-"+codec)
	from, errFrom := avro.Load(filepath.Join(dir, writer+".avsc"))
	to, errTo := avro.Load(filepath.Join(dir, reader+".avsc"))
	data, errData := os.ReadFile(path)
	if err := errors.Join(errFrom, errTo, errData); err != nil {
		return "", err
	}
	resolved, errResolve := avro.Resolve(from, to)
	columns, errColumns := to.Columns()
	table, errTable := schema.New(schema.Definition{Columns: columns, PrimaryKey: []string{"id"}})
	if err := errors.Join(errResolve, errColumns, errTable); err != nil {
		return "", err
	}
	r, err := resolved.NewReader(bytes.NewReader(data), table, format.Options{})
	if err != nil {
		return "", err
	}
	var copied, lines bytes.Buffer
	w, err := to.NewContainerWriter(&copied, table.Changes(), "deflate")
	if err == nil && codec != "bare" {
		r, err = to.NewContainerReader(bytes.NewReader(data), table, format.Options{})
	}
	if err != nil {
		return "", err
	}
	for text := jsonl.NewWriter(&lines, table.Changes()); ; {
		batch, err := r.Read()
		if errors.Is(err, io.EOF) {
			err = errors.Join(r.Close(), w.Close(), text.Close())
			return lines.String(), errors.Join(err, os.WriteFile(path+"-as-"+reader, copied.Bytes(), 0o666))
		}
		if err == nil {
			err = errors.Join(w.Write(batch), text.Write(batch))
			batch.Release()
		}
		if err != nil {
			return "", err
		}
	}
}

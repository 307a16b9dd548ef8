package damage_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/testutil"
)

const indexManifestSchema = `{"type":"record","name":"record","fields":[
	{"name":"_KIND","type":"int"}, {"name":"_PARTITION","type":"bytes"}, {"name":"_BUCKET","type":"int"},
	{"name":"_INDEX_TYPE","type":"string"}, {"name":"_FILE_NAME","type":"string"}, {"name":"_FILE_SIZE","type":"long"},
	{"name":"_DELETIONS_VECTORS_RANGES","type":["null",{"type":"array","items":["null",{"type":"record","name":"range","fields":[
		{"name":"f0","type":"string"}, {"name":"f1","type":"int"}, {"name":"f2","type":"int"}]}]}]}]}`

// maskedTable ends with another engine's commit, which adds a hash index and a
// deletion vector for one row. It also returns the size of the index manifest's header.
func maskedTable(t *testing.T) (_ image, headerBytes int) {
	dir := t.TempDir()
	w := open(dir)
	check(flush(create(w, "segments"), rows(1)))
	check(w.Close())
	files := capture(tableDir(dir))
	store, meta := openMetadata(dir)
	defer func() { check(store.Close()) }()
	data := must(meta.Latest(ctx, nil)).Partitions()[0].Buckets[0].Runs[0].Files[0]

	vector := append(binary.BigEndian.AppendUint32(nil, 1581511376), must(roaring.BitmapOf(1).ToBytes())...)
	sized := append(binary.BigEndian.AppendUint32([]byte{1}, uint32(len(vector))), vector...)
	files["index/index-vectors"] = binary.BigEndian.AppendUint32(sized, crc32.ChecksumIEEE(vector))
	files["index/index-hashes"] = []byte{1, 2, 3, 4, 5, 6, 7, 8}

	var out bytes.Buffer
	index := must(ocf.NewWriter(&out, avro.MustParse(indexManifestSchema)))
	headerBytes = out.Len()
	record := func(kind, name string, ranges any) {
		check(index.Encode(map[string]any{
			"_KIND": 0, "_PARTITION": []byte(data.Partition), "_BUCKET": 0, "_INDEX_TYPE": kind,
			"_FILE_NAME": name, "_FILE_SIZE": len(files["index/"+name]), "_DELETIONS_VECTORS_RANGES": ranges,
		}))
	}
	record("DELETION_VECTORS", "index-vectors", []any{map[string]any{"f0": data.Name, "f1": 1, "f2": len(vector)}})
	record("HASH", "index-hashes", nil)
	check(index.Close())
	files["manifest/index-manifest"] = out.Bytes()

	var snapshot map[string]json.RawMessage
	check(json.Unmarshal(files["snapshot/snapshot-1"], &snapshot))
	for _, ours := range []string{"properties", "writerVersion", "tablestore.format-version", "tablestore.checksum"} {
		delete(snapshot, ours)
	}
	snapshot["id"], snapshot["indexManifest"] = json.RawMessage(`2`), json.RawMessage(`"index-manifest"`)
	files["snapshot/snapshot-2"] = must(json.Marshal(snapshot))
	return files, headerBytes
}

func TestIndexFiles(t *testing.T) {
	files, headerBytes := maskedTable(t)
	dir := t.TempDir()
	if files.restore(tableDir(dir)); len(must(try(dir, scan()))) != keys-1 {
		t.Fatal("the vector masks no row")
	}
	reads := []namedUse{{"scan", scan()}, {"get", get}, {"stream", stream(tablestore.FromEarliest())}}
	survive(t, files, files.harms(files.paths("index")), reads, func(h harm) limit {
		whole := len(h.data) == len(files[h.path])
		if h.is("index-manifest") && (whole || len(h.data) == headerBytes) {
			// Nothing records its checksum or size, but it still must not crash a reader.
			return limit{unseen: true, misread: true, changes: []string{"scan", "get", "stream"}}
		}
		return limit{unseen: whole && (h.is("hashes") || h.data[0] != 1)}
	})
}

// Java's files have no checksums, so a flipped bit may give anything but a crash.
func TestJavasFiles(t *testing.T) {
	files := capture(testutil.Sample(t, "paimon/warehouse/default.db/test_pk_global_index_golden"))
	harms := files.harms(files.paths(""))
	flipped := func(h harm) bool { return len(h.data) == len(files[h.path]) }
	reads := []namedUse{{"scan", scan()}, {"stream", stream(tablestore.FromEarliest())}}
	newest := slices.Max(files.paths("snapshot-"))
	survive(t, files, harms, reads, func(h harm) limit {
		if flipped(h) || h.removes() && (h.path == newest || h.is(`snapshot-1$`)) {
			return limit{unseen: true, misread: true, changes: []string{"scan", "stream"}}
		}
		return limit{unseen: h.is("LATEST|EARLIEST")}
	})
}

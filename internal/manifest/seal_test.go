package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
)

// sealedFiles returns a way to read each kind of JSON file, by its path.
func sealedFiles() (blob.Store, map[string]func(*Store) error) {
	tb := newTable(blob.Mem())
	v := tb.commit(Overwrite, nil, tb.file(0, 1, 0, 9))
	check(tb.CreateTag(ctx, "t", &v.Snapshot))
	check(tb.SaveConsumer(ctx, Consumer{Name: "c", Snapshot: 1, Position: "p"}))
	return tb.dir, map[string]func(*Store) error{
		schemaPath(0):         func(s *Store) error { return errorOf(s.Schema(ctx, 0)) },
		snapshotPath(1):       func(s *Store) error { return errorOf(s.Snapshot(ctx, 1)) },
		tagPath("t"):          func(s *Store) error { return errorOf(s.Tag(ctx, "t")) },
		consumerPath("c"):     func(s *Store) error { return errorOf(s.Consumer(ctx, "c")) },
		consumerPath(pinName): func(s *Store) error { return errors.Join(s.CheckHints(ctx)...) },
		headPath:              func(s *Store) error { return errors.Join(s.CheckHints(ctx)...) },
		checkpointPath:        func(s *Store) error { return errorOf(s.readCheckpoint(ctx)) },
	}
}

func TestEveryBitOfJSONIsSealed(t *testing.T) {
	dir, files := sealedFiles()
	for path, read := range files {
		data := must(dir.Get(ctx, path))
		for bit := range 8 * len(data) {
			flipped := bytes.Clone(data)
			flipped[bit/8] ^= 1 << (bit % 8)
			check(dir.Put(ctx, path, flipped))
			wantError(t, read(Open(dir)), errs.Corrupt, path)
		}
		var compact bytes.Buffer
		check(json.Compact(&compact, data))
		check(dir.Put(ctx, path, compact.Bytes()))
		check(read(Open(dir)))
	}
}

func TestNewerSealIsRefused(t *testing.T) {
	dir, files := sealedFiles()
	for path, read := range files {
		data := must(dir.Get(ctx, path))
		var members map[string]json.RawMessage
		check(json.Unmarshal(data, &members))
		members[sealVersion] = fmt.Append(nil, formatVersion+1)
		members[sealChecksum] = json.RawMessage(membersChecksum(members))
		check(dir.Put(ctx, path, must(json.Marshal(members))))
		wantError(t, read(Open(dir)), errors.ErrUnsupported, path+": tablestore.format-version is 2")
		if path == consumerPath("c") {
			wantError(t, Open(dir).SaveConsumer(ctx, Consumer{Name: "c", Snapshot: 1}), errors.ErrUnsupported, path)
		}
		check(dir.Put(ctx, path, data))
	}
}

func TestNewerPaimonSnapshotIsRefused(t *testing.T) {
	dir, files := sealedFiles()
	var members map[string]json.RawMessage
	check(json.Unmarshal(must(dir.Get(ctx, snapshotPath(1))), &members))
	members["version"] = fmt.Append(nil, paimonVersion+1)
	delete(members, sealVersion)
	delete(members, sealChecksum)
	check(dir.Put(ctx, snapshotPath(1), must(json.Marshal(members))))
	wantError(t, files[snapshotPath(1)](Open(dir)), errors.ErrUnsupported, "Paimon's snapshot version is 4")
}

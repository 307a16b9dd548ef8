package manifest

import (
	"bytes"
	"context"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// blockDecoder, unlike the codec, decompresses into a buffer that is used again.
var blockDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxBlockBytes))
})

// readManifest turns entries into files one at a time, and charges each to held.
func (s *Store) readManifest(ctx context.Context, r listRecord, held *heldBytes) (*manifestFile, error) {
	data, err := s.getContainer(ctx, r.Name, r.Size)
	if err != nil {
		return nil, err
	}
	r.Version = recordVersion
	r.Partitions.fillNulls()
	m := &manifestFile{record: r}
	d := entryDecoder{manifest: m, layouts: map[int64]*layout{}, places: map[int64]map[string]*place{}}
	var outside error // not this manifest's fault
	err = eachEntry(data, func(w *wire) error {
		e := w.entry()
		if w.bad {
			return errMalformed
		}
		if outside = d.learnSchema(ctx, s, e.file.schemaID); outside != nil {
			return outside
		}
		f, err := d.add(&e)
		if err != nil {
			return err
		}
		outside = held.add(f.weight())
		return outside
	})
	if outside != nil {
		return nil, outside
	}
	if err == nil && (int64(len(m.Added)) != r.Added || int64(len(m.Removed)) != r.Deleted) {
		err = fmt.Errorf("it adds %d files and deletes %d, not %d and %d", len(m.Added), len(m.Removed), r.Added, r.Deleted)
	}
	if err != nil {
		return nil, s.damaged(manifestPath(r.Name), err)
	}
	m.weight = weigh(m.Delta)
	return m, nil
}

// eachEntry has read consume every entry of a manifest, in our own encoding.
// Our manifests are that already; another writer's entries are converted.
func eachEntry(data []byte, read func(*wire) error) error {
	if header, blocks, ok := ownHeader(data, entrySchema()); ok {
		entries, err := eachOwnEntry(blocks, header.Sync, read)
		if err == nil && !header.counts(entries) {
			return errHeaderCheck
		}
		return err
	}
	var encoded []byte
	var w wire
	return eachRecord(data, entryFields, func(e *entryRecord) (err error) {
		e.File.KeyStats.fillNulls()
		e.File.ValueStats.fillNulls()
		if encoded, err = entrySchema().AppendEncode(encoded[:0], e); err != nil {
			return err
		}
		w = wire{rest: encoded}
		return read(&w)
	})
}

func eachOwnEntry(data []byte, marker [16]byte, read func(*wire) error) (entries int, err error) {
	decoder, err := blockDecoder()
	if err != nil {
		return 0, err
	}
	var block []byte
	for file := (wire{rest: data}); len(file.rest) > 0; {
		count, compressed := file.long(), file.bytes()
		var whole bool
		if file.rest, whole = bytes.CutPrefix(file.rest, marker[:]); !whole {
			return 0, fmt.Errorf("the block after %d entries is cut short or lacks its marker", entries)
		}
		if block, err = decoder.DecodeAll(compressed, block[:0]); err != nil {
			return 0, err
		}
		w := wire{rest: block}
		for ; len(w.rest) > 0; count, entries = count-1, entries+1 {
			if err := read(&w); err != nil {
				return 0, err
			}
		}
		if count != 0 {
			return 0, fmt.Errorf("the block that ends with entry %d has the wrong count", entries)
		}
	}
	return entries, nil
}

// entryView is an entryRecord. It points into the encoded bytes.
type entryView struct {
	kind, bucket, totalBuckets int64
	partition                  []byte
	file                       fileView
}

func (w *wire) entry() entryView {
	w.long() // _VERSION
	return entryView{kind: w.long(), partition: w.bytes(), bucket: w.long(), totalBuckets: w.long(), file: w.file()}
}

// entryDecoder lets the entries of one manifest share their partitions.
type entryDecoder struct {
	manifest *manifestFile
	layouts  map[int64]*layout
	places   map[int64]map[string]*place // by schema, and partition as stored
}

func (d entryDecoder) learnSchema(ctx context.Context, s *Store, id int64) error {
	if d.layouts[id] != nil {
		return nil
	}
	sch, err := s.Schema(ctx, id)
	if err == nil {
		d.layouts[id], d.places[id] = newLayout(sch), map[string]*place{}
	}
	return err
}

func (d entryDecoder) add(e *entryView) (f *File, err error) {
	l, places := d.layouts[e.file.schemaID], d.places[e.file.schemaID]
	p := places[string(e.partition)]
	if p == nil {
		if p, err = l.place(string(e.partition)); err != nil {
			return nil, err
		}
		places[p.stored] = p
	}
	if f, err = l.file(p, int(e.bucket), int(e.totalBuckets), &e.file); err != nil {
		return nil, err
	}
	f.committed = true
	switch m := d.manifest; e.kind {
	case kindAdd:
		m.Added = append(m.Added, f)
	case kindDelete:
		m.Removed = append(m.Removed, f)
	default:
		return nil, fmt.Errorf("the entry for %s has kind %d", f.Name, e.kind)
	}
	return f, nil
}

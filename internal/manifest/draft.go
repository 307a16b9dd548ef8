package manifest

import (
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/tablestore/tablestore/internal/value"
)

const (
	fullManifestEntries = 16384 // a manifest is cut here, and then left out of ordinary merges
	maxSmallManifests   = 12    // how many others a base list may end with
	mergeRatio          = 4     // a merge takes in an older manifest up to this many times its size
)

type object struct {
	path string
	data []byte
}

// draft collects the files in manifest/ that one commit has to store. They are
// all encoded first, so that none waits for another's size.
type draft struct {
	id      string
	objects []object
}

func newDraft() *draft { return &draft{id: uuid.NewString()} }

func (d *draft) add(prefix string, data []byte) listRef {
	name := fmt.Sprintf("%s-%s-%d", prefix, d.id, len(d.objects))
	d.objects = append(d.objects, object{manifestPath(name), data})
	return listRef{name, int64(len(data))}
}

func (d *draft) addList(manifests []*manifestFile) (listRef, error) {
	data, err := encodeContainer(listSchema(), len(manifests), func(dst []byte, i int) ([]byte, error) {
		return listSchema().AppendEncode(dst, &manifests[i].record)
	})
	return d.add("manifest-list", data), err
}

// addManifests records a delta with its DELETEs first: Java's expiry replays
// entries by path, and would otherwise delete a file that only changed level.
func (d *draft) addManifests(delta Delta) (manifests []*manifestFile, err error) {
	files, deletes := slices.Concat(delta.Removed, delta.Added), len(delta.Removed)
	for chunk := range slices.Chunk(files, fullManifestEntries) {
		cut := min(deletes, len(chunk))
		deletes -= cut
		data, err := encodeContainer(entrySchema(), len(chunk), func(dst []byte, i int) ([]byte, error) {
			if i < cut {
				return chunk[i].appendEntry(dst, kindDelete), nil
			}
			return chunk[i].appendEntry(dst, kindAdd), nil
		})
		if err != nil {
			return nil, err
		}
		entries := Delta{Removed: chunk[:cut:cut], Added: chunk[cut:]}
		manifests = append(manifests, &manifestFile{
			record: describeManifest(d.add("manifest", data), chunk, cut),
			weight: weigh(entries), Delta: entries,
		})
	}
	return manifests, nil
}

func describeManifest(ref listRef, files []*File, deletes int) listRecord {
	first := files[0]
	minBucket, maxBucket, minLevel, maxLevel := first.Bucket, first.Bucket, first.Level, first.Level
	var schemaID int64
	for _, f := range files {
		minBucket, maxBucket = min(minBucket, f.Bucket), max(maxBucket, f.Bucket)
		minLevel, maxLevel = min(minLevel, f.Level), max(maxLevel, f.Level)
		schemaID = max(schemaID, f.SchemaID)
	}
	return listRecord{
		Version: recordVersion, Name: ref.name, Size: ref.size,
		Added: int64(len(files) - deletes), Deleted: int64(deletes),
		Partitions: partitionStats(files), SchemaID: schemaID,
		MinBucket: new(int32(minBucket)), MaxBucket: new(int32(maxBucket)),
		MinLevel: new(int32(minLevel)), MaxLevel: new(int32(maxLevel)),
	}
}

func partitionStats(files []*File) statsRecord {
	types := files[0].place.types
	stats := make([]value.Stats, len(types))
	for _, f := range files {
		for i, v := range f.place.values {
			s := &stats[i]
			switch {
			case !v.Valid:
				s.Nulls++
			case !s.Min.Valid:
				s.Min, s.Max = v, v
			case value.Compare(types[i], v, s.Min) < 0:
				s.Min = v
			case value.Compare(types[i], v, s.Max) > 0:
				s.Max = v
			}
		}
	}
	return encodeStats(types, stats)
}

// addBase returns the manifests of the next base list: the parent's, with some merged.
// All are, if dead entries would leave no room for the change.
func (d *draft) addBase(parent []*manifestFile, change weight) ([]*manifestFile, error) {
	from := mergeFrom(parent)
	if weighAll(parent).held()+change.held() > maxHeldBytes {
		from = 0
	}
	merged, err := d.addManifests(netChange(nil, parent[from:]))
	return slices.Concat(parent[:from], merged), err
}

// mergeFrom chooses the tail of a list to merge, and returns its start. Sizes
// end up falling geometrically, so the list stays short and an entry is
// rewritten a logarithmic number of times. Everything is merged once dead
// entries outweigh live ones, which bounds the cost of opening the table.
func mergeFrom(manifests []*manifestFile) int {
	var entries, deletes, small int
	for _, m := range manifests {
		entries, deletes, small = entries+m.entries(), deletes+len(m.Removed), small+1
		if m.entries() >= fullManifestEntries {
			small = 0
		}
	}
	n := len(manifests)
	switch mostlyDead := 4*deletes > entries; {
	case mostlyDead && (small > maxSmallManifests || deletes > fullManifestEntries/16):
		return 0
	case n > 2*(entries/fullManifestEntries+maxSmallManifests):
		return 0
	case small <= maxSmallManifests:
		return n
	}
	from, size := n, 0
	for from > n-small && (n-from < maxSmallManifests/2 || manifests[from-1].entries() <= mergeRatio*size) {
		from--
		size += manifests[from].entries()
	}
	return from
}

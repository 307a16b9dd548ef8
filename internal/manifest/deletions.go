package manifest

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
)

const (
	vectorMagic32 = "\x5e\x43\xf2\xd0"
	vectorMagic64 = "\xd1\xd3\x39\x64"
)

// DeletionVector locates the set of a data file's rows that another engine has masked.
type DeletionVector struct {
	Rows int64 // how many rows are masked; -1 if unknown

	path           string
	offset, length int64
}

// indexFile is a record of an index manifest, with the path of its file.
type indexFile struct {
	indexRecord
	path string
}

func (s *Store) readIndexManifest(ctx context.Context, snap *Snapshot) ([]indexFile, error) {
	name := snap.stored.IndexManifest
	if name == "" {
		return nil, nil
	}
	records, err := readContainer[indexRecord](ctx, s, name, 0, indexFields)
	if err != nil {
		return nil, err
	}
	sch, err := s.Schema(ctx, snap.SchemaID)
	if err != nil {
		return nil, err
	}
	l := newLayout(sch)
	var files []indexFile
	for _, r := range records {
		path, err := l.indexPath(&r)
		if err != nil {
			return nil, s.damaged(manifestPath(name), err)
		}
		if r.Kind == kindAdd {
			files = append(files, indexFile{r, path})
		}
	}
	return files, nil
}

// RefuseIndexes fails if snap has an index that our commits would leave stale.
func (s *Store) RefuseIndexes(ctx context.Context, snap *Snapshot) error {
	files, err := s.readIndexManifest(ctx, snap)
	for _, f := range files {
		if f.Vectors == nil {
			return unsupported("writing a table with an index of type %s (%s)", f.Type, s.dir.Path(f.path))
		}
	}
	return err
}

// CheckIndexes returns an error for each of snap's index files that is missing
// or has the wrong size, unless snap shares them all with checked, which may be nil.
func (s *Store) CheckIndexes(ctx context.Context, snap, checked *Version) (damage []error) {
	if checked != nil && checked.stored.IndexManifest == snap.stored.IndexManifest {
		return nil
	}
	files, err := s.readIndexManifest(ctx, &snap.Snapshot)
	if err != nil {
		return []error{s.blameExpiry(ctx, &snap.Snapshot, err)}
	}
	for _, f := range files {
		stat, err := s.dir.Stat(ctx, f.path)
		switch {
		case f.ExternalPath != nil, err == nil && stat.Size == f.Size:
			continue
		case err == nil:
			err = s.damaged(f.path, fmt.Errorf("it has %d bytes, not %d", stat.Size, f.Size))
		case errors.Is(err, fs.ErrNotExist):
			err = s.damaged(f.path, errors.New("the file is missing"))
		}
		damage = append(damage, s.blameExpiry(ctx, &snap.Snapshot, err))
	}
	return damage
}

func (l *layout) indexPath(r *indexRecord) (string, error) {
	if r.ExternalPath != nil && r.Vectors != nil {
		return "", unsupported("deletion vectors %s lie outside the table (data-file.external-paths)", r.Name)
	}
	if !isBaseName(r.Name) {
		return "", fmt.Errorf("%q is not a file name", r.Name)
	}
	if !strings.EqualFold(l.schema.Options["index-file-in-data-file-dir"], "true") {
		return "index/" + r.Name, nil
	}
	p, err := l.place(string(r.Partition))
	if err != nil {
		return "", err
	}
	return p.bucketDir(int(r.Bucket)) + "/" + r.Name, nil
}

// readVectors returns snap's deletion vectors by the name of their data file.
func (s *Store) readVectors(ctx context.Context, snap *Snapshot) (map[string]*DeletionVector, error) {
	files, err := s.readIndexManifest(ctx, snap)
	vectors := map[string]*DeletionVector{}
	for _, f := range files {
		if f.Vectors == nil {
			continue
		}
		for _, r := range *f.Vectors {
			if r == nil {
				continue
			}
			v := &DeletionVector{Rows: -1, path: f.path, offset: int64(r.Offset), length: int64(r.Length)}
			if r.Cardinality != nil {
				v.Rows = *r.Cardinality
			}
			vectors[r.DataFile] = v
		}
	}
	return vectors, err
}

func (f *File) hasVector(v *DeletionVector) bool {
	return f.Deletions == v || f.Deletions != nil && v != nil && *f.Deletions == *v
}

// masked returns f with the given vector, which may be nil.
func (f *File) masked(v *DeletionVector) *File {
	if f.hasVector(v) {
		return f
	}
	c := *f
	c.Deletions = v
	return &c
}

// remasked returns v's files, other than removed, whose vector is not the one in vectors.
func (v *Version) remasked(vectors map[string]*DeletionVector, removed []*File) (files []*File) {
	if len(vectors) == 0 && len(v.vectors) == 0 {
		return nil
	}
	gone := identities(removed)
	for _, p := range v.Partitions() {
		for f := range p.files {
			if !f.hasVector(vectors[f.Name]) && !gone[f.identity()] {
				files = append(files, f)
			}
		}
	}
	return files
}

// Deletions returns the positions of f's masked rows, or nil if it has no vector.
func (s *Store) Deletions(ctx context.Context, f *File) (*roaring.Bitmap, error) {
	v := f.Deletions
	if v == nil {
		return nil, nil
	}
	entry, err := s.readVector(ctx, v)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, s.damaged(v.path, err)
	} else if err != nil {
		return nil, err
	}
	rows, err := decodeVector(entry)
	if err == nil && !rows.IsEmpty() && int64(rows.Maximum()) >= f.Rows {
		err = fmt.Errorf("it masks row %d of %d", rows.Maximum(), f.Rows)
	}
	if err != nil {
		return nil, s.damaged(v.path, fmt.Errorf("deletion vector of %s: %w", f.Name, err))
	}
	return rows, nil
}

func (s *Store) readVector(ctx context.Context, v *DeletionVector) (entry []byte, err error) {
	stat, err := s.dir.Stat(ctx, v.path)
	if err != nil {
		return nil, err
	}
	if v.offset < 1 || v.length < 0 || v.offset+v.length > stat.Size {
		return nil, io.ErrUnexpectedEOF
	}
	file, err := s.dir.Open(ctx, v.path, stat.Size)
	if err != nil {
		return nil, err
	}
	// The length counts the size and checksum of a 64-bit vector, but not of a 32-bit one.
	entry = make([]byte, min(v.length+8, stat.Size-v.offset))
	return entry, errors.Join(file.ReadAt(ctx, entry, v.offset), file.Close())
}

// decodeVector parses a size, a body of that size and its checksum.
func decodeVector(entry []byte) (*roaring.Bitmap, error) {
	if len(entry) < 8 || int64(binary.BigEndian.Uint32(entry)) > int64(len(entry)-8) {
		return nil, io.ErrUnexpectedEOF
	}
	body := entry[4:][:binary.BigEndian.Uint32(entry)]
	if crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(entry[4+len(body):]) {
		return nil, errors.New("it does not match its checksum")
	}
	rows := roaring.New()
	bitmap, narrow := bytes.CutPrefix(body, []byte(vectorMagic32))
	if !narrow {
		wide, ok := bytes.CutPrefix(body, []byte(vectorMagic64))
		if !ok || len(wide) < 8 {
			return nil, errors.New("its form is unknown")
		}
		parts := binary.LittleEndian.Uint64(wide)
		if parts == 0 {
			return rows, nil
		}
		if parts > 1 || len(wide) < 12 || binary.LittleEndian.Uint32(wide[8:]) != 0 {
			return nil, unsupported("it masks rows beyond the first 2^32")
		}
		bitmap = wide[12:]
	}
	return rows, rows.UnmarshalBinary(bitmap)
}

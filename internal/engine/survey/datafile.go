package survey

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablestore/tablestore/internal/binrow"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/engine/options"
	"github.com/tablestore/tablestore/internal/keys"
	"github.com/tablestore/tablestore/internal/manifest"
	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/internal/sst"
	"github.com/tablestore/tablestore/schema"
)

func openFile(ctx context.Context, dir blob.Store, name string, size int64, s *schema.Schema) (*sst.Reader, error) {
	data, err := dir.Open(ctx, name, size)
	if err != nil {
		return nil, err
	}
	r, err := sst.Open(ctx, data, dir.Path(name), size, s, sst.ReaderOptions{Remote: dir.Remote()})
	if err != nil {
		_ = data.Close() // nothing was written
	}
	return r, err
}

// DescribeFile reads the footer of a data file, without its table.
func DescribeFile(ctx context.Context, dir blob.Store, name string) (sst.Description, error) {
	stat, err := dir.Stat(ctx, name)
	if err != nil {
		return sst.Description{}, err
	}
	r, err := openFile(ctx, dir, name, stat.Size, &schema.Schema{})
	if err != nil {
		return sst.Description{}, err
	}
	return r.Describe(), r.Close()
}

// checkFile reads a whole data file and compares it with its manifest entry.
func checkFile(ctx context.Context, dir blob.Store, meta *manifest.Store, f *manifest.File) error {
	switch stat, err := dir.Stat(ctx, f.Path); {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("the file is missing")
	case err != nil:
		return err
	case stat.Size != f.Size:
		return fmt.Errorf("it has %d bytes, but the manifest says %d", stat.Size, f.Size)
	}
	s, err := meta.Schema(ctx, f.SchemaID)
	if err != nil {
		return err
	}
	r, err := openFile(ctx, dir, f.Path, f.Size, s)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }()
	if r.Rows() != f.Rows {
		return fmt.Errorf("it has %d rows, but the manifest says %d", r.Rows(), f.Rows)
	}
	if err := r.Verify(ctx); err != nil {
		return err
	}
	if _, err := meta.Deletions(ctx, f); err != nil {
		return err
	}
	return checkRows(ctx, r, s, f)
}

// rowCheck compares a file's rows with what the manifest says of them. Its
// batches hold the primary key, the row kind and the sequence number.
type rowCheck struct {
	file                      *manifest.File
	partition, key, bucketKey []int // places in a batch
	rows, retractions         int64
	keys                      *keys.Keys
	hashes                    []int32
	scratch                   []byte
}

func checkRows(ctx context.Context, r *sst.Reader, s *schema.Schema, f *manifest.File) error {
	columns, place := schemaops.Indexes(s, s.PrimaryKey), map[string]int{}
	for i, name := range s.PrimaryKey {
		place[name] = i
	}
	places := func(names []string) (found []int) {
		for _, name := range names {
			if i, ok := place[name]; ok {
				found = append(found, i)
			}
		}
		return found
	}
	check := rowCheck{file: f, key: places(s.Key())}
	if partition := places(s.PartitionBy); len(partition) == len(s.PartitionBy) {
		check.partition = partition
	}
	if options.Hashed(s) && f.TotalBuckets > 0 {
		check.bucketKey = places(s.BucketKey())
	}
	cursor := r.Read(ctx, sst.ReadOptions{Columns: append(columns, len(s.Fields), len(s.Fields)+1)})
	defer cursor.Close()
	for {
		batch, err := cursor.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		err = check.batch(batch)
		batch.Release()
		if err != nil {
			return err
		}
	}
	if f.Retractions >= 0 && check.retractions != f.Retractions {
		return fmt.Errorf("it has %d retractions, but the manifest says %d", check.retractions, f.Retractions)
	}
	return nil
}

func pick(b arrow.RecordBatch, places []int) []arrow.Array {
	picked := make([]arrow.Array, len(places))
	for i, place := range places {
		picked[i] = b.Column(place)
	}
	return picked
}

func (c *rowCheck) batch(b arrow.RecordBatch) error {
	f, n, first := c.file, int(b.NumRows()), c.rows
	c.rows += int64(n)
	c.keys = keys.Encode(pick(b, c.key), c.keys)
	if first == 0 && !c.keys.Equal(0, []byte(f.MinKey)) || c.rows == f.Rows && !c.keys.Equal(n-1, []byte(f.MaxKey)) {
		return errors.New("its first or last key is not the one in the manifest")
	}
	if len(c.bucketKey) > 0 {
		c.hashes = binrow.HashColumns(pick(b, c.bucketKey), c.hashes[:0])
	}
	for i, hash := range c.hashes {
		if bucket := binrow.Bucket(hash, f.TotalBuckets); bucket != f.Bucket {
			return fmt.Errorf("row %d belongs in bucket %d", first+int64(i), bucket)
		}
	}
	if len(c.partition) > 0 {
		encoder := binrow.NewRowEncoder(pick(b, c.partition))
		for i := range n {
			if c.scratch = encoder.Append(c.scratch[:0], i); string(c.scratch) != f.Partition {
				return fmt.Errorf("row %d belongs in another partition", first+int64(i))
			}
		}
	}
	last := int(b.NumCols()) - 1
	for _, kind := range b.Column(last - 1).(*array.Int8).Int8Values() {
		if schema.RowKind(kind).Retracts() {
			c.retractions++
		}
	}
	for i, sequence := range b.Column(last).(*array.Int64).Int64Values() {
		if sequence < f.MinSequence || sequence > f.MaxSequence {
			return fmt.Errorf("row %d has sequence number %d, but the manifest says %d to %d", first+int64(i), sequence, f.MinSequence, f.MaxSequence)
		}
	}
	return nil
}

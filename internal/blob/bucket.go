package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	cloud "gocloud.dev/blob"
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/errgroup"
)

const (
	listPageSize    = 1000
	parallelDeletes = 16
	contentType     = "application/octet-stream"
)

// bucket keeps objects in a gocloud bucket.
type bucket struct {
	cloud     *cloud.Bucket
	scheme    string
	label     string
	tuning    Tuning
	watchers  watchers
	closeOnce func() error
}

func newBucket(b *cloud.Bucket, scheme, label string) *bucket {
	return &bucket{cloud: b, scheme: scheme, label: label, tuning: tune(b, scheme), closeOnce: sync.OnceValue(b.Close)}
}

func (b *bucket) path(key string) string { return b.label + key }
func (b *bucket) remote() bool           { return b.scheme != "mem" }
func (b *bucket) close() error           { return b.closeOnce() }

func (b *bucket) get(ctx context.Context, c *counters, key string) (data []byte, err error) {
	err = retry(ctx, c, &c.gets, func() error {
		r, err := b.cloud.NewReader(ctx, key, nil)
		if err != nil {
			return err
		}
		defer func() { _ = r.Close() }()
		if r.Size() <= 0 { // also when the reply does not state its length
			data, err = io.ReadAll(r)
			return err
		}
		data = make([]byte, r.Size(), max(r.Size(), 16))
		_, err = io.ReadFull(r, data)
		return err
	})
	if err != nil {
		return nil, b.failure("read", key, err)
	}
	b.watchers.read(key)
	return data, nil
}

func (b *bucket) stat(ctx context.Context, c *counters, key string) (e Entry, err error) {
	err = retry(ctx, c, &c.stats, func() error {
		a, err := b.cloud.Attributes(ctx, key)
		if err == nil {
			e = Entry{Name: path.Base(key), Size: a.Size, Modified: a.ModTime}
		}
		return err
	})
	return e, b.failure("stat", key, err)
}

func (b *bucket) upload(ctx context.Context, c *counters, key string, data []byte, ifAbsent bool) error {
	c.written.Add(int64(len(data)))
	options := &cloud.WriterOptions{ContentType: contentType, IfNotExist: ifAbsent}
	if ifAbsent {
		options.BeforeWrite = b.tuning.OneRequest
	}
	if b.scheme == "gs" {
		options.BufferSize = -1 // one request, and no 16 MiB chunk buffer
	}
	return b.cloud.Upload(ctx, key, bytes.NewReader(data), options)
}

func (b *bucket) put(ctx context.Context, c *counters, key string, data []byte, _ bool) error {
	defer b.watchers.changed(key)
	return b.failure("write", key, retry(ctx, c, &c.puts, func() error { return b.upload(ctx, c, key, data, false) }))
}

// errVanished is retried: the object that blocked a put has been deleted since.
var errVanished = errors.New("the object in the way has vanished")

func (b *bucket) putIfAbsent(ctx context.Context, c *counters, key string, data []byte) error {
	defer b.watchers.changed(key)
	var taken, mayHaveLanded bool
	err := retry(ctx, c, &c.puts, func() error {
		err := b.upload(ctx, c, key, data, true)
		code := verdict(err)
		// A refusal answers only the last of an SDK's tries, and Azure's does not tell how many it made.
		mayHaveLanded = mayHaveLanded || !refused(code) || errors.As(err, new(Repeated)) || b.scheme == "azblob"
		if code != gcerrors.FailedPrecondition && code != gcerrors.AlreadyExists {
			return err
		}
		// After a lost reply, the object in the way is our own.
		stored, err := b.get(ctx, c, key)
		if errors.Is(err, fs.ErrNotExist) {
			return errVanished
		}
		if err != nil {
			return final{err}
		}
		taken = !bytes.Equal(stored, data)
		return nil
	})
	switch {
	case taken:
		return &fs.PathError{Op: "create", Path: b.path(key), Err: fs.ErrExist}
	case err != nil && mayHaveLanded:
		return fmt.Errorf("write %s: %w: %w", b.path(key), ErrUnclear, unsigned{err})
	}
	return b.failure("write", key, err)
}

func (b *bucket) delete(ctx context.Context, c *counters, key string) error {
	defer b.watchers.changed(key)
	return ignoreMissing(b.failure("delete", key, retry(ctx, c, &c.deletes, func() error { return b.cloud.Delete(ctx, key) })))
}

func (b *bucket) deleteAll(ctx context.Context, c *counters, dir string) error {
	return b.pages(ctx, c, dir, "", func(page []*cloud.ListObject) error {
		g, ctx := errgroup.WithContext(ctx)
		g.SetLimit(parallelDeletes)
		for _, o := range page {
			g.Go(func() error { return b.delete(ctx, c, o.Key) })
		}
		return g.Wait()
	})
}

func (b *bucket) list(ctx context.Context, c *counters, dir string) ([]Entry, error) {
	var entries []Entry
	err := b.pages(ctx, c, dir, "/", func(page []*cloud.ListObject) error {
		for _, o := range page {
			// Hadoop marks a directory with an empty object of the same name.
			if key := strings.TrimSuffix(o.Key, "/"); key != dir {
				entries = append(entries, Entry{Name: path.Base(key), Size: o.Size, Modified: o.ModTime, Dir: o.IsDir})
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (b *bucket) pages(ctx context.Context, c *counters, dir, delimiter string, visit func([]*cloud.ListObject) error) error {
	options := &cloud.ListOptions{Delimiter: delimiter}
	if dir != "" {
		options.Prefix = dir + "/"
	}
	for token := cloud.FirstPageToken; len(token) > 0; {
		var page []*cloud.ListObject
		var next []byte
		err := retry(ctx, c, &c.lists, func() (err error) {
			page, next, err = b.cloud.ListPage(ctx, token, listPageSize, options)
			return err
		})
		if err != nil {
			return b.failure("list", dir, err)
		}
		if err := visit(page); err != nil {
			return err
		}
		token = next
	}
	return nil
}

func (b *bucket) open(c *counters, key string) (File, error) {
	return &bucketFile{bucket: b, counters: c, key: key}, nil
}

type bucketFile struct {
	bucket   *bucket
	counters *counters
	key      string
}

func (f *bucketFile) Close() error { return nil }

func (f *bucketFile) ReadAt(ctx context.Context, p []byte, off int64) error {
	b, c, end := f.bucket, f.counters, off+int64(len(p))
	short := false
	err := retry(ctx, c, &c.gets, func() error {
		r, err := b.cloud.NewRangeReader(ctx, f.key, off, int64(len(p)), nil)
		if err != nil {
			// Drivers have no code for a range that starts past the end.
			if verdict(err) == gcerrors.Unknown {
				c.stats.Add(1)
				if a, statErr := b.cloud.Attributes(ctx, f.key); statErr == nil && a.Size < end {
					short = true
					return nil
				}
			}
			return err
		}
		defer func() { _ = r.Close() }()
		if short = r.Size() < end; short {
			return nil
		}
		_, err = io.ReadFull(r, p)
		return err
	})
	if short {
		return truncated(b.path(f.key), end)
	}
	if err == nil {
		c.read.Add(int64(len(p)))
	}
	return b.failure("read", f.key, err)
}

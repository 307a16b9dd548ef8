package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	cloud "gocloud.dev/blob"
	"gocloud.dev/blob/memblob"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/vfs"
)

// Open opens a path, a file:// URL, mem:// (a fresh store) or any gocloud URL
// whose driver is linked, with the URL's path as the root. It creates nothing.
func Open(ctx context.Context, location string) (Store, error) {
	if location == "" {
		return nil, errs.Newf(errs.Invalid, "the location is empty")
	}
	if !strings.Contains(location, "://") {
		return openPath(location)
	}
	u, err := url.Parse(location)
	if err != nil {
		// The parser would quote the part at fault, which may be of a password.
		return nil, errs.Newf(errs.Invalid, "the location is not a valid URL: write SCHEME://BUCKET/PREFIX, with %%25 for %% and without credentials")
	}
	switch u.Scheme {
	case "mem":
		return Mem(), nil
	case "file":
		return openFileURL(u)
	}
	return openBucketURL(ctx, u)
}

func openPath(path string) (Store, error) {
	dir, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return OnDisk(vfs.OS{}, dir), nil
}

func openFileURL(u *url.URL) (Store, error) {
	if (u.Host != "" && u.Host != "localhost") || u.Path == "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, errs.Newf(errs.Invalid, "a file URL is an absolute path and nothing else, as in file:///data/warehouse")
	}
	if filepath.VolumeName(u.Path[1:]) != "" {
		return openPath(u.Path[1:])
	}
	return openPath(u.Path)
}

func openBucketURL(ctx context.Context, u *url.URL) (Store, error) {
	// After an unescaped / ? or #, the start of a password passes for a port.
	if u.User != nil || strings.Contains(u.Host, ":") || u.Fragment != "" || strings.Contains(u.Query().Get("endpoint"), "@") {
		return nil, errs.Newf(errs.Invalid, "write the location as SCHEME://BUCKET/PREFIX, without credentials, a port or a fragment; an S3 server of your own is ?endpoint=http://HOST:PORT")
	}
	label := u.Scheme + "://" + u.Host
	if !cloud.DefaultURLMux().ValidBucketScheme(u.Scheme) {
		return nil, errs.Newf(errors.ErrUnsupported, "%s: no driver for %s:// is linked; a program adds one with a blank import, such as github.com/tablestore/tablestore/driver/s3", label, u.Scheme)
	}
	root := strings.Trim(u.Path, "/")
	if root != "" && !fs.ValidPath(root) {
		return nil, errs.Newf(errs.Invalid, "%s: %q is not a valid prefix", label, root)
	}
	bare := url.URL{Scheme: u.Scheme, Host: u.Host, RawQuery: u.RawQuery}
	b, err := cloud.OpenBucket(ctx, bare.String())
	if err != nil {
		message := err.Error()
		if u.RawQuery != "" {
			message = strings.ReplaceAll(message, "?"+u.RawQuery, "")
		}
		return nil, errs.Newf(errs.Invalid, "%s: %s", label, message)
	}
	return &store{backend: newBucket(b, u.Scheme, label+"/"), root: root, counters: new(counters), owner: true}, nil
}

// OnDisk returns the store in a directory of fsys.
func OnDisk(fsys vfs.FS, dir string) Store {
	return &store{backend: &disk{fs: fsys, root: filepath.Clean(dir)}, counters: new(counters), owner: true}
}

// Mem returns an empty store in memory.
func Mem() Store {
	b := memblob.OpenBucket(&memblob.Options{NoMD5: true})
	return &store{backend: newBucket(b, "mem", "mem://"), counters: new(counters), owner: true}
}

// Disk returns where a store on a local disk lies; ok is false for any other.
func Disk(s Store) (fsys vfs.FS, dir string, ok bool) {
	if s, ok := s.(*store); ok && s.err == nil {
		if d, ok := s.backend.(*disk); ok {
			return d.fs, d.path(s.root), true
		}
	}
	return nil, "", false
}

// CheckConditionalWrites fails if the store lets PutIfAbsent replace an object,
// as some S3 look-alikes do. Commits would be lost there without a sign.
func CheckConditionalWrites(ctx context.Context, s Store) (err error) {
	name := ".probe-" + uuid.NewString()
	first := []byte("first")
	if err := s.PutIfAbsent(ctx, name, first); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Delete(ctx, name)) }()
	second := s.PutIfAbsent(ctx, name, []byte("second"))
	if second != nil && !errors.Is(second, fs.ErrExist) {
		return second
	}
	stored, err := s.Get(ctx, name)
	if err != nil {
		return fmt.Errorf("check conditional writes: %w", err)
	}
	if second == nil || !bytes.Equal(stored, first) {
		return errs.Newf(errors.ErrUnsupported, "%s ignores conditional writes (If-None-Match), so commits there could overwrite each other", s.Path(""))
	}
	return nil
}

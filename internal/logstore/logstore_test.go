package logstore_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/blob/s3test"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
	"github.com/tablestore/tablestore/internal/logtest"
	"github.com/tablestore/tablestore/internal/vfs"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err, kind error, mention string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), mention) {
		t.Fatalf("got error %v, want %v that mentions %q", err, kind, mention)
	}
}

func open(t testing.TB, location string, store blob.Store) logstore.Log {
	log := must(logstore.Open(t.Context(), location, store, "id"))
	t.Cleanup(func() { check(log.Close()) })
	return log
}

func own(t testing.TB, log logstore.Log, texts ...string) logstore.Appender {
	a := must(log.Own(t.Context(), logstore.Owner{Name: "writer"}))
	t.Cleanup(func() { _ = a.Close(context.Background()) })
	for _, text := range texts {
		must(a.Append(t.Context(), []byte(text)))
	}
	return a
}

// readAll joins the records up to the end or the first error.
func readAll(t testing.TB, log logstore.Log) (string, error) {
	r := log.Open(0)
	defer func() { check(r.Close()) }()
	for text := ""; ; {
		record, err := r.Next(t.Context())
		if errors.Is(err, io.EOF) {
			return text, nil
		}
		if err != nil {
			return text, err
		}
		text += string(record.Data)
	}
}

func wantText(t *testing.T, log logstore.Log, want string) {
	t.Helper()
	if got, err := readAll(t, log); err != nil || got != want {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func TestConformance(t *testing.T) {
	segments := func(size int64) logtest.Backend {
		return logtest.Backend{Locks: true, New: func(t *testing.T) func() logstore.Log {
			dir := t.TempDir() + "/log/id"
			return func() logstore.Log { return openSegments(t, vfs.OS{}, dir, size) }
		}}
	}
	objects := func(stores func(t *testing.T) func() blob.Store) logtest.Backend {
		return logtest.Backend{New: func(t *testing.T) func() logstore.Log {
			store := stores(t)
			return func() logstore.Log { return open(t, "objects", store().Sub("log")) }
		}}
	}
	shared := func(s blob.Store) func() blob.Store { return func() blob.Store { return s } }
	for name, backend := range map[string]logtest.Backend{
		"segments":      segments(16 << 20),
		"tiny segments": segments(1000),
		"memory":        objects(func(*testing.T) func() blob.Store { return shared(blob.Mem()) }),
		"disk objects":  objects(func(t *testing.T) func() blob.Store { return shared(blob.OnDisk(vfs.OS{}, t.TempDir())) }),
		"s3": objects(func(t *testing.T) func() blob.Store {
			server := s3test.Start(t)
			return func() blob.Store { return server.Open(t) }
		}),
	} {
		t.Run(name, func(t *testing.T) { logtest.Run(t, backend) })
	}
}

func TestOpenRefusesByName(t *testing.T) {
	for location, kind := range map[string]error{"pulsar://": errors.ErrUnsupported, "segments": errors.ErrUnsupported, "tape": errs.Invalid} {
		_, err := logstore.Open(t.Context(), location, blob.Mem(), "id")
		wantError(t, err, kind, location)
	}
}

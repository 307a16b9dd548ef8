// Package manifest records which data files make up a table, in Apache
// Paimon's snapshots, manifests, schemas, tags and consumers.
//
// Snapshot N+1 is created only if absent, and only once everything that it
// names is durable. Snapshots are deleted oldest first and before their files,
// so one that exists can be read whole. A Version is immutable, and a Store is
// safe for concurrent use.
package manifest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/schema"
)

// maxRequests bounds the storage requests that one call has in flight.
const maxRequests = 16

// Store reads and writes the metadata of one table.
type Store struct {
	dir     blob.Store
	schemas sync.Map // by id
	// lastForeign is the foreign snapshot whose log offset was found last. It
	// cuts the next walk short.
	lastForeign atomic.Pointer[Snapshot]
	// recent is a version that expiry can start from instead of reading every manifest.
	recent atomic.Pointer[Version]

	securedSchemas, securedSnapshots secured
}

// Open returns the store of the table in dir. It reads and creates nothing.
func Open(dir blob.Store) *Store { return &Store{dir: dir} }

func schemaPath(id int64) string { return "schema/schema-" + strconv.FormatInt(id, 10) }

// LatestSchema returns the newest schema: known itself, which may be nil, if
// there is no newer one. Without any schema the table is errs.NotFound.
func (s *Store) LatestSchema(ctx context.Context, known *schema.Schema) (*schema.Schema, error) {
	if known != nil {
		newer, err := s.exists(ctx, schemaPath(known.ID+1))
		if err != nil {
			return nil, err
		}
		if !newer {
			return known, nil
		}
	}
	ids, err := s.listIDs(ctx, "schema")
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		return nil, errs.Newf(errs.NotFound, "no table at %s", s.dir.Path(""))
	}
	return s.readSchema(ctx, ids[len(ids)-1])
}

// Schema returns the schema with the given id. Schemas are never removed, so
// one that is missing is errs.Corrupt.
func (s *Store) Schema(ctx context.Context, id int64) (*schema.Schema, error) {
	if sch, ok := s.schemas.Load(id); ok {
		return sch.(*schema.Schema), nil
	}
	return s.readSchema(ctx, id)
}

func (s *Store) readSchema(ctx context.Context, id int64) (*schema.Schema, error) {
	name := schemaPath(id)
	data, err := s.require(ctx, name)
	if err != nil {
		return nil, err
	}
	sch := new(schema.Schema)
	if err := unmarshalShared(data, sch); err != nil {
		return nil, s.damaged(name, err)
	}
	if sch.ID != id || len(sch.Fields) == 0 {
		return nil, s.damaged(name, fmt.Errorf("it holds schema %d, of %d columns", sch.ID, len(sch.Fields)))
	}
	if err := s.secureSchema(id); err != nil {
		return nil, err
	}
	s.schemas.Store(id, sch)
	return sch, nil
}

// PublishSchema stores sch under its id, or fails with errs.Exists.
func (s *Store) PublishSchema(ctx context.Context, sch *schema.Schema) error {
	data, err := marshalSealed(sch)
	if err != nil {
		return err
	}
	err = s.dir.PutIfAbsent(ctx, schemaPath(sch.ID), data)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s: %w", s.dir.Path(schemaPath(sch.ID)), errs.Exists)
	}
	if err == nil {
		s.schemas.Store(sch.ID, sch)
		s.securedSchemas.add(sch.ID)
	}
	return err
}

func (s *Store) exists(ctx context.Context, name string) (bool, error) {
	_, err := s.dir.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// require reads a file that other metadata refers to.
func (s *Store) require(ctx context.Context, name string) ([]byte, error) {
	data, err := s.dir.Get(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, s.damaged(name, errors.New("the file is missing"))
	}
	return data, err
}

// damaged names the file that could not be understood, and marks the error
// errs.Corrupt unless the file merely uses a feature that we lack.
func (s *Store) damaged(name string, err error) error {
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, errs.Corrupt) {
		return fmt.Errorf("%s: %w", s.dir.Path(name), err)
	}
	return fmt.Errorf("%s: %w: %w", s.dir.Path(name), errs.Corrupt, err)
}

func unsupported(format string, args ...any) error {
	return errs.Newf(errors.ErrUnsupported, "not supported: "+format, args...)
}

// listNames returns, in order, the X of every file named kind/kind-X.
func (s *Store) listNames(ctx context.Context, kind string) (names []string, err error) {
	entries, err := s.dir.List(ctx, kind)
	for _, e := range entries {
		if name, ok := strings.CutPrefix(e.Name, kind+"-"); ok && !e.Dir {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, err
}

// listIDs returns, in order, the N of every file named kind/kind-N.
func (s *Store) listIDs(ctx context.Context, kind string) (ids []int64, err error) {
	names, err := s.listNames(ctx, kind)
	for _, name := range names {
		if id, err := strconv.ParseInt(name, 10, 64); err == nil && id >= 0 && strconv.FormatInt(id, 10) == name {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, err
}

// inParallel runs do(0) to do(n-1), and returns the first error once all have ended.
func inParallel(n int, do func(i int) error) error {
	if n == 1 {
		return do(0)
	}
	var g errgroup.Group
	g.SetLimit(maxRequests)
	for i := range n {
		g.Go(func() error { return do(i) })
	}
	return g.Wait()
}

package manifest

import (
	"context"
	"sync/atomic"

	"github.com/tablestore/tablestore/internal/blob"
)

// On a local disk a new file is visible before its writer, who may be killed
// first, has synced the directory. So a reader syncs it before building on the
// file, unless it knows that someone has.

// secured counts the ids, from 0, whose files are known to be durable.
type secured struct{ count atomic.Int64 }

func (s *secured) has(id int64) bool { return id < s.count.Load() }

// add may lose a race with another, which only costs a sync.
func (s *secured) add(id int64) { s.count.Store(max(s.count.Load(), id+1)) }

func (s *Store) secureSchema(id int64) error {
	if s.securedSchemas.has(id) {
		return nil
	}
	err := blob.Secure(s.dir, "schema")
	if err == nil {
		s.securedSchemas.add(id)
	}
	return err
}

func (s *Store) secureSnapshot(ctx context.Context, id int64) error {
	if _, _, local := blob.Disk(s.dir); !local || s.securedSnapshots.has(id) {
		return nil
	}
	// The head is written after the sync.
	if head, err := s.readHead(ctx); err == nil && head != nil && head.Snapshot >= id {
		s.securedSnapshots.add(head.Snapshot)
		return nil
	}
	err := blob.Secure(s.dir, "snapshot")
	if err == nil {
		s.securedSnapshots.add(id)
	}
	return err
}

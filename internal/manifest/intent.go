package manifest

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/tablestore/tablestore/internal/errs"
)

// Expiry stores an intent and then reads the tags and consumers. A new tag or
// consumer is stored and then reads the intents. So at least one of the two
// sees the other. An intent's name begins with the oldest snapshot that it spares.
const intentDir = "log/expiring"

func (s *Store) declareIntent(ctx context.Context, keepFrom int64) (path string, err error) {
	path = fmt.Sprintf("%s/%d_%s", intentDir, keepFrom, uuid.NewString())
	return path, s.dir.Put(ctx, path, strconv.AppendInt(nil, keepFrom, 10))
}

// intents returns the oldest snapshot that each intent spares, by its path.
func (s *Store) intents(ctx context.Context) (map[string]int64, error) {
	entries, err := s.dir.List(ctx, intentDir)
	intents := map[string]int64{}
	for _, e := range entries {
		number, _, _ := strings.Cut(e.Name, "_")
		if keepFrom, err := strconv.ParseInt(number, 10, 64); err == nil {
			intents[intentDir+"/"+e.Name] = keepFrom
		}
	}
	return intents, err
}

// checkKept fails with errs.Expired if expiry has taken the snapshot or may be
// about to. Snapshots that are yet to come count as kept.
func (s *Store) checkKept(ctx context.Context, id int64) error {
	id = max(id, 1)
	intents, err := s.intents(ctx)
	if err != nil {
		return err
	}
	for _, keepFrom := range intents {
		if id < keepFrom {
			return errs.Newf(errs.Expired, "snapshot %d is being expired", id)
		}
	}
	if found, err := s.exists(ctx, snapshotPath(id)); err != nil {
		return err
	} else if found {
		return s.checkFloor(ctx, id)
	}
	earliest, _, err := s.Range(ctx)
	if err == nil && id < earliest {
		return errs.Newf(errs.Expired, "snapshot %d has expired; the oldest kept is %d", id, earliest)
	}
	return err
}

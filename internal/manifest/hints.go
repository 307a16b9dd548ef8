package manifest

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"
)

// Hints save a listing. They may be wrong or missing, so each use is verified.
const (
	latestHint   = "snapshot/LATEST"
	earliestHint = "snapshot/EARLIEST"
)

// readHint returns 0 for a hint that is missing or makes no sense.
func (s *Store) readHint(ctx context.Context, name string) (int64, error) {
	data, err := s.dir.Get(ctx, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	if id, err := strconv.ParseUint(strings.TrimSpace(string(data)), 10, 62); err == nil {
		return int64(id), nil
	}
	return 0, nil
}

// writeHint reports no failure, since readers do without hints.
func (s *Store) writeHint(ctx context.Context, name string, id int64) {
	_ = s.dir.PutHint(ctx, name, strconv.AppendInt(nil, id, 10))
}

// CheckHints returns an error, which begins with the file's path, for each
// damaged file that reads do without. One that is absent or lags is not damaged.
func (s *Store) CheckHints(ctx context.Context) (damage []error) {
	for _, path := range []string{latestHint, earliestHint, headPath, consumerPath(pinName)} {
		data, err := s.dir.Get(ctx, path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		switch {
		case err != nil:
		case path == headPath:
			err = checkSeal(data)
		case path == latestHint, path == earliestHint:
			_, err = strconv.ParseUint(strings.TrimSpace(string(data)), 10, 62)
		default:
			_, err = parseConsumer(data)
		}
		if err != nil {
			damage = append(damage, s.damaged(path, err))
		}
	}
	return damage
}

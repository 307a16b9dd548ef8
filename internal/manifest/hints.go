package manifest

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"
)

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

package logstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
)

// CheckHint fails if a log of segments has a damaged mark, which reads do without.
func CheckHint(ctx context.Context, log Log) (err error) {
	l, ok := log.(*segmentLog)
	if !ok {
		return nil
	}
	for range 3 { // a running owner may be overwriting it
		var data []byte
		if data, err = l.store.Get(ctx, headDir+"/end"); errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
			return nil
		} else if err != nil {
			return err
		}
		if err = unseal(data, markMagic, markBytes); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s: %w", markPath(l.dir), err)
}

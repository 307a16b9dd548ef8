package blob

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"gocloud.dev/gcerrors"
)

// The SDKs retry too, so these few attempts only need to cover what they pass
// on: broken bodies, conflicts between conditional writes, longer outages.
const (
	maxAttempts  = 5
	firstBackoff = 20 * time.Millisecond
)

// final marks an error that has had its retries.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// retry repeats a request while it fails in a way that may pass.
func retry(ctx context.Context, c *counters, requests *atomic.Int64, request func() error) error {
	backoff := firstBackoff
	for attempt := 1; ; attempt++ {
		requests.Add(1)
		err := request()
		if err == nil || attempt == maxAttempts || !transient(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w after: %w", ctx.Err(), err)
		case <-time.After(backoff/2 + rand.N(backoff)):
		}
		backoff *= 3
		c.retries.Add(1)
	}
}

func transient(err error) bool {
	code := verdict(err)
	return !refused(code) && code != gcerrors.FailedPrecondition && code != gcerrors.Canceled && !errors.As(err, new(final))
}

// refused reports whether the store turned a request down for good.
func refused(code gcerrors.ErrorCode) bool {
	switch code {
	case gcerrors.NotFound, gcerrors.PermissionDenied, gcerrors.InvalidArgument, gcerrors.Unimplemented:
		return true
	}
	return false
}

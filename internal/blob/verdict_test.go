package blob

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"strings"
	"testing"

	cloud "gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"
)

// blind is a driver that takes its failure for a missing object.
type blind struct {
	driver.Bucket
	failure error
}

func (b blind) Attributes(context.Context, string) (*driver.Attributes, error) { return nil, b.failure }
func (blind) ErrorCode(error) gcerrors.ErrorCode                               { return gcerrors.NotFound }
func (blind) Close() error                                                     { return nil }

// The failures are those that the drivers for Google and Azure call NotFound.
func TestOnlyAMissingObjectIsMissing(t *testing.T) {
	for failure, missing := range map[error]bool{
		errors.New("storage: object doesn't exist"):                      true,
		errors.New("googleapi: Error 403: Access denied., forbidden"):    false,
		errors.New("googleapi: got HTTP response code 403 with body: x"): false,

		&url.Error{Op: "Head", URL: "https://lake.invalid/x?sv=1&sig=secret", Err: &net.DNSError{Err: "no such host"}}: false,
	} {
		b := newBucket(cloud.NewBucket(blind{failure: failure}), "blind", "blind://")
		_, err := b.stat(t.Context(), new(counters), "x")
		if errors.Is(err, fs.ErrNotExist) != missing || strings.Contains(err.Error(), "secret") {
			t.Errorf("%v gave %v", failure, err)
		}
		if err := b.close(); err != nil {
			t.Error(err)
		}
	}
}

package blob

import (
	"errors"
	"regexp"
	"strings"

	"github.com/tablestore/tablestore/internal/errs"
)

// gocloud's drivers store some keys under an escaped spelling, where no other
// engine would find them. Unless that is switched off, such keys are refused.
var (
	escapedByAll   = regexp.MustCompile(`[\x00-\x1f]|\.\./|__0x[-+]?[[:xdigit:]]+__`)
	escapedByAzure = "\\\"#%?\x7f"
)

func (b *bucket) check(key string) error {
	if b.tuning.ExactKeys {
		return nil
	}
	odd := escapedByAll.FindString(key)
	if i := strings.IndexAny(key, escapedByAzure); i >= 0 && b.scheme == "azblob" {
		odd = key[i : i+1]
	}
	if odd != "" {
		return errs.Newf(errors.ErrUnsupported, "%s: the %s:// driver cannot store a name that holds %q", b.path(key), b.scheme, odd)
	}
	return nil
}

package errs

import "errors"

// Newer refuses what a later release has stored. The caller names the file.
func Newer(what string, found, known int) error {
	return Newf(errors.ErrUnsupported, "%s is %d, and this release reads up to %d: upgrade tablestore", what, found, known)
}

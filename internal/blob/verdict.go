package blob

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"regexp"

	"gocloud.dev/gcerrors"
)

// The gs:// driver's 403 is known by its text, since its SDK is not linked here.
var googleForbidden = regexp.MustCompile(`: googleapi: (Error|got HTTP response code) 403\b`)

// verdict is gocloud's code for an error, corrected. Its drivers say NotFound
// for more than a missing object, and a reader who believed them would take an
// old snapshot for the latest.
func verdict(err error) gcerrors.ErrorCode {
	code := gcerrors.Code(err)
	switch status := httpStatus(err); {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return gcerrors.PermissionDenied
	case status == http.StatusMovedPermanently, s3Code(err) == "NoSuchBucket": // a wrong region or name
		return gcerrors.InvalidArgument
	case status == http.StatusNotImplemented:
		return gcerrors.Unimplemented
	case code != gcerrors.NotFound:
	case errors.As(err, new(*net.DNSError)): // from azblob://
		return gcerrors.Unknown
	case googleForbidden.MatchString(err.Error()):
		return gcerrors.PermissionDenied
	}
	return code
}

// httpStatus is that of S3's answer, or 0.
func httpStatus(err error) int {
	var answer interface{ HTTPStatusCode() int }
	if errors.As(err, &answer) {
		return answer.HTTPStatusCode()
	}
	return 0
}

func s3Code(err error) string {
	var answer interface{ ErrorCode() string }
	if errors.As(err, &answer) {
		return answer.ErrorCode()
	}
	return ""
}

// failure names the object, and gives a missing one its standard error.
func (b *bucket) failure(op, key string, err error) error {
	if err == nil {
		return nil
	}
	switch code, reading := verdict(err), op != "write" && op != "list"; {
	case code == gcerrors.NotFound && reading:
		return &fs.PathError{Op: op, Path: b.path(key), Err: fs.ErrNotExist}
	case code == gcerrors.PermissionDenied && reading && b.scheme == "s3":
		err = fmt.Errorf("%w (without s3:ListBucket, S3 also says so of an object that is missing)", err)
	}
	return &fs.PathError{Op: op, Path: b.path(key), Err: unsigned{err}}
}

var signature = regexp.MustCompile(`([?&]sig=)[^&"\s]+`)

// unsigned hides the shared access signature in the URL of a request to Azure.
type unsigned struct{ error }

func (u unsigned) Error() string { return signature.ReplaceAllString(u.error.Error(), "${1}***") }
func (u unsigned) Unwrap() error { return u.error }

package s3

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
)

// exactKeys stores every object under exactly its name, as Java's clients do.
// The driver rewrites keys that hold "../" or look like its own escapes, and a
// partition value can hold either.
func exactKeys(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	switch p := in.Parameters.(type) {
	case *s3.GetObjectInput:
		in.Parameters = unescaped(*p, func(p *s3.GetObjectInput) **string { return &p.Key })
	case *s3.HeadObjectInput:
		in.Parameters = unescaped(*p, func(p *s3.HeadObjectInput) **string { return &p.Key })
	case *s3.PutObjectInput:
		in.Parameters = unescaped(*p, func(p *s3.PutObjectInput) **string { return &p.Key })
	case *s3.DeleteObjectInput:
		in.Parameters = unescaped(*p, func(p *s3.DeleteObjectInput) **string { return &p.Key })
	case *s3.CreateMultipartUploadInput:
		in.Parameters = unescaped(*p, func(p *s3.CreateMultipartUploadInput) **string { return &p.Key })
	case *s3.UploadPartInput:
		in.Parameters = unescaped(*p, func(p *s3.UploadPartInput) **string { return &p.Key })
	case *s3.CompleteMultipartUploadInput:
		in.Parameters = unescaped(*p, func(p *s3.CompleteMultipartUploadInput) **string { return &p.Key })
	case *s3.AbortMultipartUploadInput:
		in.Parameters = unescaped(*p, func(p *s3.AbortMultipartUploadInput) **string { return &p.Key })
	case *s3.ListObjectsV2Input:
		list := unescaped(*p, func(p *s3.ListObjectsV2Input) **string { return &p.Prefix })
		list.EncodingType = types.EncodingTypeUrl // XML cannot carry every character of a key
		in.Parameters = list
	}
	out, metadata, err := next.HandleInitialize(ctx, in)
	if list, ok := out.Result.(*s3.ListObjectsV2Output); ok {
		for _, o := range list.Contents {
			err = errors.Join(err, restore(o.Key, list.EncodingType))
		}
		for _, p := range list.CommonPrefixes {
			err = errors.Join(err, restore(p.Prefix, list.EncodingType))
		}
	}
	return out, metadata, err
}

var escape = regexp.MustCompile(`__0x[[:xdigit:]]+__`)

// unescaped returns a copy of a request with the driver's escapes taken out of its key.
func unescaped[T any](request T, field func(*T) **string) *T {
	if key := field(&request); *key != nil && strings.Contains(**key, "__0x") {
		*key = new(escape.ReplaceAllStringFunc(**key, func(s string) string {
			r, err := strconv.ParseInt(s[4:len(s)-2], 16, 32)
			if err != nil {
				return s
			}
			return string(rune(r))
		}))
	}
	return &request
}

// restore decodes a listed key, and escapes it for the driver, which is about to unescape it.
func restore(key *string, encoding types.EncodingType) (err error) {
	if key == nil {
		return nil
	}
	if encoding == types.EncodingTypeUrl {
		*key, err = url.QueryUnescape(*key)
	}
	if strings.Contains(*key, "__0x") {
		*key = strings.ReplaceAll(*key, "_", "__0x5f__")
	}
	return err
}

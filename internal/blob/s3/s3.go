// Package s3 links the s3:// driver, and mends where it or the SDK falls short
// of what package blob promises.
package s3

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	cloud "gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // registers s3://

	"github.com/tablestore/tablestore/internal/blob"
)

const (
	maxPutBytes = 5 << 30 // S3's limit
	abortWithin = 10 * time.Second
)

// silenceLimit ends a request that the SDK would wait on for ever. It also runs
// while a request is being sent, so it is long.
var silenceLimit = 5 * time.Minute

func init() { blob.RegisterTuner("s3", tune) }

func tune(b *cloud.Bucket) blob.Tuning {
	var client *s3.Client
	if !b.As(&client) {
		return blob.Tuning{}
	}
	// The driver made this client for this bucket alone, and has not used it yet.
	options := client.Options()
	options.Logger = logging.Nop{} // it would print a line for each reply without a checksum
	if web, ok := options.HTTPClient.(*awshttp.BuildableClient); ok {
		options.HTTPClient = web.WithReadTimeout(silenceLimit)
	}
	*client = *s3.New(options, s3.WithAPIOptions(func(stack *middleware.Stack) error {
		return errors.Join(
			stack.Initialize.Add(middleware.InitializeMiddlewareFunc("ExactKeys", exactKeys), middleware.Before),
			stack.Initialize.Add(middleware.InitializeMiddlewareFunc("FinishAbort", finishAbort), middleware.Before),
			stack.Initialize.Add(middleware.InitializeMiddlewareFunc("MarkRepeats", markRepeats), middleware.Before))
	}))
	whole := transfermanager.New(client, func(o *transfermanager.Options) {
		o.RequestChecksumCalculation, o.MultipartUploadThreshold = options.RequestChecksumCalculation, maxPutBytes
	})
	return blob.Tuning{ExactKeys: true, OneRequest: func(as func(any) bool) error {
		var uploader *transfermanager.Client
		if as(&uploader) { // the driver makes one for each write
			*uploader = *whole
		}
		return nil
	}}
}

// finishAbort lets a cancelled upload remove its parts, which no listing shows and S3 bills for.
func finishAbort(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	if _, abort := in.Parameters.(*s3.AbortMultipartUploadInput); abort {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), abortWithin)
		defer cancel()
	}
	return next.HandleInitialize(ctx, in)
}

func markRepeats(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleInitialize(ctx, in)
	if tries, _ := retry.GetAttemptResults(metadata); err != nil && len(tries.Results) > 1 {
		err = blob.Repeated{Err: err}
	}
	return out, metadata, err
}

package logstore_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/logstore"
)

// Followers wait before each record, and records that arrive together tick once.
func TestWaitDoesNotPauseWithinABacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		ctx, store := t.Context(), blob.Mem()
		written, err := logstore.Open(ctx, "objects", store, "table")
		check(err)
		appender, err := written.Own(ctx, logstore.Owner{})
		check(err)
		for range 3 {
			_, err := appender.Append(ctx, []byte("row"))
			check(err)
		}
		check(appender.Close(ctx))

		followed, err := logstore.Open(ctx, "objects", store, "table")
		check(err)
		reader := followed.Open(0)
		defer func() { check(reader.Close()) }()
		ctx, stop := context.WithTimeout(ctx, time.Millisecond) // the bubble's clock moves only in a pause
		defer stop()
		for range 3 {
			check(reader.Wait(ctx))
			_, err := reader.Next(ctx)
			check(err)
		}
	})
}

package s3_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/blob/s3"
	"github.com/tablestore/tablestore/internal/blob/s3test"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refuse(status int, code string) s3test.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
}

// landed carries a request out, and then answers as then does.
func landed(then s3test.Interceptor) s3test.Interceptor {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(httptest.NewRecorder(), r)
		then(w, r, next)
	}
}

// inTurn gives each of the next requests to one interceptor, and the rest to the server.
func inTurn(steps ...s3test.Interceptor) s3test.Interceptor {
	var count atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if n := int(count.Add(1)); n <= len(steps) {
			steps[n-1](w, r, next)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func TestRetriesOfTheSDK(t *testing.T) {
	type outcome struct {
		answers s3test.Interceptor
		want    error
	}
	for name, o := range map[string]outcome{
		"slowed down":                {inTurn(refuse(503, "SlowDown")), nil},
		"conflict":                   {inTurn(refuse(409, "ConditionalRequestConflict")), nil},
		"landed and then in the way": {inTurn(landed(refuse(500, "InternalError"))), nil},
		"landed and then denied":     {inTurn(landed(refuse(500, "InternalError")), refuse(403, "AccessDenied")), blob.ErrUnclear},
	} {
		server := s3test.Start(t)
		s := server.Open(t)
		server.Intercept(o.answers)
		t.Run(name, func(t *testing.T) {
			t.Parallel() // the SDK sleeps for up to two seconds
			if err := s.PutIfAbsent(t.Context(), "x", []byte("ours")); !errors.Is(err, o.want) || !server.Has("wh/x") {
				t.Errorf("got %v, want %v and the object", err, o.want)
			}
		})
	}
}

func TestRefusalIsNeitherAbsenceNorDoubt(t *testing.T) {
	server := s3test.Start(t)
	ctx, s := t.Context(), server.Open(t)
	for code, status := range map[string]int{
		"AccessDenied": 403, "InvalidAccessKeyId": 403, "SignatureDoesNotMatch": 403,
		"NoSuchBucket": 404, "PermanentRedirect": 301, "NotImplemented": 501,
	} {
		server.Intercept(refuse(status, code))
		_, readErr := s.Get(ctx, "x")
		for _, err := range []error{readErr, s.PutIfAbsent(ctx, "x", nil)} {
			if !strings.Contains(fmt.Sprint(err), code) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, blob.ErrUnclear) {
				t.Errorf("%s gave %v", code, err)
			}
		}
	}
	if n := blob.Requests(s).Retries; n != 0 {
		t.Errorf("%d refusals were repeated", n)
	}
	server.Intercept(refuse(403, "AccessDenied"))
	if _, err := s.Stat(ctx, "x"); !strings.Contains(fmt.Sprint(err), "s3:ListBucket") {
		t.Errorf("a denied look gave %v", err)
	}
}

var threeParts = make([]byte, 17<<20)

func TestLargeConditionalPutIsOneRequest(t *testing.T) {
	server := s3test.Start(t)
	ctx, s := t.Context(), server.Open(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost { // as a server that knows the condition only on a PUT
			r.Header.Del("If-None-Match")
		}
		next.ServeHTTP(w, r)
	})
	check(t, s.PutIfAbsent(ctx, "x", []byte("first")))
	if err := s.PutIfAbsent(ctx, "x", threeParts); !errors.Is(err, fs.ErrExist) {
		t.Errorf("the second put gave %v", err)
	}
}

func TestUploadInParts(t *testing.T) {
	server := s3test.Start(t)
	s, begun := server.Open(t), make(chan struct{}, 8)
	var aborts atomic.Int64
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch upload := r.URL.Query().Has("uploadId"); {
		case upload && r.Method == http.MethodPost: // what a repeated completion is told
			landed(refuse(404, "NoSuchUpload"))(w, r, next)
			return
		case upload && r.Method == http.MethodDelete:
			aborts.Add(1)
		case upload:
			begun <- struct{}{}
		}
		next.ServeHTTP(w, r)
	})
	write := func(name string) blob.Writer {
		w, err := s.Create(t.Context(), name)
		check(t, err)
		_, err = w.Write(threeParts)
		check(t, err)
		<-begun
		return w
	}
	if write("aborted").Abort(); aborts.Load() != 1 || server.Has("wh/aborted") {
		t.Errorf("an aborted upload was removed %d times", aborts.Load())
	}
	if check(t, write("kept").Commit()); !server.Has("wh/kept") {
		t.Error("the upload is missing")
	}
}

func TestBodyThatIsCutOrStallsIsReadAgain(t *testing.T) {
	defer func(limit time.Duration) { *s3.SilenceLimit = limit }(*s3.SilenceLimit)
	*s3.SilenceLimit = 300 * time.Millisecond
	server := s3test.Start(t)
	ctx, s, data := t.Context(), server.Open(t), []byte("0123456789")
	check(t, s.Put(ctx, "x", data))
	f, err := s.Open(ctx, "x", 10)
	check(t, err)
	for _, stalls := range []bool{false, true} {
		half := func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			w.Header().Set("Content-Length", "10")
			_, _ = w.Write(data[:5])
			if w.(http.Flusher).Flush(); stalls {
				<-r.Context().Done()
			}
		}
		server.Intercept(inTurn(half))
		whole, err := s.Get(ctx, "x")
		check(t, err)
		server.Intercept(inTurn(half))
		part := make([]byte, 8)
		if check(t, f.ReadAt(ctx, part, 0)); !bytes.Equal(whole, data) || !bytes.Equal(part, data[:8]) {
			t.Errorf("read %q and %q", whole, part)
		}
	}
}

// S3 may return short or empty pages, and only some kinds of bucket sort them.
func TestListingOfOddPagesAndKeys(t *testing.T) {
	server := s3test.Start(t)
	const more = "<IsTruncated>true</IsTruncated><NextContinuationToken>%s</NextContinuationToken>"
	pages := map[string]string{
		"":  fmt.Sprintf(more, "1") + "<CommonPrefixes><Prefix>wh/p%3D%EF%BF%BF/</Prefix></CommonPrefixes>",
		"1": fmt.Sprintf(more, "2"),
		"2": "<Contents><Key>wh/a+b%2Bc%253A</Key><LastModified>2024-01-01T00:00:00Z</LastModified></Contents>",
	}
	server.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		query := r.URL.Query()
		_, _ = fmt.Fprintf(w, "<ListBucketResult><EncodingType>%s</EncodingType>%s</ListBucketResult>", query.Get("encoding-type"), pages[query.Get("continuation-token")])
	})
	entries, err := server.Open(t).List(t.Context(), "")
	check(t, err)
	if !slices.EqualFunc(entries, []string{"a b+c%3A", "p=\uffff"}, func(e blob.Entry, name string) bool { return e.Name == name }) {
		t.Errorf("listed %v", entries)
	}
}

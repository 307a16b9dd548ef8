package logstore_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/blob/s3test"
	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/vfs"
)

func slotName(slot int) string { return fmt.Sprintf("%020d.rec", slot) }

// pausing runs a function before its first conditional put.
type pausing struct {
	blob.Store
	meanwhile func()
}

func (p *pausing) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	if f := p.meanwhile; f != nil {
		p.meanwhile = nil
		f()
	}
	return p.Store.PutIfAbsent(ctx, name, data)
}

func TestFenceInATrimmedSlotDoesNotCount(t *testing.T) {
	ctx, store := t.Context(), blob.Mem()
	old := own(t, open(t, "", store), "a")
	behind := open(t, "", store).Open(0)
	defer func() { check(behind.Close()) }()
	must(behind.Next(ctx))
	var end int64
	successor := own(t, open(t, "", &pausing{store, func() {
		for range 5 {
			end = must(old.Append(ctx, []byte("b"))).Next
		}
		check(open(t, "", store).Trim(ctx, end))
	}}))
	if r := must(successor.Append(ctx, []byte("c"))); r.Offset != end {
		t.Fatalf("the new owner wrote at %d, want %d", r.Offset, end)
	}
	_, err := old.Append(ctx, []byte("d"))
	wantError(t, err, errs.Fenced, "writer")
	_, err = behind.Next(ctx)
	wantError(t, err, errs.Expired, "")
}

func TestMissingOrDamagedObjectIsReported(t *testing.T) {
	ctx := t.Context()
	for slot := range 6 {
		store := blob.Mem()
		check(own(t, open(t, "", store), "a", "b", "c", "d", "e").Close(ctx))
		data := must(store.Get(ctx, slotName(slot)))
		for i := range data {
			damaged := slices.Clone(data)
			damaged[i] ^= 1
			check(store.Put(ctx, slotName(slot), damaged))
			_, err := readAll(t, open(t, "", store))
			wantError(t, err, errs.Corrupt, slotName(slot))
		}
		check(store.Delete(ctx, slotName(slot)))
		_, err := readAll(t, open(t, "", store))
		wantError(t, err, errs.Corrupt, slotName(slot))
	}
}

func TestTrimKeepsOnlyFencesAndTheLastRecord(t *testing.T) {
	ctx, store := t.Context(), blob.Mem()
	log := open(t, "", store)
	check(own(t, log, "a", "b").Close(ctx))
	check(log.Trim(ctx, own(t, log, "c", "d").End()))
	var names []string
	for _, e := range must(store.List(ctx, "")) {
		names = append(names, e.Name)
	}
	if want := []string{slotName(0), slotName(4), slotName(6), "trim"}; !slices.Equal(names, want) {
		t.Fatalf("left %v, want %v", names, want)
	}
}

func TestRequestsOnTheUsualPaths(t *testing.T) {
	ctx, store := t.Context(), blob.Mem()
	a, log := own(t, open(t, "", store), "a"), open(t, "", store)
	r := log.Open(a.End())
	defer func() { check(r.Close()) }()
	for _, c := range []struct {
		name string
		want int64
		call func()
	}{
		{"Bounds", 2, func() { must(log.Bounds(ctx, 0)) }},
		{"Next", 2, func() { _, err := r.Next(ctx); wantError(t, err, io.EOF, "") }},
		{"Append", 1, func() { must(a.Append(ctx, []byte("x"))) }},
	} {
		c.call()
		before := blob.Requests(store).Total()
		c.call()
		if n := blob.Requests(store).Total() - before; n != c.want {
			t.Errorf("%s took %d requests, want %d", c.name, n, c.want)
		}
	}
}

// distant is a store whose reads take time and whose watch ticks by the clock.
type distant struct{ blob.Store }

const readLatency = 10 * time.Millisecond

func (distant) Remote() bool { return true }

func (d distant) Get(ctx context.Context, name string) ([]byte, error) {
	time.Sleep(readLatency)
	return d.Store.Get(ctx, name)
}

func (distant) Watch(ctx context.Context, _ string) <-chan struct{} {
	ticks := make(chan struct{})
	go func() {
		for ctx.Err() == nil {
			time.Sleep(time.Second)
			select {
			case ticks <- struct{}{}:
			default:
			}
		}
	}()
	return ticks
}

// The clock is simulated, so these durations count round trips.
func TestReaderPrefetchesAndBacksOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := blob.Mem()
		a := own(t, open(t, "", store), strings.Split(strings.Repeat("x", 200), "")...)
		log, start := open(t, "", distant{store}), time.Now()
		wantText(t, log, strings.Repeat("x", 200))
		if trips := time.Since(start) / readLatency; trips > 30 {
			t.Errorf("200 records took %d round trips", trips)
		}
		r := log.Open(a.End())
		polls := func(d time.Duration) int64 {
			ctx, cancel := context.WithTimeout(t.Context(), d)
			defer cancel()
			before := blob.Requests(store).Gets
			for r.Wait(ctx) == nil {
			}
			return blob.Requests(store).Gets - before
		}
		if tight, _, idle := polls(time.Second), polls(time.Minute), polls(time.Minute); tight < 80 || idle < 50 || idle > 70 {
			t.Errorf("%d polls in the first second, and %d in an idle minute", tight, idle)
		}
		check(r.Close())
		time.Sleep(2 * time.Second)
	})
}

// BenchmarkFollow reports the median time from Append to a follower's Next,
// beside that of the Append alone.
func BenchmarkFollow(b *testing.B) {
	b.Run("segments", func(b *testing.B) {
		dir := b.TempDir()
		benchmarkFollow(b, blob.OnDisk(vfs.OS{}, dir), blob.OnDisk(vfs.OS{}, dir))
	})
	b.Run("objects", func(b *testing.B) {
		server := s3test.Start(b)
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			time.Sleep(time.Millisecond)
			next.ServeHTTP(w, r)
		})
		benchmarkFollow(b, server.Open(b), server.Open(b))
	})
}

func benchmarkFollow(b *testing.B, writing, reading blob.Store) {
	ctx, cancel := context.WithCancel(b.Context())
	a, r := own(b, open(b, "", writing)), open(b, "", reading).Open(0)
	arrived := make(chan time.Time, 1)
	var failure atomic.Value
	go func() {
		defer close(arrived)
		for ctx.Err() == nil {
			if _, err := r.Next(ctx); err == nil {
				arrived <- time.Now()
			} else if errors.Is(err, io.EOF) {
				_ = r.Wait(ctx)
			} else if ctx.Err() == nil {
				failure.Store(err)
				return
			}
		}
	}()
	var appends, follows []time.Duration
	for b.Loop() {
		time.Sleep(10 * time.Millisecond)
		start := time.Now()
		must(a.Append(ctx, make([]byte, 700)))
		appends, follows = append(appends, time.Since(start)), append(follows, (<-arrived).Sub(start))
	}
	cancel()
	<-arrived
	check(r.Close())
	if err := failure.Load(); err != nil {
		b.Fatal(err)
	}
	for unit, times := range map[string][]time.Duration{"append-µs": appends, "follow-µs": follows} {
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)/2].Microseconds()), unit)
	}
}

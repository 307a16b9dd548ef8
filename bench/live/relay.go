package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/bench/harness"
)

const (
	pace                    = time.Millisecond
	warmWrites, timedWrites = 500, 4000
	allWrites               = warmWrites + timedWrites
	// A follower that lacks rows after this long has lost them.
	relayTimeout = 2 * time.Minute
)

// timing holds wall-clock nanoseconds, which processes on one machine share.
type timing struct{ Due, Called, Returned int64 }

// relay runs a writer and a follower side by side, and compares their clocks.
func relay(ctx context.Context, j *harness.Job) (result harness.Result, err error) {
	if _, err := relayLoad(ctx, j); err != nil {
		return result, err
	}
	defer func() {
		_, dropErr := relayDrop(context.WithoutCancel(ctx), j)
		err = errors.Join(err, dropErr)
	}()
	limited, stop := context.WithTimeout(ctx, relayTimeout)
	defer stop()
	both, limited := errgroup.WithContext(limited)
	both.Go(func() (err error) { result, err = relayWriter(limited, j); return err })
	both.Go(func() error { _, err := relayFollower(limited, j); return err })
	if err := both.Wait(); err != nil {
		return result, err
	}
	var sent []timing
	var received []int64
	if err := errors.Join(restore(j, "sent", &sent), restore(j, "received", &received)); err != nil {
		return result, err
	}
	spans := map[string][]time.Duration{}
	for i := warmWrites; i < allWrites; i++ {
		spans[""] = append(spans[""], time.Duration(received[i]-sent[i].Called))
		spans["due "] = append(spans["due "], time.Duration(received[i]-sent[i].Due))
		spans["return "] = append(spans["return "], time.Duration(sent[i].Returned-sent[i].Called))
	}
	for prefix, times := range spans {
		result.Figures[prefix+"p50"], result.Figures[prefix+"p99"] = percentile(times, 50), percentile(times, 99)
	}
	return result, nil
}

var relayLoad = harness.Task("latency-load", func(ctx context.Context, j *harness.Job, _ *harness.Result) error {
	options := map[string]string{"tablestore.flush-interval": "250ms", "full-compaction.delta-commits": "4"}
	if log := j.Args["log"]; log != "" {
		options["tablestore.log"] = log
	}
	return load(ctx, j, options)
})

// relayDrop also removes a log that lies outside the warehouse.
var relayDrop = harness.Task("latency-drop", func(ctx context.Context, j *harness.Job, _ *harness.Result) error {
	w, err := tablestore.Open(ctx, j.Warehouse)
	if err != nil {
		return err
	}
	return errors.Join(w.DropTable(ctx, j.Table()), w.Close())
})

var relayWriter = harness.Task("latency-writer", func(ctx context.Context, j *harness.Job, r *harness.Result) error {
	batches, sent := updates(j, allWrites), make([]timing, allWrites)
	return j.WithTable(ctx, func(table *tablestore.Table) error {
		writer, err := table.Writer(ctx)
		if err != nil {
			return err
		}
		if err := awaitReady(ctx, j); err != nil {
			return err
		}
		var before admin.Metrics
		err = r.Time(func() error {
			var writes errgroup.Group
			began := time.Now()
			for i, batch := range batches {
				if i == warmWrites {
					before = admin.MetricsOf(table)
				}
				due := began.Add(time.Duration(i) * pace)
				time.Sleep(time.Until(due))
				writes.Go(func() error {
					called := time.Now()
					_, err := writer.Write(ctx, batch)
					sent[i] = timing{due.UnixNano(), called.UnixNano(), time.Now().UnixNano()}
					return err
				})
			}
			return writes.Wait()
		})
		if err != nil {
			return err
		}
		after := admin.MetricsOf(table)
		r.Figures = map[string]float64{
			"appends":     float64(after.LogAppends - before.LogAppends),
			"flushes":     float64(after.Flushes - before.Flushes),
			"compactions": float64(after.Compactions - before.Compactions),
			"compacted":   float64(after.BytesCompacted - before.BytesCompacted),
		}
		return save(j, "sent", sent)
	})
})

var relayFollower = harness.Task("latency-follower", func(ctx context.Context, j *harness.Job, r *harness.Result) error {
	awaited, received := map[string]int{}, make([]int64, allWrites)
	for i, batch := range updates(j, allWrites) {
		awaited[batch.Column(0).ValueStr(0)] = i
	}
	follow := func(table *tablestore.Table) error {
		if err := save(j, "ready", true); err != nil {
			return err
		}
		for changes, err := range table.Stream(ctx, tablestore.FromSnapshot(1)) {
			now := time.Now().UnixNano()
			if err != nil {
				return err
			}
			for row := range int(changes.Batch.NumRows()) {
				key := changes.Batch.Column(0).ValueStr(row)
				i, ok := awaited[key]
				if !ok {
					return fmt.Errorf("the key %s arrived twice, or was never written", key)
				}
				received[i] = now
				delete(awaited, key)
			}
			if len(awaited) == 0 {
				break
			}
		}
		return save(j, "received", received)
	}
	return j.WithTable(ctx, func(table *tablestore.Table) error { return r.Time(func() error { return follow(table) }) })
})

func awaitReady(ctx context.Context, j *harness.Job) error {
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(j.Dir, "ready")); !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return ctx.Err()
}

func save(j *harness.Job, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(j.Dir, name), data, 0o666)
}

func restore(j *harness.Job, name string, value any) error {
	data, err := os.ReadFile(filepath.Join(j.Dir, name))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

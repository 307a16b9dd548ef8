package upkeep

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/bench/harness"
	"github.com/tablestore/tablestore/bench/workload"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/engine/bridge"
	"github.com/tablestore/tablestore/schema"
)

const (
	// Commits update the same few keys, so that nothing but history grows.
	hotKeys = 100
	// Opens are spread over commits, since manifests are merged only now and then.
	timedCommits, timedOpens = 100, 25
)

// past is what a table has behind it when it is measured.
type past struct{ commits, partitions int }

type pastSteps struct {
	past
	build, measure harness.Step
}

var young, old, wide = pastOf("young", past{100, 1}), pastOf("old", past{10_000, 1}), pastOf("wide", past{100, manyPartitions})

func pastOf(name string, p past) pastSteps {
	return pastSteps{p, harness.Task("history-build-"+name, p.build), harness.Task("history-"+name, p.measure)}
}

func runHistory(ctx context.Context, r *harness.Run) error {
	tables := []pastSteps{young, old, wide}
	jobs, all := make([]*harness.Job, len(tables)), make([]harness.Series, len(tables))
	for range r.Repeat {
		for i, t := range tables {
			var err error
			// Measuring adds commits, which only the young table would notice.
			if jobs[i] == nil || t.past == young.past {
				if jobs[i], _, err = r.Prepare(ctx, t.build); err != nil {
					return err
				}
			}
			result, err := t.measure(ctx, jobs[i])
			if err != nil {
				return err
			}
			all[i].Results = append(all[i].Results, result)
		}
	}
	table := [][]string{{"Cost", "After 100 commits", "After 10,000", "With 5,000 partitions"}}
	var ratios []harness.Ratio
	for _, operation := range []string{"Commit", "Open", "First lookup"} {
		for _, unit := range []string{"ms", "CPU ms", "requests"} {
			name := operation + ", " + unit
			cost := func(i int) float64 {
				return all[i].Median(func(r harness.Result) float64 { return r.Figures[name] })
			}
			table = append(table, []string{name, fmt.Sprintf("%.2f", cost(0)), fmt.Sprintf("%.2f", cost(1)), fmt.Sprintf("%.2f", cost(2))})
			if operation != "First lookup" {
				ratios = append(ratios, harness.Ratio{Name: name + ": 10,000 commits, to 100", Value: cost(1) / cost(0), AtMost: 2})
			} else if unit == "requests" {
				ratios = append(ratios, harness.Ratio{Name: name + ": 5,000 partitions, to one", Value: cost(2) / cost(0), AtMost: 2})
			}
		}
	}
	r.Table(table...)
	r.Ratios(ratios...)
	return nil
}

// update commits one row to partition 0, count times.
func (p past) update(ctx context.Context, table *tablestore.Table, count int) error {
	for n := range count {
		row := workload.Row{Key: uint32(n % hotKeys * p.partitions)}
		if err := harness.Commit(ctx, table, payloads(slices.Values([]workload.Row{row}), p.partitions, 100)); err != nil {
			return err
		}
	}
	return nil
}

func (p past) build(ctx context.Context, j *harness.Job, _ *harness.Result) error {
	if err := create(ctx, j, schema.Definition{PartitionBy: []string{"p"}}); err != nil {
		return err
	}
	return j.WithTable(ctx, func(table *tablestore.Table) error {
		if err := harness.Commit(ctx, table, payloads(workload.Distinct(p.partitions), p.partitions, 100)); err != nil {
			return err
		}
		return p.update(ctx, table, p.commits-1)
	})
}

func (p past) measure(ctx context.Context, j *harness.Job, r *harness.Result) error {
	r.Figures = map[string]float64{}
	for range timedOpens {
		err := withMeter(ctx, j, r, func(m meter) error {
			var table *tablestore.Table
			if err := m.add("Open", timedOpens, func() (err error) {
				table, err = m.Table(ctx, j.Table())
				return err
			}); err != nil {
				return err
			}
			err := m.add("First lookup", timedOpens, func() error {
				_, err := table.Get(ctx, 0, 0)
				return err
			})
			return errors.Join(err, p.update(ctx, table, 1))
		})
		if err != nil {
			return err
		}
	}
	return withMeter(ctx, j, r, func(m meter) error {
		table, err := m.Table(ctx, j.Table())
		if err != nil {
			return err
		}
		return m.add("Commit", timedCommits, func() error {
			return errors.Join(p.update(ctx, table, timedCommits), admin.Compact(ctx, table, admin.CompactOptions{}))
		})
	})
}

// meter is a warehouse, with nothing cached, whose requests are counted.
type meter struct {
	*tablestore.Warehouse
	store  blob.Store
	result *harness.Result
}

func withMeter(ctx context.Context, j *harness.Job, r *harness.Result, use func(meter) error) (err error) {
	m := meter{result: r}
	m.Warehouse, err = tablestore.Open(ctx, j.Warehouse, bridge.WrapStore(func(store blob.Store) blob.Store {
		m.store = store
		return store
	}).(tablestore.Option))
	if err != nil {
		return err
	}
	return errors.Join(use(m), m.Close())
}

// add counts work towards the mean cost of an operation that is done so many times in all.
func (m meter) add(operation string, times float64, work func() error) error {
	r, before := m.result, blob.Requests(m.store).Total()
	err := r.Time(work)
	r.Figures[operation+", ms"] += 1000 * r.Seconds / times
	r.Figures[operation+", CPU ms"] += 1000 * r.CPUSeconds / times
	r.Figures[operation+", requests"] += float64(blob.Requests(m.store).Total()-before) / times
	return err
}

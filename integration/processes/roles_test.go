package processes_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
)

// worker is a child process at its job. It prints each step once that is acknowledged.
type worker struct {
	job
	table     *tablestore.Table
	dismissed atomic.Bool
}

var roles = map[string]func(*worker, context.Context) error{
	"writer":     (*worker).write,
	"transactor": (*worker).transact,
	"committer":  (*worker).commit,
	"overwriter": (*worker).overwrite,
	"compactor":  (*worker).compact,
	"follower":   (*worker).follow,
}

func (w *worker) repeat(from int, do func(step int) error) error {
	for step := from; !w.dismissed.Load() && (w.Steps == 0 || step <= w.Steps); step++ {
		if err := do(step); err != nil {
			return fmt.Errorf("step %d: %w", step, err)
		}
		fmt.Println(step)
	}
	return nil
}

func position(ctx context.Context, table *tablestore.Table, source string) (int, error) {
	text, err := table.SourcePosition(ctx, source)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(cmp.Or(text, "0"))
}

func advance(source string, step int) tablestore.WriteOption {
	if step == 1 {
		return tablestore.Advance(source, "", "1")
	}
	return tablestore.Advance(source, strconv.Itoa(step-1), strconv.Itoa(step))
}

// write logs the source's steps, from where the table says that it stands.
func (w *worker) write(ctx context.Context) error {
	writer, err := w.table.Writer(ctx)
	if err != nil {
		return err
	}
	done, err := position(ctx, w.table, w.Source)
	if err != nil {
		return err
	}
	return w.repeat(done+1, func(step int) error {
		_, err := writer.Write(ctx, rowsOfStep(w.Source, step).batch(), advance(w.Source, step))
		return err
	})
}

// resume commits the source's steps, from where the table says that it stands.
func (w *worker) resume(ctx context.Context, commit func(step int) error) error {
	done, err := position(ctx, w.table, w.Source)
	if err != nil {
		return err
	}
	return w.repeat(done+1, func(step int) error {
		err := commit(step)
		if !errors.Is(err, tablestore.ErrConflict) || step > done+1 {
			return err
		}
		// An object store may complete the request of a process that is dead.
		if now, err := position(ctx, w.table, w.Source); err != nil || now == step {
			return err
		}
		return commit(step)
	})
}

// transact is write with a transaction for each step.
func (w *worker) transact(ctx context.Context) error {
	return w.resume(ctx, func(step int) error {
		return commit(ctx, w.table, rowsOfStep(w.Source, step), advance(w.Source, step))
	})
}

// commit adds a row to a partition of its own and 1 to a shared row, and retries nothing.
func (w *worker) commit(ctx context.Context) error {
	return w.repeat(1, func(step int) error {
		return commit(ctx, w.table, rows{{w.Source, int64(step)}: 1, {"shared", 0}: 1})
	})
}

// generation is the row that a step of the overwriter leaves in place of the previous one.
func generation(step int) key { return key{"p0", -int64(step)} }

// overwrite rewrites a partition from what it reads there. Sums show any logged
// write that this drops or replays twice.
func (w *worker) overwrite(ctx context.Context) error {
	return w.resume(ctx, func(step int) error {
		txn, err := w.table.Overwrite(ctx, tablestore.Partition("p", "p0"))
		if err != nil {
			return err
		}
		defer txn.Abort()
		held, err := collect(txn.Scan(ctx, tablestore.Where("p = 'p0' AND k >= 0")))
		if err != nil {
			return err
		}
		held[generation(step)] = 1
		if err := txn.Write(ctx, held.batch()); err != nil {
			return err
		}
		return txn.Commit(ctx, advance(w.Source, step))
	})
}

func (w *worker) compact(ctx context.Context) error {
	return w.repeat(1, func(step int) error {
		time.Sleep(20 * time.Millisecond)
		return admin.Compact(ctx, w.table, admin.CompactOptions{Full: step%2 == 0})
	})
}

// lastKey tells a follower that nothing more will be written.
var lastKey = key{"end", 0}

// follow prints every change up to lastKey. Source, if set, names it as a consumer.
func (w *worker) follow(ctx context.Context) error {
	options := []tablestore.StreamOption{tablestore.BeforeImages()}
	if w.Source != "" {
		options = append(options, tablestore.Consumer(w.Source))
	}
	for changes, err := range w.table.Stream(ctx, options...) {
		if err != nil {
			return err
		}
		for _, c := range changesOf(changes.Batch) {
			fmt.Printf(changeFormat+"\n", c.kind, c.p, c.k, c.v)
			if c.key == lastKey {
				return nil
			}
		}
	}
	return errors.New("the stream ended by itself")
}

package processes_test

import (
	"syscall"
	"testing"

	"github.com/tablestore/tablestore/integration/internal/harness"
)

// follower starts a follower and waits until it has the one row that it returns.
func (f *fixture) follower(consumer string) (*process, rows) {
	f.t.Helper()
	first := rows{{"p1", 0}: 1}
	f.commit(first)
	follower := f.start("follower", consumer)
	eventually(f.t, "the follower's first row", func() bool { return len(follower.output()) > 0 })
	return follower, first
}

// converge ends the follower, and checks it and the table against the model.
func (f *fixture) converge(follower *process, model rows) {
	f.t.Helper()
	f.commit(rows{lastKey: 1})
	model[lastKey] = 1
	follower.exitWith(0)
	same(f.t, "the table", f.at(f.location).scan(), model)
	same(f.t, "the follower", fold(f.t, follower), model)
}

func TestWriterOverwriterCompactorAndFollowerAtOnce(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, b backend) {
		f := b.create(t, summed, busy, options{"snapshot.num-retained.max": "20"})
		follower, model := f.follower("follower")
		writer, overwriter, compactor := f.start("writer", "writer"), f.start("overwriter", "overwriter"), f.start("compactor", "")
		writer.await(20)
		compactor.await(2)
		overwriter.await(3)
		compactor.finish()
		writer.finish()
		overwriter.await(1)
		overwriter.finish()
		t.Logf("%d writes, %d overwrites, %d compactions", writer.acknowledged(), overwriter.acknowledged(), compactor.acknowledged())
		model[generation(overwriter.acknowledged())] = 1
		f.converge(follower, model.addSteps("writer", 0, writer.acknowledged()))
	})
}

func TestConcurrentTransactionsAllSucceed(t *testing.T) {
	const commits = 100
	onEveryBackend(t, func(t *testing.T, b backend) {
		f := b.create(t, summed)
		model := rows{{"shared", 0}: 2 * commits}
		var committers []*process
		for _, name := range []string{"a", "b"} {
			committers = append(committers, start(t, job{Role: "committer", Location: f.location, Source: name, Steps: commits}))
			for step := range int64(commits) {
				model[key{name, step + 1}] = 1
			}
		}
		for _, committer := range committers {
			committer.exitWith(0)
		}
		same(t, "the table", f.scan(), model)
	})
}

func TestPausedFollowerBlocksNothingAndMissesNothing(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, b backend) {
		f := b.create(t, summed, busy, forgetful)
		follower, model := f.follower("slow")
		follower.signal(syscall.SIGSTOP)
		// Several times the write buffer, and far more snapshots than are retained.
		const steps = 100
		writer := f.writer()
		for step := 1; step <= steps; step++ {
			f.write(writer, rowsOfStep("writer", step))
			if step%10 == 0 {
				harness.Check(t, f.table.Flush(f.ctx))
			}
		}
		harness.Check(t, writer.Close(f.ctx))
		follower.signal(syscall.SIGCONT)
		f.converge(follower, model.addSteps("writer", 0, steps))
	})
}

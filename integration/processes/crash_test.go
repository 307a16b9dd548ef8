package processes_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/integration/internal/harness"
)

var (
	kills = flag.Int("kills", 8, "processes to kill on each back end")
	seed  = flag.Uint64("seed", 1, "chooses the moments at which processes are killed and paused")
)

func dawdle(random *rand.Rand, limit time.Duration) {
	time.Sleep(time.Duration(random.Int64N(int64(limit))))
}

// victims are the roles that are killed. Each advances a source of its own name.
var victims = []string{"writer", "transactor", "overwriter"}

// Each round kills the writer and, in turns, the transactor or the overwriter,
// which would only conflict with each other. All flush, compact and expire.
func TestKilledProcessesLoseAndRepeatNothing(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, b backend) {
		f := b.create(t, summed, busy, options{"snapshot.num-retained.max": "20"})
		random := rand.New(rand.NewPCG(*seed, 0))
		follower, model := f.follower("follower")
		applied, killed := map[string]int{}, map[string]int{}
		// Two windows span a start and a step, so that on any machine a kill may meet any part of either.
		var window time.Duration
		for round := range (*kills + 1) / 2 {
			other := victims[1+round%2]
			children := []*process{f.start("writer", "writer"), f.start(other, other)}
			// Every fifth round strikes while the processes recover from the one before.
			if round%5 != 2 {
				began := time.Now()
				children[0].await(1)
				children[1].await(1)
				window = time.Since(began)/2 + time.Millisecond
			}
			least := maps.Clone(applied)
			for _, i := range random.Perm(2) {
				child := children[i]
				dawdle(random, window)
				child.kill()
				killed[child.role]++
				least[child.role] = max(least[child.role], child.acknowledged())
			}
			got, stored := f.recovered()
			for _, source := range victims {
				// The step under way may be stored without having been acknowledged.
				if stored[source] < least[source] {
					t.Fatalf("round %d: step %d of the %s was acknowledged, but the table is at %d", round, least[source], source, stored[source])
				}
			}
			for _, source := range []string{"writer", "transactor"} {
				model.addSteps(source, applied[source], stored[source])
			}
			if step := stored["overwriter"]; step > applied["overwriter"] {
				maps.DeleteFunc(model, func(id key, _ int64) bool { return id.k < 0 })
				model[generation(step)] = 1
			}
			applied = stored
			same(t, fmt.Sprintf("round %d", round), got, model)
			f.releaseOverwrites()
		}
		f.converge(follower, model)
		warehouse, err := tablestore.Open(f.ctx, f.location)
		harness.Check(t, err)
		defer func() { harness.Check(t, warehouse.Close()) }()
		report, err := admin.Verify(f.ctx, warehouse, tableName, admin.VerifyOptions{})
		harness.Check(t, err)
		if len(report.Findings) > 0 {
			t.Errorf("verify finds %v", report.Findings)
		}
		t.Logf("kills: %v; steps: %v", killed, applied)
	})
}

// releaseOverwrites lets expiry go on, which a killed overwrite holds back for a day.
func (f *fixture) releaseOverwrites() {
	f.t.Helper()
	consumers, err := admin.Consumers(f.ctx, f.table)
	harness.Check(f.t, err)
	for _, consumer := range consumers {
		if strings.HasPrefix(consumer.Name, "tablestore-overwrite-") {
			harness.Check(f.t, admin.DeleteConsumer(f.ctx, f.table, consumer.Name))
		}
	}
}

// recovered returns the rows and the source positions that a new process finds.
func (f *fixture) recovered() (rows, map[string]int) {
	f.t.Helper()
	warehouse, err := tablestore.Open(f.ctx, f.location)
	harness.Check(f.t, err)
	defer func() { harness.Check(f.t, warehouse.Close()) }()
	fresh := *f
	fresh.table, err = warehouse.Table(f.ctx, tableName)
	harness.Check(f.t, err)
	positions := func() map[string]int {
		steps := map[string]int{}
		for _, source := range victims {
			steps[source] = fresh.position(source)
		}
		return steps
	}
	for {
		// A server may still be completing a dead process's last request.
		before, got := positions(), fresh.scan()
		if maps.Equal(positions(), before) {
			return got, before
		}
	}
}

func TestZombieWriterAcknowledgesNothingThatIsLost(t *testing.T) {
	onEveryBackend(t, func(t *testing.T, b backend) {
		if b == disk {
			pausedWriterKeepsTheDisk(t)
			return
		}
		random := rand.New(rand.NewPCG(*seed, 1))
		for _, successorLeaves := range []bool{false, true} {
			f := b.create(t, summed, busy, forgetful)
			zombie := f.start("writer", "zombie")
			zombie.await(3)
			dawdle(random, 40*time.Millisecond)
			zombie.signal(syscall.SIGSTOP)

			successor := f.writer(tablestore.Takeover())
			atTakeover := f.position("zombie")
			steps := f.writeUntilTrimmed(successor, "successor")
			if b == s3 && len(f.list("log/"+f.table.Schema().Options["tablestore.uuid"]+"/trim")) == 0 {
				t.Fatal("the log has not been trimmed")
			}
			if successorLeaves {
				harness.Check(t, successor.Close(f.ctx))
			}
			zombie.signal(syscall.SIGCONT)
			zombie.exitWith(exitFenced)
			if zombie.acknowledged() > atTakeover {
				t.Fatalf("the zombie acknowledged step %d, but was displaced at %d", zombie.acknowledged(), atTakeover)
			}
			if !successorLeaves {
				steps++
				f.write(successor, rowsOfStep("successor", steps))
				harness.Check(t, successor.Close(f.ctx))
			}
			same(t, "the table", f.at(f.location).scan(), rows{}.addSteps("zombie", 0, atTakeover).addSteps("successor", 0, steps))
		}
	})
}

// writeUntilTrimmed writes and flushes until its own first write has expired, and then some.
func (f *fixture) writeUntilTrimmed(writer *tablestore.Writer, source string) (steps int) {
	f.t.Helper()
	step := func() tablestore.Position {
		steps++
		after := f.write(writer, rowsOfStep(source, steps))
		harness.Check(f.t, f.table.Flush(f.ctx))
		return after
	}
	first := step()
	eventually(f.t, "expiry", func() bool {
		step()
		return errors.Is(firstError(f.ctx, f.table, tablestore.FromPosition(first)), tablestore.ErrExpired)
	})
	for range 3 {
		step()
	}
	return steps
}

func firstError(ctx context.Context, table *tablestore.Table, from tablestore.StreamOption) error {
	for _, err := range table.Stream(ctx, from, tablestore.UntilCaughtUp()) {
		return err
	}
	return nil
}

func pausedWriterKeepsTheDisk(t *testing.T) {
	f := disk.create(t, summed, busy, forgetful)
	paused := f.start("writer", "paused")
	paused.await(3)
	paused.signal(syscall.SIGSTOP)
	_, err := f.table.Writer(f.ctx, tablestore.Takeover())
	wantError(t, "a second writer", err, tablestore.ErrConflict)
	// Transactions still flush its log, and expire all that it knows.
	const commits = 10
	for step := range commits {
		f.commit(rowsOfStep("other", step+1))
	}
	harness.Check(t, admin.Compact(f.ctx, f.table, admin.CompactOptions{Full: true}))
	paused.signal(syscall.SIGCONT)
	paused.await(10)
	paused.finish()
	same(t, "the table", f.at(f.location).scan(), rows{}.addSteps("paused", 0, paused.acknowledged()).addSteps("other", 0, commits))
}

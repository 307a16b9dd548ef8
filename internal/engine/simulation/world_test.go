package simulation

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/internal/faults"
	"github.com/tablestore/tablestore/schema"
)

const (
	root      = "/warehouse"
	tableName = "t"
	// patience is far more simulated time than a history needs.
	patience = time.Hour
)

// world is one history: a store, the processes on it, and the model.
type world struct {
	seed    uint64
	plan    plan
	began   time.Time
	objects objects
	disk    *faults.Disk // nil on an object store
	// inFlight counts the requests that are yet to arrive.
	inFlight sync.WaitGroup

	mu sync.Mutex // guards all below, and is never held over a call to the engine
	model
	outcome
	processes []*process
	names     *rand.ChaCha8
}

// outcome is what is left of a history.
type outcome struct {
	violations []string
	journal    []string
	// events counts faults and finished steps by kind.
	events map[string]int
	// fingerprint covers the time and result of every storage operation.
	fingerprint uint64
}

// simulate plays a seed's history. It must run in a synctest bubble.
func simulate(seed uint64) outcome {
	r := rand.New(rand.NewPCG(seed, 1))
	w := &world{seed: seed, plan: newPlan(r), began: time.Now(), objects: newObjects(), outcome: outcome{events: map[string]int{}}}
	if w.plan.onDisk {
		w.disk = faults.NewDisk(seed)
	}
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	w.names = rand.NewChaCha8(key)
	uuid.SetRand(w)
	defer uuid.SetRand(nil)
	w.note("plan", "on disk: %t, %+v, %v", w.plan.onDisk, w.plan.rates, w.plan.options)

	w.create()
	stuck := time.AfterFunc(patience, func() { panic(fmt.Sprintf("the history does not end; %s", howToReplay(seed))) })
	var actors []*actor
	var running sync.WaitGroup
	for _, role := range w.plan.cast {
		a := w.newActor(role.name)
		actors = append(actors, a)
		running.Go(func() { a.play(role) })
	}
	running.Wait()
	w.inFlight.Wait()
	stuck.Stop()
	if w.disk != nil && r.IntN(2) == 0 {
		w.cutPower()
	}
	w.audit(actors, r.IntN(4) == 0)
	return w.outcome
}

// Read is the source of the UUIDs in file names.
func (w *world) Read(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.names.Read(p)
}

func (w *world) create() {
	p := w.start("creator", true)
	defer p.stop()
	columns, err := schema.ParseColumns(fixedColumns)
	if err == nil {
		_, err = p.warehouse.CreateTable(p.life, tableName, schema.Definition{
			Columns: columns, PrimaryKey: []string{"region", "side", "k"}, PartitionBy: []string{"region", "side"}, Options: w.plan.options,
		})
	}
	p.ok("create", err)
}

// audit ends the faults. The table must then hold what the model allows, and
// take every kind of work again without any repair.
func (w *world) audit(actors []*actor, withOrphans bool) {
	a := w.newActor("auditor")
	a.calm = true
	defer a.leave()
	if !a.open() {
		return
	}
	a.checkFinal()
	a.ownLog()
	for _, other := range actors {
		a.catchUp(other.replica)
	}
	if withOrphans {
		a.leave()
		if w.oversleep(a.removeOrphans); !a.open() {
			return
		}
	}
	for _, other := range actors {
		a.readTags(other.tags)
	}
	a.checkFinal()
	a.leave()
	if !a.open() {
		return
	}
	if report, err := admin.Verify(a.ctx, a.warehouse, tableName, admin.VerifyOptions{}); a.ok("verify", err) {
		for _, finding := range report.Findings {
			// An overwrite that dies as it begins may leave a consumer that held nothing.
			if !strings.Contains(finding.File, "consumer-tablestore-overwrite-") {
				w.violate("verify", "%+v", finding)
			}
		}
	}
}

func (w *world) cutPower() {
	w.mu.Lock()
	processes := slices.Clone(w.processes)
	w.mu.Unlock()
	for _, p := range processes {
		p.end()
	}
	w.disk.PowerCut()
}

func (w *world) note(who, format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.journal = append(w.journal, fmt.Sprintf("%9.3f %-13s ", time.Since(w.began).Seconds(), who)+fmt.Sprintf(format, args...))
}

func (w *world) count(event string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.events[event]++
}

func (w *world) fault(kind, who string, op faults.Op) {
	w.count(kind)
	w.note(who, "fault: %s at %s %s", kind, op.Kind, op.Path)
}

func (w *world) traceOp(who string, op faults.Op, err error) {
	if *traceFlag {
		w.note(who, "    %s %s: %v", op.Kind, op.Path, err)
	}
	h := hash(hash(hash(uint64(time.Since(w.began)), who), string(op.Kind)), op.Path)
	if err != nil {
		h = ^h
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fingerprint += h
}

// violate records that a check, which it names, has failed.
func (w *world) violate(check, format string, args ...any) {
	text := check + ": " + fmt.Sprintf(format, args...)
	w.note("VIOLATION", "%s", text)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.violations = append(w.violations, text)
}

// actor does one job, in one process after another.
type actor struct {
	*world
	*process
	name  string
	rand  *rand.Rand
	calm  bool
	lives int
	// ctx is the present step's.
	ctx context.Context

	replica *replica
	tags    []tag
}

func (w *world) newActor(name string) *actor {
	return &actor{world: w, name: name, rand: rand.New(rand.NewPCG(w.seed, hash(0, name)))}
}

func (a *actor) play(role role) {
	defer a.leave()
	for range role.steps {
		a.rest(a.plan.pace)
		opened := a.open()
		if !opened && !a.open() { // faults make a first try fail often
			continue
		}
		a.impatiently(role.step)
		if a.chance(8) {
			a.leave()
		}
	}
}

// impatiently takes a step, and now and then gives up in the middle of it.
func (a *actor) impatiently(step func(*actor)) {
	if a.ctx = a.life; !a.calm && a.chance(12) {
		var cancel func()
		a.ctx, cancel = context.WithTimeout(a.life, untilTick(a.rand, upTo(a.rand, a.plan.pace)))
		defer cancel()
	}
	step(a)
}

func (a *actor) chance(oneIn int) bool { return a.rand.IntN(oneIn) == 0 }

func (a *actor) rest(longest time.Duration) {
	if !a.calm {
		time.Sleep(untilTick(a.rand, upTo(a.rand, longest)))
	}
}

// open makes sure that the actor has a live process with the table open.
func (a *actor) open() bool {
	if a.process != nil && !a.dead() && a.table != nil {
		return true
	}
	a.leave()
	a.lives++
	a.process = a.start(fmt.Sprintf("%s.%d", a.name, a.lives), a.calm)
	a.ctx, a.opened = a.life, a.now()
	var err error
	a.table, err = a.warehouse.Table(a.ctx, tableName)
	return a.ok("open", err)
}

func (a *actor) leave() {
	if a.process != nil {
		a.stop()
		a.process = nil
	}
}

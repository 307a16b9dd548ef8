package simulation

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"syscall"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/engine/bridge"
	"github.com/tablestore/tablestore/internal/faults"
	"github.com/tablestore/tablestore/internal/vfs"
)

// process shares nothing with another but the storage.
type process struct {
	*world
	name string
	// A calm process meets no fault and no delay.
	calm   bool
	key    uint64
	counts map[uint64]uint64
	mount  vfs.FS
	life   context.Context
	end    context.CancelFunc

	warehouse *tablestore.Warehouse
	table     *tablestore.Table
	opened    moment
}

func (w *world) start(name string, calm bool) *process {
	p := &process{world: w, name: name, calm: calm, key: hash(w.seed*0x9e3779b97f4a7c15, name), counts: map[uint64]uint64{}}
	p.life, p.end = context.WithCancel(context.Background())
	store := faults.Store(w.objects, p.hook)
	if w.disk != nil {
		p.mount = w.disk.Mount()
		store = blob.OnDisk(faults.FS(p.mount, p.hook), root)
	}
	var err error
	p.warehouse, err = tablestore.Open(p.life, root, on(store), tablestore.WithLogger(slog.New(background{p})))
	if err != nil {
		panic(err) // opening touches no storage
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.processes = append(w.processes, p)
	return p
}

// on makes a warehouse use a store in place of its location.
func on(store blob.Store) tablestore.Option {
	return bridge.WrapStore(func(blob.Store) blob.Store { return store }).(tablestore.Option)
}

func (p *process) dead() bool { return p.life.Err() != nil }

// kill cuts the process off from the storage. Its goroutines run on until stop, to no effect.
func (p *process) kill() {
	if p.end(); p.disk != nil {
		p.disk.Kill(p.mount)
	}
}

func (p *process) stop() {
	p.ok("close", p.warehouse.Close(), tablestore.ErrUnclear)
	p.kill()
}

// ok reports whether a call succeeded. An error must come from a fault, or be
// one of those that the call may meet in a race. No fault excuses ErrCorrupt.
func (p *process) ok(call string, err error, races ...error) bool {
	if err == nil {
		return true
	}
	p.note(p.name, "%s: %v", call, err)
	is := func(target error) bool { return errors.Is(err, target) }
	// By text, since the engine flattens causes that would mislead a caller.
	mentions := func(cause error) bool { return strings.Contains(err.Error(), cause.Error()) }
	faulted := !p.calm && slices.ContainsFunc([]error{faults.ErrInjected, syscall.ENOSPC, syscall.EIO, context.Canceled, context.DeadlineExceeded}, mentions)
	switch {
	case p.dead():
	case is(tablestore.ErrCorrupt):
		p.violate("corrupt", "%s: %s: %v", p.name, call, err)
	case faulted || slices.ContainsFunc(races, is):
	case is(tablestore.ErrExpired):
		p.violate("expired early", "%s: %s: %v", p.name, call, err)
	default:
		p.violate("unexplained error", "%s: %s: %v", p.name, call, err)
	}
	return false
}

// background holds the errors that a process logs to the same standard as those it returns.
type background struct{ p *process }

func (b background) Enabled(context.Context, slog.Level) bool { return true }
func (b background) WithAttrs([]slog.Attr) slog.Handler       { return b }
func (b background) WithGroup(string) slog.Handler            { return b }

func (b background) Handle(_ context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if err, failed := attr.Value.Any().(error); failed {
			b.p.ok(record.Message, err, tablestore.ErrUnclear, tablestore.ErrExpired)
		}
	}
	return nil
}

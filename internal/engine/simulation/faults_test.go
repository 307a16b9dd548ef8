package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tablestore/tablestore/internal/faults"
)

// Each storage operation ends just after a tick, at a nanosecond of its own.
// That orders all of them, and swallows the engine's unseeded retry jitter.
const tick = 20 * time.Millisecond

// rates are the chances of each fault, for one ordinary operation.
type rates struct {
	fail, pause, kill, powerCut float64
	// decisive is how much likelier they are where a protocol is decided.
	decisive     float64
	longestPause time.Duration
}

func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// untilTick returns the time to a moment that is at least d away.
func untilTick(r *rand.Rand, d time.Duration) time.Duration {
	now := time.Now()
	return now.Add(d).Truncate(tick).Add(tick + time.Duration(r.Int64N(int64(time.Millisecond)))).Sub(now)
}

func upTo(r *rand.Rand, d time.Duration) time.Duration { return time.Duration(r.Int64N(int64(d))) }

// hash is FNV-1a that skips what is random in a file's name.
func hash(h uint64, text string) uint64 {
	text, _, _ = strings.Cut(text, "/yield/")
	for i := 0; i < len(text); i++ {
		if i+36 <= len(text) && text[i+8] == '-' && text[i+13] == '-' && text[i+18] == '-' && text[i+23] == '-' {
			i += 35
			continue
		}
		h = (h ^ uint64(text[i])) * 1099511628211
	}
	return h
}

// dice depend on what an operation is and on how often its process has made it,
// but not on the order in which goroutines happen to run.
func (p *process) dice(op faults.Op) *rand.Rand {
	key := hash(hash(p.key, string(op.Kind)), op.Path)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counts[key]++
	return rand.New(rand.NewPCG(key, p.counts[key]*0x9e3779b97f4a7c15))
}

func changes(op faults.Op) bool {
	switch op.Kind {
	case faults.Get, faults.Stat, faults.List, faults.Open, faults.Read:
		return false
	}
	return true
}

// decisive reports whether an operation publishes, secures or withdraws something.
func decisive(op faults.Op) bool {
	switch op.Kind {
	case faults.PutIfAbsent, faults.Link, faults.Put:
		return true
	case faults.Sync:
		return strings.HasSuffix(op.Path, ".log") || strings.Contains(op.Path, "/bucket-")
	case faults.SyncDir:
		return strings.HasSuffix(op.Path, "/snapshot") || strings.HasSuffix(op.Path, "/schema")
	case faults.Delete:
		return strings.Contains(op.Path, "/snapshot-")
	}
	return false
}

// hook stands between a process and the storage.
func (p *process) hook(ctx context.Context, op faults.Op, do func() error) (err error) {
	if p.calm {
		return do()
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r, odds, weight := p.dice(op), p.plan.rates, 1.0
	if decisive(op) {
		weight = odds.decisive
	}
	strikes := func(chance float64) bool { return r.Float64() < chance*weight }
	defer func() { p.traceOp(p.name, op, err) }()

	var delay time.Duration
	if strikes(odds.pause) {
		delay = upTo(r, odds.longestPause)
		p.fault("pause", p.name, op)
	} else if r.IntN(8) == 0 {
		delay = upTo(r, 4*tick)
	}
	arrives := time.Now().Add(untilTick(r, delay))
	remoteWrite := p.disk == nil && changes(op) && op.Kind != faults.Create && op.Kind != faults.Write
	if !sleep(ctx, time.Until(arrives)) {
		if remoteWrite && !p.dead() && r.IntN(2) == 0 {
			return p.arriveLate(op, time.Until(arrives), do)
		}
		return ctx.Err()
	}
	switch {
	case p.dead():
		return faults.ErrInjected
	case strikes(odds.kill):
		p.fault("kill", p.name, op)
		p.kill()
		return faults.ErrInjected
	case strikes(odds.powerCut):
		p.fault("power cut", p.name, op)
		p.cutPower()
		return faults.ErrInjected
	case !strikes(odds.fail):
		if err = do(); remoteWrite && strikes(odds.pause/2) {
			p.fault("slow reply", p.name, op)
			time.Sleep(untilTick(r, upTo(r, odds.longestPause)))
		}
		return err
	}
	switch form := r.IntN(4); {
	case remoteWrite && form == 0:
		return p.arriveLate(op, untilTick(r, upTo(r, odds.longestPause)), do)
	case remoteWrite && form == 1:
		p.fault("lost request", p.name, op)
		return faults.ErrNoReply
	case remoteWrite && form == 2:
		p.fault("lost reply", p.name, op)
		_ = do() // nobody hears the answer
		return faults.ErrNoReply
	case p.disk != nil && (op.Kind == faults.Sync || op.Kind == faults.SyncDir):
		p.fault("failed sync", p.name, op)
	default:
		p.fault("error", p.name, op)
	}
	return fmt.Errorf("%s %s: %w", op.Kind, op.Path, faults.ErrInjected)
}

// arriveLate lets a request take effect after its sender has given up on it.
func (p *process) arriveLate(op faults.Op, after time.Duration, do func() error) error {
	p.fault("late arrival", p.name, op)
	p.update(func() { p.lateSave = p.lateSave || strings.HasSuffix(op.Path, "/consumer-consumer") })
	p.inFlight.Go(func() {
		time.Sleep(after)
		p.traceOp(p.name+" (late)", op, do())
	})
	return faults.ErrNoReply
}

// fillDisk leaves no room on the disk for a while.
func (a *actor) fillDisk() {
	a.rest(10 * time.Second)
	a.fault("full disk", a.name, faults.Op{})
	a.disk.SetCapacity(1)
	a.rest(3 * time.Second)
	a.disk.SetCapacity(0)
}

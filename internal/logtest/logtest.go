// Package logtest is the conformance suite that every log back end must pass.
package logtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore/internal/errs"
	"github.com/tablestore/tablestore/internal/logstore"
)

// Backend is a back end under test.
type Backend struct {
	// New returns a function that opens one new, empty log, each time as another
	// process would. The suite closes the handles.
	New func(t *testing.T) (open func() logstore.Log)
	// Locks means that a running owner cannot be displaced.
	Locks bool
	// Created means that a log has to be created, so a dropped one is missing, not empty.
	Created bool
}

// Run runs the suite.
func Run(t *testing.T, b Backend) {
	tests := map[string]func(suite){
		"Empty": empty, "ReadsBack": readsBack, "Reopen": reopen, "Follow": follow, "Trim": trim,
		"SecondOwner": secondOwner, "FailureIsFinal": failureIsFinal, "ShortLog": shortLog, "Drop": drop,
		"LargeRecord": largeRecord,
	}
	if !b.Locks {
		tests["PausedOwner"], tests["BusyOwner"] = pausedOwner, busyOwner
		tests["RacingOwners"] = racingOwners
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			test(suite{T: t, ctx: ctx, locks: b.Locks, created: b.Created, handle: b.New(t)})
		})
	}
}

type suite struct {
	*testing.T
	ctx     context.Context
	locks   bool
	created bool
	handle  func() logstore.Log
}

func (s suite) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) wantError(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got error %v, want %v", err, want)
	}
}

func (s suite) open() logstore.Log {
	log := s.handle()
	s.Cleanup(func() { s.check(log.Close()) })
	return log
}

func (s suite) own(owner logstore.Owner) logstore.Appender {
	s.Helper()
	a, err := s.open().Own(s.ctx, owner)
	s.check(err)
	s.Cleanup(func() { _ = a.Close(context.Background()) })
	return a
}

func (s suite) reader(from int64) logstore.Reader {
	r := s.open().Open(from)
	s.Cleanup(func() { s.check(r.Close()) })
	return r
}

// append writes one record of each size.
func (s suite) append(a logstore.Appender, sizes ...int) (records []logstore.Record) {
	s.Helper()
	for _, size := range sizes {
		before := a.End()
		data := bytes.Repeat(fmt.Appendf(nil, "%d,", before), size)[:size]
		r, err := a.Append(s.ctx, data)
		s.check(err)
		if r.Offset < before || r.Next <= r.Offset || r.Next != a.End() || !bytes.Equal(r.Data, data) {
			s.Fatalf("the record spans [%d, %d), and the end moved from %d to %d", r.Offset, r.Next, before, a.End())
		}
		records = append(records, r)
	}
	return records
}

// wantRecords reads exactly these records and then the end.
func (s suite) wantRecords(r logstore.Reader, want []logstore.Record) {
	s.Helper()
	var got []logstore.Record
	for range want {
		record, err := r.Next(s.ctx)
		s.check(err)
		got = append(got, record)
	}
	_, err := r.Next(s.ctx)
	s.wantError(err, io.EOF)
	for i, g := range got { // compared late, to catch a reused buffer
		if w := want[i]; g.Offset != w.Offset || g.Next != w.Next || !bytes.Equal(g.Data, w.Data) {
			s.Fatalf("record %d is [%d, %d) %.20q, want [%d, %d) %.20q", i, g.Offset, g.Next, g.Data, w.Offset, w.Next, w.Data)
		}
		if len(g.Data) > 0 && uintptr(unsafe.Pointer(&g.Data[0]))%8 != 0 {
			s.Fatalf("record %d is not aligned", i)
		}
	}
}

func (s suite) wantEnd(log logstore.Log, from, want int64) {
	s.Helper()
	end, err := log.Bounds(s.ctx, from)
	s.check(err)
	if end != want {
		s.Fatalf("Bounds(%d) = %d, want %d", from, end, want)
	}
}

func repeat(n, size int) []int {
	sizes := make([]int, n)
	for i := range sizes {
		sizes[i] = size + i
	}
	return sizes
}

func empty(s suite) {
	s.wantEnd(s.open(), 0, 0)
	r := s.reader(0)
	s.wantRecords(r, nil)
	s.check(s.open().Trim(s.ctx, 0))
	s.check(s.own(logstore.Owner{Name: "a"}).Close(s.ctx))
	s.wantEnd(s.open(), 0, 0)
	s.wantRecords(r, nil)
}

func readsBack(s suite) {
	a, watcher := s.own(logstore.Owner{Name: "a"}), s.open()
	var records []logstore.Record
	for _, size := range []int{1, 0, 7, 8, 9, 4096, 120_001, 3, 300_000, 5} {
		records = append(records, s.append(a, size)...)
		s.wantEnd(watcher, 0, a.End())
	}
	s.wantRecords(s.reader(0), records)
	for i, r := range records {
		s.wantRecords(s.reader(r.Next), records[i+1:])
		s.wantEnd(s.open(), r.Next, a.End())
	}
}

func largeRecord(s suite) {
	records := s.append(s.own(logstore.Owner{Name: "a"}), 10, 5<<20+1, 10)
	s.wantRecords(s.reader(0), records)
	s.check(s.open().Trim(s.ctx, records[1].Next))
	s.wantRecords(s.reader(records[1].Next), records[2:])
}

func reopen(s suite) {
	var records []logstore.Record
	var end int64
	r := s.reader(0)
	for i, n := range []int{3, 0, 0, 2, 0} {
		a := s.own(logstore.Owner{Name: fmt.Sprint("owner", i), From: end * int64(i%2)})
		if a.End() != end {
			s.Fatalf("owner %d starts at %d, want %d", i, a.End(), end)
		}
		added := s.append(a, repeat(n, 10)...)
		records, end = append(records, added...), a.End()
		s.check(a.Close(s.ctx))
		_, err := a.Append(s.ctx, []byte("late"))
		s.wantError(err, errs.Closed)
		s.wantRecords(r, added)
		s.wantEnd(s.open(), 0, end)
	}
	s.wantRecords(s.reader(0), records)
}

func follow(s suite) {
	r := s.reader(0)
	s.wantRecords(r, nil)
	brief, cancel := context.WithTimeout(s.ctx, 20*time.Millisecond)
	defer cancel()
	for spins := 0; r.Wait(brief) == nil; spins++ {
		if spins > 5 {
			s.Fatal("Wait does not block on an idle log")
		}
	}
	const count = 100
	var g errgroup.Group
	g.Go(func() error {
		for i := 0; i < count; {
			record, err := r.Next(s.ctx)
			switch {
			case errors.Is(err, io.EOF):
				err = r.Wait(s.ctx)
			case err == nil && len(record.Data) != 100+i:
				err = fmt.Errorf("record %d has %d bytes", i, len(record.Data))
			default:
				i++
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	s.append(s.own(logstore.Owner{Name: "a"}), repeat(count, 100)...)
	s.check(g.Wait())
}

func trim(s suite) {
	a, log := s.own(logstore.Owner{Name: "a"}), s.open()
	records := s.append(a, repeat(30, 500)...)
	slow := s.reader(0)
	_, err := slow.Next(s.ctx)
	s.check(err)
	point := records[19].Next
	s.check(log.Trim(s.ctx, point))
	s.check(log.Trim(s.ctx, records[3].Next))
	for _, from := range []int64{0, records[10].Next, records[18].Next} {
		_, err := s.reader(from).Next(s.ctx)
		s.wantError(err, errs.Expired)
	}
	s.wantRecords(s.reader(point), records[20:])
	s.wantEnd(s.open(), 0, a.End())
	for _, want := range records[1:] { // it may still have them, but never skips one
		got, err := slow.Next(s.ctx)
		if err != nil {
			s.wantError(err, errs.Expired)
			break
		}
		if got.Offset != want.Offset {
			s.Fatalf("got offset %d, want %d", got.Offset, want.Offset)
		}
	}
	end := a.End()
	s.check(a.Close(s.ctx))
	s.check(log.Trim(s.ctx, end))
	s.wantEnd(s.open(), 0, end)
	more := s.append(s.own(logstore.Owner{Name: "b"}), 10)
	s.wantRecords(s.reader(end), more)
	info, err := logstore.Describe(s.ctx, s.open())
	s.check(err)
	if _, ok := log.(logstore.Describer); info.End != more[0].Next || ok && (info.First != end || info.Owner != "b") {
		s.Fatalf("Describe = %+v, want [%d, %d) owned by b", info, end, more[0].Next)
	}
}

func secondOwner(s suite) {
	first := s.own(logstore.Owner{Name: "first"})
	records := s.append(first, 10)
	refused := []logstore.Owner{{Name: "second"}}
	if s.locks {
		refused = append(refused, logstore.Owner{Name: "first"}, logstore.Owner{Name: "second", Takeover: true})
	}
	for _, owner := range refused {
		_, err := s.open().Own(s.ctx, owner)
		s.wantError(err, errs.Conflict)
		if !strings.Contains(err.Error(), `"first"`) {
			s.Fatalf("%q does not name the owner", err)
		}
		records = append(records, s.append(first, 10)...)
	}
	s.wantRecords(s.reader(0), records)
}

func failureIsFinal(s suite) {
	a := s.own(logstore.Owner{Name: "a"})
	cancelled, cancel := context.WithCancel(s.ctx)
	cancel()
	_, err := a.Append(cancelled, []byte("x"))
	s.wantError(err, context.Canceled)
	if _, err := a.Append(s.ctx, []byte("y")); err == nil {
		s.Fatal("Append succeeded after a failure")
	}
}

func shortLog(s suite) {
	a := s.own(logstore.Owner{Name: "a"})
	s.append(a, 10)
	beyond := a.End() + 800
	s.check(a.Close(s.ctx))
	_, err := s.open().Bounds(s.ctx, beyond)
	s.wantError(err, errs.Corrupt)
	_, err = s.reader(beyond).Next(s.ctx)
	s.wantError(err, errs.Corrupt)
	_, err = s.open().Own(s.ctx, logstore.Owner{Name: "a", From: beyond})
	s.wantError(err, errs.Corrupt)
}

func drop(s suite) {
	a := s.own(logstore.Owner{Name: "a"})
	s.append(a, 10, 20)
	s.check(a.Close(s.ctx))
	s.check(s.open().Drop(s.ctx))
	s.check(s.open().Drop(s.ctx))
	if !s.created {
		s.wantEnd(s.open(), 0, 0)
		return
	}
	_, err := s.open().Bounds(s.ctx, 0)
	s.wantError(err, errs.Corrupt)
}

// pausedOwner wakes a displaced owner after all that followed it was trimmed.
func pausedOwner(s suite) {
	old := s.own(logstore.Owner{Name: "a"})
	for _, owner := range []logstore.Owner{{Name: "a"}, {Name: "b", Takeover: true}} {
		from := old.End()
		records := s.append(old, 10)
		successor := s.own(owner)
		records = append(records, s.append(successor, 10, 20, 30)...)
		s.wantRecords(s.reader(from), records)
		s.check(s.open().Trim(s.ctx, successor.End()))
		_, err := old.Append(s.ctx, []byte("lost"))
		s.wantError(err, errs.Fenced)
		_ = old.Close(s.ctx)
		_, err = s.open().Own(s.ctx, logstore.Owner{Name: "c"})
		s.wantError(err, errs.Conflict) // that Close did not speak for the successor
		old = successor
	}
}

// busyOwner displaces an owner that never pauses.
func busyOwner(s suite) {
	old := s.own(logstore.Owner{Name: "a"})
	acknowledged := s.append(old, 10)
	var g errgroup.Group
	g.Go(func() error {
		for {
			r, err := old.Append(s.ctx, []byte("busy"))
			if err != nil {
				return err
			}
			acknowledged = append(acknowledged, r)
		}
	})
	successor := s.own(logstore.Owner{Name: "b", Takeover: true})
	s.wantError(g.Wait(), errs.Fenced)
	s.wantRecords(s.reader(0), append(acknowledged, s.append(successor, 10)...))
}

// racingOwners claim a free log at once. The losers must not harm the winner.
func racingOwners(s suite) {
	var g errgroup.Group
	winners := make(chan logstore.Appender, 4)
	for i := range cap(winners) {
		log := s.open()
		g.Go(func() error {
			a, err := log.Own(s.ctx, logstore.Owner{Name: fmt.Sprint("owner", i)})
			if err == nil {
				winners <- a
			} else if errors.Is(err, errs.Conflict) {
				return nil
			}
			return err
		})
	}
	s.check(g.Wait())
	if len(winners) != 1 {
		s.Fatalf("%d writers own the log", len(winners))
	}
	a := <-winners
	s.wantRecords(s.reader(0), s.append(a, 10, 20))
	s.check(a.Close(s.ctx))
}

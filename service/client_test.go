package service

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
)

func TestWriteScanAndLookUp(t *testing.T) {
	r := start(t, Options{})
	r.equal(r.scanned(Query{}), "")
	r.put("a", 1, 2, 3)
	r.ok(r.client.Flush(r.ctx, "t"))
	r.put("b", 2)
	r.equal(r.scanned(Query{}), "1,a;2,b;3,a;")
	r.equal(r.scanned(Query{Columns: []string{"v"}, Where: "id > 1", Limit: new(int64(1))}), "b;")
	r.equal(r.scanned(Query{Snapshot: new(int64(1))}), "1,a;2,a;3,a;")
	r.equal(r.got("2"), "2,b;")
	rows, found, err := r.client.Lookup(r.ctx, "default.t", pairs("", 3, 9))
	r.ok(err)
	r.equal(fmt.Sprint(spell(rows), found), "3,a;(null),(null);[true false]")
	deleted, err := r.client.Delete(r.ctx, "t", "v = 'a'")
	r.ok(err)
	count, err := r.client.Count(r.ctx, Query{Table: "t"})
	r.ok(err)
	r.equal(fmt.Sprint(deleted, count), "2 1")
}

func TestErrorsKeepTheirKind(t *testing.T) {
	r := start(t, Options{MaxRequestBytes: 4096})
	c, ctx := r.client, r.ctx
	r.fails(failure(c.Get(ctx, "t", 1)), ErrNoRow, "no row")
	r.fails(failure(c.Get(ctx, "t", "x")), tablestore.ErrInvalid, "id")
	r.fails(failure(c.Get(ctx, "absent", 1)), tablestore.ErrNotFound, "absent")
	r.fails(failure(c.Write(ctx, "absent", pairs("a", 1))), tablestore.ErrNotFound, "absent")
	r.fails(failure(c.Write(ctx, "t", pairs("a", 1, -1))), tablestore.ErrInvalid, "id")
	r.fails(failure(c.Write(ctx, "t", pairs("a", make([]int64, 1000)...))), tablestore.ErrInvalid, "4096")
	r.fails(failure(c.Scan(ctx, Query{Table: "t", Where: "nope = 1"})), tablestore.ErrInvalid, "nope")
	d := r.definition("id INT")
	r.fails(failure(c.CreateTable(ctx, "t", d)), tablestore.ErrExists, "t")
	d.Options = map[string]string{logOption: "elsewhere"}
	r.fails(failure(c.CreateTable(ctx, "u", d)), ErrDenied, logOption)

	once := Advance{Source: "job", To: "1"}
	r.ok(failure(c.Write(ctx, "t", pairs("a", 1), once)))
	r.fails(failure(c.Write(ctx, "t", pairs("b", 1), once)), tablestore.ErrConflict, "job")
	position, err := c.SourcePosition(ctx, "t", "job")
	r.ok(err)
	r.equal(position+r.scanned(Query{}), "11,a;")
}

func TestTransactionIsAllOrNothing(t *testing.T) {
	r := start(t, Options{})
	begin := func(v string) *Txn {
		txn, err := r.client.Begin(r.ctx, "t")
		r.ok(err)
		r.ok(txn.Write(r.ctx, pairs(v, 1)))
		return txn
	}
	begin("aborted").Abort()
	refused := begin("refused")
	r.fails(errors.Join(refused.Write(r.ctx, pairs("", -1)), refused.Commit(r.ctx)), tablestore.ErrInvalid, "id")
	txn := begin("a")
	r.ok(txn.Write(r.ctx, pairs("a", 2)))
	r.until("only the last is open", func() bool { return len(r.server.requests) == 1 })
	r.equal(r.scanned(Query{}), "")
	r.ok(txn.Commit(r.ctx))
	r.equal(r.scanned(Query{}), "1,a;2,a;")
}

func TestEachGetSeesItsOwnWrite(t *testing.T) {
	r := start(t, Options{})
	var group errgroup.Group
	for id := range int64(16) {
		group.Go(func() error {
			for round := range 20 {
				want := fmt.Sprint(id, "/", round)
				if _, err := r.client.Write(r.ctx, "t", pairs(want, id)); err != nil {
					return err
				}
				if row, err := r.client.Get(r.ctx, "t", id); err != nil {
					return err
				} else if got := row.Value("v"); got != want {
					return fmt.Errorf("got %v after writing %s", got, want)
				}
			}
			return nil
		})
	}
	r.ok(group.Wait())
}

// changesOf returns a function that waits for the next rows, or the error.
func (r *running) changesOf(s Subscription) func() (string, error) {
	next, stop := iter.Pull2(r.client.Stream(r.ctx, s))
	r.Cleanup(stop)
	return func() (string, error) {
		changes, err, _ := next()
		if changes.Batch == nil {
			return "", err
		}
		return spell(changes.Batch), err
	}
}

func TestSubscriptionOutlivesAnAlter(t *testing.T) {
	r := start(t, Options{})
	r.put("a", 1)
	next := r.changesOf(Subscription{Table: "t"})
	expect := func(want string) {
		t.Helper()
		got, err := next()
		for got == "" && err == nil {
			got, err = next()
		}
		r.ok(err)
		r.equal(got, want)
	}
	expect("1,a,0;")
	r.equal(r.got(1), "1,a;")
	r.ok(r.openTable("t").Alter(r.ctx, schema.AddColumn("n", schema.Type{Kind: schema.Int})))
	r.ok(failure(r.client.Describe(r.ctx, "t")))
	r.put("b", 2)
	expect("2,b,(null),0;")
	r.equal(r.got(1), "1,a,(null);")
}

func TestConsumerResumesAfterWhatItConfirmed(t *testing.T) {
	r := start(t, Options{})
	follow := func(until string) (text string) {
		for changes, err := range r.client.Stream(r.ctx, Subscription{Table: "t", Consumer: "c", Once: true}) {
			r.ok(err)
			if text += spell(changes.Batch); text == until {
				break
			}
		}
		r.until("the stream has ended", func() bool { return len(r.server.requests) == 0 })
		return text
	}
	r.put("a", 1)
	r.equal(follow("never"), "1,a,0;")
	r.put("b", 2)
	r.equal(follow("2,b,0;"), "2,b,0;") // received, but not dealt with
	r.equal(follow("never"), "2,b,0;")
	r.equal(follow("never"), "")
}

func TestTransactionAdvancesSources(t *testing.T) {
	r := start(t, Options{})
	commit := func(from, to string, ids ...int64) error {
		txn, err := r.client.Begin(r.ctx, "t")
		r.ok(err)
		for _, id := range ids {
			r.ok(txn.Write(r.ctx, pairs(to, id)))
		}
		return txn.Commit(r.ctx, Advance{Source: "job", From: from, To: to})
	}
	r.ok(commit("", "a", 1, 2))
	r.ok(commit("a", "b"))
	r.fails(commit("a", "c", 3), tablestore.ErrConflict, "job")
	position, err := r.client.SourcePosition(r.ctx, "t", "job")
	r.ok(err)
	r.equal(position+" "+r.scanned(Query{}), "b 1,a;2,a;")
}

func TestTransactionOutlivesTheContextOfOneWrite(t *testing.T) {
	r := start(t, Options{})
	ended, end := context.WithCancel(r.ctx)
	txn, err := r.client.Begin(r.ctx, "t")
	r.ok(err)
	r.ok(txn.Write(ended, pairs("a", 1)))
	end()
	r.ok(txn.Commit(r.ctx))

	txn, err = r.client.Begin(r.ctx, "t")
	r.ok(err)
	r.fails(txn.Write(ended, pairs("b", 2)), context.Canceled, "")
	r.fails(txn.Commit(r.ctx), context.Canceled, "")
	r.equal(r.scanned(Query{}), "1,a;")
}

func TestLimitOfZeroGivesNoRows(t *testing.T) {
	r := start(t, Options{})
	r.put("a", 1, 2, 3)
	for limit, want := range map[int64]string{0: "0 ", 2: "2 1,a;2,a;"} {
		count, err := r.client.Count(r.ctx, Query{Table: "t", Limit: &limit})
		r.ok(err)
		r.equal(fmt.Sprint(count, " ", r.scanned(Query{Limit: &limit})), want)
	}
}

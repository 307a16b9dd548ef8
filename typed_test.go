package tablestore

import (
	"errors"
	"iter"
	"math"
	"net/netip"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablestore/tablestore/schema"
)

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func succeed(err error) { sure(0, err) }

// scribbler overwrites what it frees, so that a value that aliases a buffer shows.
type scribbler struct{ memory.Allocator }

func (s scribbler) Free(b []byte) { clear(b) }

// typedFixture returns a table keyed by id, whose allocator must end empty.
func typedFixture(t *testing.T, columns []schema.Field) (*Table, *Writer) {
	mem := memory.NewCheckedAllocator(scribbler{memory.NewGoAllocator()})
	warehouse := sure(Open(t.Context(), "mem://", WithAllocator(mem)))
	t.Cleanup(func() {
		succeed(warehouse.Close())
		mem.AssertSize(t, 0)
	})
	table := sure(warehouse.CreateTable(t.Context(), "t", schema.Definition{Columns: columns, PrimaryKey: []string{"id"}}))
	return table, sure(table.Writer(t.Context()))
}

func sqlFixture(t *testing.T, columns string) (*Table, *Writer) {
	return typedFixture(t, sure(schema.ParseColumns(columns)))
}

func gather[T any](items iter.Seq2[T, error]) (all []T) {
	for item, err := range items {
		all = append(all, sure(item, err))
	}
	return all
}

func lastError[T any](items iter.Seq2[T, error]) (err error) {
	for _, err = range items {
	}
	return err
}

func errorOf[T any](_ T, err error) error { return err }

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func refused(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want ErrInvalid that mentions %s", err, word)
		}
	}
}

type (
	label   string
	day     time.Time
	audited struct{ CreatedAt time.Time }
	place   struct {
		City string
		Zip  *int32
	}
	everything struct {
		ID int64
		audited
		Flag    bool
		Tiny    int8
		Count   uint32
		Ratio   float32
		Score   *float64
		Label   label
		Blob    []byte
		Hash    [4]byte
		Total   string        `tablestore:"amount,DECIMAL(38, 2)"`
		Day     day           `tablestore:",DATE"`
		Clock   time.Duration `tablestore:",TIME(3)"`
		Elapsed time.Duration
		Addr    netip.Addr
		TagIDs  []int16
		Home    place
		Trips   []*place
		Visits  map[string][]place
		Skipped chan int `tablestore:"-"`
	}
)

func TestTypedRoundTrip(t *testing.T) {
	ctx, columns := t.Context(), sure(ColumnsOf[everything]())
	same(t, columns[1].Name+" "+columns[15].Name, "created_at tag_ids")
	table, w := typedFixture(t, columns)
	typed := sure(Typed[everything](table))
	at, date := time.Date(2026, 3, 1, 2, 3, 4, 123456789, time.UTC), day(time.Date(1969, 7, 20, 0, 0, 0, 0, time.UTC))
	rows := []everything{
		{ID: 1, audited: audited{at}, Total: "0.00", Day: date},
		{
			ID: 2, audited: audited{at}, Flag: true, Tiny: -128, Count: math.MaxUint32, Ratio: 0.1, Score: new(2.5),
			Label: "é", Blob: []byte{0, 255}, Hash: [4]byte{1, 2, 3, 4}, Total: "-123456789012345678901234567890123456.78",
			Day: date, Clock: 90 * time.Minute, Elapsed: -time.Nanosecond, Addr: netip.MustParseAddr("127.0.0.1"),
			TagIDs: []int16{1, -2}, Home: place{"Oslo", new(int32(150))}, Trips: []*place{nil, {City: "Rome"}},
			Visits: map[string][]place{"a": {{City: "Bern"}}, "b": nil, "c": {}},
		},
		{ID: 3, audited: audited{at}, Total: "1.50", Day: date, Blob: []byte{}, TagIDs: []int16{}, Visits: map[string][]place{}},
	}
	succeed(typed.Upsert(ctx, w, rows...))
	for range 2 {
		same(t, gather(typed.Scan(ctx, Sorted())), rows)
		for _, row := range rows {
			same(t, sure(typed.Get(ctx, row.ID)), row)
		}
		for _, change := range gather(typed.Stream(ctx, UntilCaughtUp())) {
			same(t, change.Row, rows[change.Row.ID-1])
		}
		succeed(table.Flush(ctx))
	}
	for range typed.Scan(ctx) {
		break // must release the reader
	}

	before := sure(typed.Apply(ctx, w, []Change[everything]{{Row: rows[0]}}))
	succeed(typed.Delete(ctx, w, everything{ID: 1}, everything{ID: 2}))
	changes := gather(typed.Stream(ctx, FromPosition(before), UntilCaughtUp()))
	if len(changes) != 2 || changes[0].Kind != schema.Delete || changes[0].Position != "" || changes[1].Position == "" {
		t.Errorf("got %+v, want two deletes and then a position", changes)
	}
	same(t, errors.Is(errorOf(typed.Get(ctx, 1)), ErrNotFound), true)
}

func TestTypedRefusesMismatches(t *testing.T) {
	table, _ := sqlFixture(t, "id INT, total DECIMAL(5, 2), a_b INT, ab INT, home ROW<city INT>")
	type tree struct{ Children []tree }
	refused(t, errorOf(Typed[int](table)), "not a struct")
	refused(t, errorOf(Typed[struct{ Nope int }](table)), "field Nope")
	refused(t, errorOf(Typed[struct{ ID string }](table)), "field ID", `column "id"`)
	refused(t, errorOf(Typed[struct{ Total float64 }](table)), "field Total", "use a string")
	refused(t, errorOf(Typed[struct{ AB int }](table)), `"a_b" and "ab"`)
	refused(t, errorOf(Typed[struct{ ID, Id int }](table)), "field ID", "field Id")
	refused(t, errorOf(Typed[struct{ *place }](table)), "embedded pointer")
	refused(t, errorOf(Typed[struct{ Home struct{ City string } }](table)), "field Home", "field City")
	refused(t, errorOf(ColumnsOf[tree]()), "contains itself")
	refused(t, errorOf(ColumnsOf[struct{ F func() }]()), "field F")
	refused(t, errorOf(ColumnsOf[struct {
		N int `tablestore:",DATE"`
	}]()), "field N")
	refused(t, lastError(sure(Typed[struct{ ID int }](table)).Scan(t.Context(), Columns("id"))), "Columns")
}

func TestTypedLosesNothing(t *testing.T) {
	type row struct {
		ID    uint64
		Small int
		F     float64
		Total *string
		At    *time.Time
	}
	ctx := t.Context()
	table, w := sqlFixture(t, "id BIGINT, small SMALLINT, f FLOAT, total DECIMAL(5, 2), at TIMESTAMP(3)")
	typed := sure(Typed[row](table))
	for field, bad := range map[string]row{
		"ID": {ID: math.MaxUint64}, "Small": {Small: 1 << 15}, "F": {F: 0.1},
		"Total": {Total: new("1.234")}, "At": {At: new(time.Unix(0, 1))},
	} {
		refused(t, typed.Upsert(ctx, w, row{ID: 1}, bad), "field "+field, strings.ToLower(field))
	}
	same(t, sure(table.Count(ctx)), int64(0))

	succeed(typed.Upsert(ctx, w, row{ID: 1, Small: -1}))
	refused(t, errorOf(sure(Typed[struct{ Small uint }](table)).Get(ctx, 1)), "field Small", "-1")
	refused(t, lastError(sure(Typed[struct{ Total string }](table)).Scan(ctx)), "field Total", `column "total"`, "null")
}

func TestTypedFollowsTheSchema(t *testing.T) {
	type row struct{ ID, N int64 }
	ctx := t.Context()
	table, w := sqlFixture(t, "id INT, n INT")
	typed := sure(Typed[row](table))
	succeed(typed.Upsert(ctx, w, row{1, 1}))
	next, stop := iter.Pull2(typed.Stream(ctx))
	defer stop()
	pull := func() row {
		change, err, _ := next()
		return sure(change, err).Row
	}
	same(t, pull(), row{1, 1})
	same(t, sure(typed.Get(ctx, 1)), row{1, 1})

	succeed(table.engine.Alter(ctx, schema.WidenColumn("n", schema.Type{Kind: schema.BigInt}),
		schema.AddColumn("note", schema.Type{Kind: schema.VarChar}), schema.MoveColumn("note", "")))
	succeed(typed.Upsert(ctx, w, row{2, 1 << 40}))
	same(t, pull(), row{2, 1 << 40})
	same(t, sure(typed.Get(ctx, 1)), row{1, 1})
	same(t, gather(typed.Scan(ctx, Sorted())), []row{{1, 1}, {2, 1 << 40}})

	// A struct that has the new column reads the history from before it.
	type newer struct {
		ID   int
		Note *string
	}
	same(t, len(gather(sure(Typed[newer](table)).Stream(ctx, FromEarliest(), UntilCaughtUp()))), 2)

	succeed(table.engine.Alter(ctx, schema.DropColumn("n")))
	refused(t, errorOf(typed.Get(ctx, 1)), "field N")
}

func TestTypedAllocatesNothingPerRow(t *testing.T) {
	type row struct {
		ID   int64
		F    float64
		At   time.Time
		Pair struct{ A, B int32 }
	}
	ctx, rows := t.Context(), make([]row, 20_000)
	for i := range rows {
		rows[i] = row{ID: int64(i), At: time.Unix(int64(i), 0)}
	}
	table, w := typedFixture(t, sure(ColumnsOf[row]()))
	typed := sure(Typed[row](table))
	for name, run := range map[string]func(){
		"Scan":   func() { succeed(lastError(typed.Scan(ctx))) },
		"Stream": func() { succeed(lastError(typed.Stream(ctx, UntilCaughtUp()))) },
	} {
		if n := testing.AllocsPerRun(1, func() { succeed(typed.Upsert(ctx, w, rows...)); run() }); n > float64(len(rows)/4) {
			t.Errorf("Upsert and %s of %d rows made %v allocations", name, len(rows), n)
		}
	}
	succeed(w.Close(ctx))
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return // the race detector empties pools at random
	}
	plain := testing.AllocsPerRun(100, func() { sure(table.Get(ctx, 7)) })
	if n := testing.AllocsPerRun(100, func() { sure(typed.Get(ctx, 7)) }); n > plain {
		t.Errorf("Get made %v allocations, and %v without a struct", n, plain)
	}
}

package compat_test

import (
	"fmt"
	"strings"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	"github.com/tablestore/tablestore/schema"
)

// Each recipe leaves rows in compacted files, in level 0 and in the log. In
// rows, "_op" is 0 for +I, 1 for -U, 2 for +U and 3 for -D.
var recipes = []func(*builder){
	everyType, everyKeyType, oddPartitions, manyBlocks, lateData, partialUpdates, aggregates, evolved,
	func(b *builder) { history(b, "segments") },
	func(b *builder) { history(b, "objects") },
}

func list(rows ...string) string { return "[" + strings.Join(rows, ",") + "]" }

// with adds members to a row.
func with(members, row string) string { return "{" + members + "," + row[1:] }

func everyType(b *builder) {
	b.create("default.types", "id INT, flag BOOLEAN, i8 TINYINT, i16 SMALLINT, i32 INT, i64 BIGINT, f32 FLOAT, f64 DOUBLE, "+
		"d9 DECIMAL(9,2), d18 DECIMAL(18,0), d38 DECIMAL(38,10), c CHAR(3), vc VARCHAR(5), s STRING, bin BINARY(2), vb VARBINARY(4), raw BYTES, "+
		"day DATE, clock TIME(3), ts0 TIMESTAMP(0), ts3 TIMESTAMP(3), ts6 TIMESTAMP(6), ts9 TIMESTAMP(9), "+
		"ltz3 TIMESTAMP(3) WITH LOCAL TIME ZONE, ltz6 TIMESTAMP(6) WITH LOCAL TIME ZONE, ltz9 TIMESTAMP(9) WITH LOCAL TIME ZONE, "+
		"items ARRAY<INT>, pairs MAP<STRING, DOUBLE>, bag MULTISET<STRING>, deep ROW<n INT, lines ARRAY<ROW<sku STRING, sizes MAP<INT, ARRAY<DATE>>>>>",
		schema.Definition{PrimaryKey: []string{"id"}})
	values := []string{
		`{"flag":null}`,
		`{"flag":false,"i8":-128,"i16":-32768,"i32":-2147483648,"i64":-9223372036854775808,"f32":"-Inf","f64":-1.7976931348623157e308,
		"d9":"-9999999.99","d18":"-999999999999999999","d38":"-9999999999999999999999999999.9999999999","c":"a b","vc":"","s":"",
		"bin":"AAA=","vb":"","raw":"","day":"0001-01-01","clock":"00:00:00.000","ts0":"0001-01-01T00:00:00","ts3":"0001-01-01T00:00:00.001",
		"ts6":"1969-12-31T23:59:59.999999","ts9":"1677-09-22T00:00:00.000000001","ltz3":"1969-12-31T23:59:59.999Z",
		"ltz6":"0001-01-01T00:00:00.000001Z","ltz9":"1969-12-31T23:59:59.999999999Z","items":[],"pairs":[],"bag":[],"deep":{"n":null,"lines":[]}}`,
		`{"flag":true,"i8":127,"i16":32767,"i32":2147483647,"i64":9223372036854775807,"f32":3.4028235e38,"f64":"+Inf",
		"d9":"9999999.99","d18":"999999999999999999","d38":"9999999999999999999999999999.9999999999","c":"äöü","vc":"日本語🙂!",
		"s":"\u0000 \"quoted\"\r\n` + strings.Repeat("long ", 16) + `","bin":"//8=","vb":"AP8A/w==","raw":"gAB/","day":"9999-12-31","clock":"23:59:59.999",
		"ts0":"9999-12-31T23:59:59","ts3":"9999-12-31T23:59:59.999","ts6":"9999-12-31T23:59:59.999999","ts9":"2262-04-11T23:47:16.854775807",
		"ltz3":"9999-12-31T23:59:59.999Z","ltz6":"2024-02-29T12:00:00.123456Z","ltz9":"2024-02-29T12:00:00.123456789Z",
		"items":[1,null,-1],"pairs":[{"key":"","value":null},{"key":"pi","value":3.14}],"bag":[{"key":"twice","value":2}],
		"deep":{"n":7,"lines":[null,{"sku":null,"sizes":null},{"sku":"x","sizes":[{"key":1,"value":["1970-01-01",null]},{"key":2,"value":null}]}]}}`,
		`{"f32":"NaN","f64":"-0"}`,
		`{"f32":1e-45,"f64":5e-324,"d9":"0.01","d38":"-0.0000000001"}`,
	}
	numbered := func(from int, more string) (rows []string) {
		for i, row := range values {
			rows = append(rows, with(fmt.Sprintf(`"id":%d%s`, from+i, more), row))
		}
		return rows
	}
	b.commit(list(numbered(10, "")[:2]...))
	b.commit(list(numbered(10, "")[2:]...))
	b.compact()
	b.log(list(numbered(20, "")...))
	b.stopReading()
	b.flush()
	b.log(list(numbered(30, "")...))
	b.holds(list(append(append(numbered(10, ""), numbered(20, "")...), numbered(30, "")...)...))
	b.streams(list(numbered(30, `,"_op":0`)...))
	b.merges(list(numbered(12, "")...), list(numbered(12, "")...))
}

// everyKeyType pins the hash of each type, by which a key finds its bucket and its bloom filter's bits.
func everyKeyType(b *builder) {
	b.create("default.keys", "flag BOOLEAN, i8 TINYINT, i16 SMALLINT, i64 BIGINT, d9 DECIMAL(9,2), d38 DECIMAL(38,0), s STRING, raw BYTES, "+
		"day DATE, clock TIME(3), ts3 TIMESTAMP(3), ts9 TIMESTAMP(9), ltz TIMESTAMP(6) WITH LOCAL TIME ZONE, v INT",
		schema.Definition{Buckets: 7, PrimaryKey: []string{"flag", "i8", "i16", "i64", "d9", "d38", "s", "raw", "day", "clock", "ts3", "ts9", "ltz"}})
	low := `{"flag":false,"i8":-128,"i16":-1,"i64":-9223372036854775808,"d9":"-0.01","d38":"-99999999999999999999999999999999999999","s":"","raw":"",
		"day":"1969-12-31","clock":"00:00:00","ts3":"1969-12-31T23:59:59.999","ts9":"1969-12-31T23:59:59.999999999","ltz":"1900-01-01T00:00:00Z"}`
	middle := `{"flag":true,"i8":0,"i16":0,"i64":0,"d9":"0","d38":"0","s":"seven b","raw":"AA==",
		"day":"1970-01-01","clock":"12:00:00","ts3":"1970-01-01T00:00:00","ts9":"1970-01-01T00:00:00","ltz":"1970-01-01T00:00:00Z"}`
	high := `{"flag":true,"i8":127,"i16":32767,"i64":9223372036854775807,"d9":"9999999.99","d38":"12345678901234567890123456789012345678",
		"s":"longer than a word 🙂","raw":"/wD/AP8A/wD/","day":"9999-12-31","clock":"23:59:59.999","ts3":"2024-02-29T01:02:03.004",
		"ts9":"2024-02-29T01:02:03.004005006","ltz":"2024-02-29T01:02:03.004005Z"}`
	b.log(list(with(`"v":1`, low), with(`"v":1`, middle), with(`"v":1`, high)))
	b.stopReading()
	b.compact()
	b.commit(list(with(`"v":2`, middle)))
	b.log(list(with(`"v":3`, high)))
	b.holds(list(with(`"v":1`, low), with(`"v":2`, middle), with(`"v":3`, high)))
	b.streams(list(with(`"v":1,"_op":1`, middle), with(`"v":2,"_op":2`, middle), with(`"v":1,"_op":1`, high), with(`"v":3,"_op":2`, high)))
	all := list(with(`"v":4`, low), with(`"v":4`, middle), with(`"v":4`, high))
	b.merges(all, all)
}

func oddPartitions(b *builder) {
	b.create("shop.partitions", "region STRING, day DATE, id BIGINT, v STRING",
		schema.Definition{PrimaryKey: []string{"region", "day", "id"}, PartitionBy: []string{"region", "day"}, Buckets: 3})
	row := func(region string, id int, v string) string {
		return fmt.Sprintf(`{"region":%q,"day":"1969-12-31","id":%d,"v":%q}`, region, id, v)
	}
	odd := []string{row("", 1, "empty"), row(" ", 1, "blank"), row("a/b=c%2F:*?#", 1, "escaped"), row("..", 1, "dots"), row("東京 🙂", 1, "wide")}
	b.commit(list(append(odd, row("eu", 1, "old"), row("eu", 2, "old"))...))

	txn, err := b.table.Overwrite(b.t.Context(), tablestore.Partition("region", "eu"))
	check(b.t, err)
	eu := []string{row("eu", 2, "new"), row("eu", 3, "new"), row("eu", 4, "new"), row("eu", 5, "new")}
	check(b.t, txn.Write(b.t.Context(), parseRows(b.t, txn.Schema(), []byte(list(eu...)))))
	check(b.t, txn.Commit(b.t.Context()))
	b.snapshotHolds(list(append(odd, eu...)...))

	b.log(list(row("eu", 2, "newer")))
	b.compact()
	b.log(list(row("eu", 3, "newer")))
	b.stopReading()
	b.flush()
	b.log(list(with(`"_op":3`, row("eu", 4, "")), with(`"_op":0`, row("only\tlogged", 1, "tab"))))
	b.holds(list(append(odd, row("eu", 2, "newer"), row("eu", 3, "newer"), row("eu", 5, "new"), row("only\tlogged", 1, "tab"))...))
	b.lacks(list(row("eu", 1, ""), row("eu", 4, "")))
	b.streams(list(with(`"_op":3`, row("eu", 4, "new")), with(`"_op":0`, row("only\tlogged", 1, "tab"))))
	next := list(row("", 1, "next"), row(" ", 1, "next"), row("a/b=c%2F:*?#", 1, "next"), row("東京 🙂", 1, "next"), row("eu", 5, "next"))
	b.merges(next, next)
}

// manyBlocks has a data file whose index and bloom filters have several entries, and a bucket key.
func manyBlocks(b *builder) {
	const length = 9000
	b.create("default.blocks", "shelf STRING, id BIGINT, v STRING",
		schema.Definition{PrimaryKey: []string{"shelf", "id"}, Buckets: 2, Options: map[string]string{"bucket-key": "shelf"}})
	b.commit(list(series(length)...))
	b.commit(`[{"shelf":"s0","id":1,"v":"a"}]`)
	b.compact()
	b.log(`[{"shelf":"s1","id":2,"v":"a"}]`)
	b.stopReading()
	b.flush()
	b.log(`[{"shelf":"s0","id":1,"v":"b"}]`)
	b.holds(`[{"shelf":"s0","id":1,"v":"b"},{"shelf":"s1","id":2,"v":"a"}]`)
	b.Present.Series = length
	b.lacks(`[{"shelf":"s2","id":27001},{"shelf":"s1","id":20000}]`)
	b.streams(`[{"shelf":"s0","id":1,"v":"a","_op":1},{"shelf":"s0","id":1,"v":"b","_op":2}]`)
	next := `[{"shelf":"s0","id":1000,"v":"next"},{"shelf":"s2","id":27997,"v":"next"}]`
	b.merges(next, next)
}

func lateData(b *builder) {
	b.create("default.late", "id INT, seq BIGINT, v STRING",
		schema.Definition{PrimaryKey: []string{"id"}, Options: map[string]string{"sequence.field": "seq"}})
	b.commit(`[{"id":1,"seq":5,"v":"a"},{"id":2,"seq":5,"v":"b"},{"id":3,"seq":5,"v":"c"}]`)
	b.commit(`[{"id":3,"seq":9,"_op":3}]`)
	b.compact()
	b.log(`[{"id":1,"seq":4,"v":"late"},{"id":2,"seq":6,"v":"b6"}]`)
	b.stopReading()
	b.flush()
	b.log(`[{"id":2,"seq":7,"v":"b7"}]`)
	b.holds(`[{"id":1,"seq":5,"v":"a"},{"id":2,"seq":7,"v":"b7"}]`)
	b.lacks(`[{"id":3}]`)
	b.streams(`[{"id":2,"seq":6,"v":"b6","_op":1},{"id":2,"seq":7,"v":"b7","_op":2}]`)
	// The compacted marker of key 3 must still keep a late row out.
	b.merges(`[{"id":1,"seq":5,"v":"tie"},{"id":2,"seq":1,"v":"late"},{"id":3,"seq":8,"v":"late"}]`, `[{"id":1,"seq":5,"v":"tie"}]`)
}

func partialUpdates(b *builder) {
	b.create("default.partial", "id INT, note STRING, paid_at INT, amount INT, shipped_at INT, carrier STRING",
		schema.Definition{PrimaryKey: []string{"id"}, Options: map[string]string{
			"merge-engine": "partial-update", "fields.paid_at.sequence-group": "amount", "fields.shipped_at.sequence-group": "carrier",
		}})
	b.commit(`[{"id":1,"note":"first"},{"id":2,"paid_at":5,"amount":50}]`)
	b.commit(`[{"id":1,"paid_at":2,"amount":20}]`)
	b.compact()
	b.log(`[{"id":1,"shipped_at":3,"carrier":"sea"},{"id":2,"paid_at":4,"amount":40}]`)
	b.stopReading()
	b.flush()
	b.log(`[{"id":2,"note":"second"}]`)
	b.holds(`[{"id":1,"note":"first","paid_at":2,"amount":20,"shipped_at":3,"carrier":"sea"},{"id":2,"note":"second","paid_at":5,"amount":50}]`)
	b.streams(`[{"id":2,"paid_at":5,"amount":50,"_op":1},{"id":2,"note":"second","paid_at":5,"amount":50,"_op":2}]`)
	b.merges(`[{"id":1,"paid_at":6,"shipped_at":1,"carrier":"air"}]`, `[{"id":1,"note":"first","paid_at":6,"shipped_at":3,"carrier":"sea"}]`)
}

func aggregates(b *builder) {
	options := map[string]string{"merge-engine": "aggregation", "fields.trail.list-agg-delimiter": "|"}
	for column, function := range map[string]string{
		"total": "sum", "low": "min", "high": "max", "every": "bool_and", "some": "bool_or", "latest": "last_value",
		"known": "last_non_null_value", "opening": "first_value", "earliest": "first_non_null_value", "trail": "listagg",
	} {
		options["fields."+column+".aggregate-function"] = function
		if function != "sum" {
			options["fields."+column+".ignore-retract"] = "true"
		}
	}
	b.create("default.aggregates", "id INT, total DECIMAL(10,2), low INT, high INT, every BOOLEAN, some BOOLEAN, "+
		"latest INT, known INT, opening INT, earliest INT, trail STRING", schema.Definition{PrimaryKey: []string{"id"}, Options: options})
	b.commit(`[{"id":1,"total":"1.50","low":5,"high":5,"every":true,"some":false,"latest":1,"known":1,"trail":"a"},{"id":2,"total":"10"}]`)
	b.commit(`[{"id":1,"total":"2.25","low":3,"high":3,"every":true,"some":true,"latest":2,"known":2,"opening":2,"earliest":2,"trail":"b"}]`)
	b.compact()
	b.log(`[{"id":1,"total":"4","low":9,"high":9,"every":false,"some":false,"opening":3,"earliest":3,"trail":"c"}]`)
	b.stopReading()
	b.flush()
	b.log(`[{"id":2,"total":"3","_op":3}]`)
	b.holds(`[{"id":1,"total":"7.75","low":3,"high":9,"every":false,"some":true,"known":2,"earliest":2,"trail":"a|b|c"},{"id":2,"total":"7"}]`)
	b.streams(`[{"id":2,"total":"10","_op":1},{"id":2,"total":"7","_op":2}]`)
	b.merges(`[{"id":1,"total":"0.25","low":-1,"latest":4,"trail":"d"}]`,
		`[{"id":1,"total":"8","low":-1,"high":9,"every":false,"some":true,"latest":4,"known":2,"earliest":2,"trail":"a|b|c|d"}]`)
}

// evolved leaves files and unflushed frames of older schemas.
func evolved(b *builder) {
	b.create("default.evolved", "id INT, qty INT, gone STRING, price FLOAT, address ROW<city STRING, zip INT>, status STRING DEFAULT 'new' COMMENT 'of the order'",
		schema.Definition{PrimaryKey: []string{"id"}})
	first := `{"id":1,"qty":1,"gone":"x","price":0.5,"address":{"city":"Oslo","zip":150},"status":"paid"}`
	b.commit(list(first))
	b.compact()
	b.snapshotHolds(list(first))
	b.tag("before", list(first))
	b.commit(`[{"id":2,"qty":2,"gone":"y"}]`)
	b.log(`[{"id":3,"qty":3,"gone":"z","address":{"city":"Lima"}}]`)
	b.stopReading()
	b.log(`[{"id":4,"qty":4,"gone":"w"}]`)
	wireID := int32(9)
	b.alter("id INT, price DOUBLE, quantity BIGINT, address ROW<town STRING, zip INT, street STRING>, status STRING DEFAULT 'new' COMMENT 'of the order', gone INT",
		schema.RenameColumn("qty", "quantity"), schema.WidenColumn("quantity", schema.Type{Kind: schema.BigInt}),
		schema.WidenColumn("price", schema.Type{Kind: schema.Double}), schema.MoveColumn("price", "id"),
		schema.DropColumn("gone"), schema.AddField(schema.Field{Name: "gone", Type: schema.Type{Kind: schema.Int}, WireID: &wireID}),
		schema.RenameColumn("address.city", "town"), schema.AddColumn("address.street", b.table.Schema().Fields[2].Type))
	b.Present.WireIDs = map[string]int32{"gone": wireID}
	fifth := `{"id":5,"quantity":5000000000,"gone":5,"address":{"street":"High Street"}}`
	b.log(list(fifth))
	b.holds(list(`{"id":1,"quantity":1,"price":0.5,"address":{"town":"Oslo","zip":150},"status":"paid"}`,
		`{"id":2,"quantity":2}`, `{"id":3,"quantity":3,"address":{"town":"Lima"}}`, `{"id":4,"quantity":4}`, fifth))
	b.streams(list(`{"id":4,"quantity":4,"_op":0}`, with(`"_op":0`, fifth)))
	b.merges(`[{"id":2,"gone":2}]`, `[{"id":2,"gone":2}]`)
}

// history has an expired past with a trimmed log, a tag that outlives it, a
// rescale, a rollback, and sources in a snapshot and in the log.
func history(b *builder, log string) {
	b.create("logs."+log, "id INT, v STRING", schema.Definition{PrimaryKey: []string{"id"}, Options: map[string]string{"tablestore.log": log}})
	b.log(`[{"id":1,"v":"a"},{"id":2,"v":"a"}]`, b.advance("flushed", "1"))
	b.tag("expired", `[{"id":1,"v":"a"},{"id":2,"v":"a"}]`)
	b.log(`[{"id":1,"v":"b"},{"id":3,"v":"b"}]`, b.advance("flushed", `{"quoted": "ünï"}`))
	b.restartWriter()
	check(b.t, admin.Rescale(b.t.Context(), b.table, 2))
	b.expire()
	rescaled := `[{"id":1,"v":"b"},{"id":2,"v":"a"},{"id":3,"v":"b"}]`
	b.snapshotHolds(rescaled)
	b.tag("kept", rescaled)

	b.commit(`[{"id":9,"v":"mistake"}]`, b.advance("committed", "7"))
	b.snapshotHolds(`[{"id":1,"v":"b"},{"id":2,"v":"a"},{"id":3,"v":"b"},{"id":9,"v":"mistake"}]`)
	check(b.t, b.table.Rollback(b.t.Context(), tablestore.AtTag("kept")))
	b.log(`[{"id":4,"v":"c"}]`)
	b.compact()
	b.log(`[{"id":5,"v":"d"}]`)
	b.stopReading()
	b.commit(`[{"id":1,"v":"e"}]`)
	b.log(`[{"id":2,"_op":3}]`, b.advance("logged", "1"))
	b.log(`[{"id":6,"v":"f"}]`, b.advance("logged", "2"))
	b.holds(`[{"id":1,"v":"e"},{"id":3,"v":"b"},{"id":4,"v":"c"},{"id":5,"v":"d"},{"id":6,"v":"f"}]`)
	b.lacks(`[{"id":2},{"id":9}]`)
	b.streams(`[{"id":1,"v":"b","_op":1},{"id":1,"v":"e","_op":2},{"id":2,"v":"a","_op":3},{"id":6,"v":"f","_op":0}]`)
	b.merges(`[{"id":3,"v":"g"},{"id":7,"v":"g"}]`, `[{"id":3,"v":"g"},{"id":7,"v":"g"}]`)
}

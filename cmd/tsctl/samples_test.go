package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/testutil"
)

// shell runs commands in this process, on a warehouse of its own.
type shell struct {
	*testing.T
	warehouse string
}

func newShell(t *testing.T) shell { return shell{t, t.TempDir()} }

func (s shell) exits(want int, args ...string) (stdout, stderr string) {
	s.Helper()
	var out, errOut strings.Builder
	got := newApp(strings.NewReader(""), &out, &errOut).run(s.Context(), append([]string{"-w", s.warehouse}, args...))
	if got != want {
		s.Fatalf("tsctl %q: exit status %d, want %d: %s", args, got, want, &errOut)
	}
	return out.String(), errOut.String()
}

func (s shell) run(args ...string) string {
	s.Helper()
	stdout, _ := s.exits(exitDone, args...)
	return stdout
}

func (s shell) fails(cause string, args ...string) {
	s.Helper()
	if _, stderr := s.exits(exitFailed, args...); !strings.Contains(stderr, cause) {
		s.Errorf("tsctl %q said %q, want %q in it", args, stderr, cause)
	}
}

func (s shell) count(want int, table string, flags ...string) {
	s.Helper()
	if got := s.run(append([]string{"scan", table, "--count"}, flags...)...); got != fmt.Sprintln(want) {
		s.Errorf("%s %q has %s rows, want %d", table, flags, strings.TrimSpace(got), want)
	}
}

// values returns the selected rows as CSV lines, in key order.
func (s shell) values(table, columns string, flags ...string) []string {
	s.Helper()
	out := s.run(append([]string{"scan", table, "--sorted", "-o", "csv", "--columns", columns}, flags...)...)
	return strings.Split(strings.TrimSuffix(out, "\n"), "\n")[1:]
}

func (s shell) has(want, table, columns string, flags ...string) {
	s.Helper()
	if got := strings.Join(s.values(table, columns, flags...), " | "); got != want {
		s.Errorf("%s %q has %s, want %s", table, flags, got, want)
	}
}

func (s shell) sum(table, column string) (sum float64) {
	s.Helper()
	for _, text := range s.values(table, column) {
		v, err := strconv.ParseFloat(text, 64)
		if err != nil {
			s.Fatal(err)
		}
		sum += v
	}
	return sum
}

// unlicensed copies a sample without the comment that it begins with.
func (s shell) unlicensed(name string) string {
	text, err := os.ReadFile(testutil.Sample(s.T, name))
	if err != nil {
		s.Fatal(err)
	}
	_, events, _ := strings.Cut(string(text), "*/")
	return s.file("events.json", events)
}

func TestPostgresOrders(t *testing.T) {
	s := newShell(t)
	load := []string{"--format", "debezium-json", "--primary-key", "id"}
	s.run(append([]string{"write", "orders", testutil.Sample(t, "debezium/postgres-orders.jsonl")}, load...)...)
	s.run(append([]string{"write", "logged", testutil.Sample(t, "debezium/postgres-orders.jsonl"), "--stream"}, load...)...)
	s.run(append([]string{"write", "upstream", testutil.Sample(t, "debezium/postgres-orders.expected.jsonl")}, load...)...)
	const columns = "id,customer_name,product_name,quantity,price,status"
	for _, table := range []string{"orders", "logged"} {
		s.count(559, table)
		if got := fmt.Sprintf("%.0f %.2f", s.sum(table, "quantity"), s.sum(table, "price")); got != "1648 588699.85" {
			t.Errorf("the quantities and prices of %s sum to %s", table, got)
		}
		for status, rows := range map[string]int{"Shipped": 163, "Delivered": 142, "Cancelled": 129, "Pending": 125} {
			s.count(rows, table, "--where", "status = '"+status+"'")
		}
		for product, rows := range map[string]int{"Laptop": 104, "Mouse": 101, "Keyboard": 92, "Headphones": 90, "Monitor": 87, "Smartphone": 85} {
			s.count(rows, table, "--where", "product_name = '"+product+"'")
		}
		s.has("Mouse,1,1074.4,Shipped", table, "product_name,quantity,price,status", "--where", "id = 3111")
		s.has(strings.Join(s.values("upstream", columns), " | "), table, columns)
		s.exits(exitNoRow, "get", table, "3109")
	}

	// Only a declared column can tell that order_date counts microseconds.
	s.run(append([]string{"write", "typed", testutil.Sample(t, "debezium/postgres-orders.jsonl"), "--schema",
		"id INT, customer_name STRING, product_name STRING, quantity INT, price DECIMAL(10,2), order_date TIMESTAMP(6), status STRING"}, load...)...)
	s.has("392.25,2024-12-18T16:29:14.748899", "typed", "price,order_date", "--where", "id = 3107")
}

func TestAllDebeziumTypes(t *testing.T) {
	s := newShell(t)
	s.run("write", "postgres", testutil.Sample(t, "debezium/postgres-all-types.json"), "--format", "debezium-json", "--primary-key", "id")
	s.has(`6.000000000,2024-06-26T11:12:51.219026,2024-06-26T02:12:51.219026Z,2024-06-26,11:12:51.219026,"[5,6]"`,
		"postgres", "numeric_column,timestamp_column,timestamptz_column,date_column,time_column,int8_array_column")

	file := s.unlicensed("debezium/mysql-all-types.txt")
	s.run("write", "mysql", file, "--format", "debezium-json", "--primary-key", "pt,_id", "--partition-by", "pt")
	s.has("1.1,12345.110,2222222222222222300000001111.1234567890,AAAAAAAAB8c=,2023-03-23,10:13:23,2023-03-23T22:00:10.123456Z",
		"mysql", "pt,_numeric,_big_decimal,_bit,_date,_time,_timestamp")
	s.has(`1,123456789876543212345678987654321.110,2023-03-23T14:30:05.123456,bW9yZSBieXRlcw==,value1,"a,b",2023`,
		"mysql", "_id,_fixed,_datetime6,_varbin,_enum,_set,_year")
	s.has(`02:12:51.219026Z,86f701e6-f8f8-4dc4-8cbd-ed84280b5b84,"[""test1"",""test2""]"`, "postgres", "timetz_column,uuid_column,text_array_column")
}

func TestMySQLEvolution(t *testing.T) {
	s := newShell(t)
	var files []string
	for i := range 5 {
		files = append(files, s.unlicensed(fmt.Sprintf("debezium/mysql-evolution/%d.txt", i+1)))
	}
	write := func(table string, rest ...string) []string {
		return append([]string{"write", table, "--format", "debezium-json", "--primary-key", "id", "--evolve"}, rest...)
	}
	for _, file := range files[:4] {
		s.run(write("each", file)...)
		s.run(write("logged", file, "--stream")...)
	}
	s.run(write("inferred", files[:4]...)...)
	s.run(write("together", files[0])...)
	s.run(write("together", files[1:4]...)...)
	for _, table := range []string{"each", "logged", "inferred", "together"} {
		s.fails(`column "age"`, write(table, files[4])...)
		s.has("101,3.14, | 103,0.8,18 | 104,0.75,24 | 105,0.875,24", table, "id,weight,age")
		s.fails("age BIGINT", "write", table, files[0], "--format", "debezium-json", "--schema", "id INT")
	}
}

func TestProducts(t *testing.T) {
	s := newShell(t)
	const names = "101,scooter | 102,car battery | 103,12-pack drill bits | 104,hammer | 105,hammer | " +
		"106,hammer | 107,rocks | 108,jacket | 109,spare tire | 110,jacket"
	load := func(table, file string, flags ...string) []string {
		return append([]string{"write", table, testutil.Sample(t, "debezium/"+file), "--format", "debezium-json", "--primary-key", "id"}, flags...)
	}
	for table, file := range map[string]string{"mysql": "mysql-products.jsonl", "postgres": "postgres-products-with-schema.jsonl"} {
		s.run(load(table, file)...)
		s.has(names, table, "id,name")
		s.has("18oz carpenter hammer,1 | new water resistent white wind breaker,0.5", table, "description,weight", "--where", "id IN (106, 110)") //nolint:misspell // as in the sample
	}

	// The last event is a delete that names no row.
	s.fails("line 16", load("bare", "postgres-products-no-before.jsonl")...)
	s.exits(exitFailed, "describe", "bare")
	s.run(load("bare", "postgres-products-no-before.jsonl", "--rejects", filepath.Join(t.TempDir(), "bad.jsonl"))...)
	s.has(names+" | 111,scooter", "bare", "id,name")
}

func TestWeather(t *testing.T) {
	s, file := newShell(t), testutil.Sample(t, "csv/nyc-weather-2013.csv")
	for table, c := range map[string]struct {
		key  string
		rows int
	}{
		"instants": {"origin,time_hour", 26115},
		"hours":    {"origin,year,month,day,hour", 26112},
		"days":     {"origin,year,month,day", 1092},
		"airports": {"origin", 3},
	} {
		s.run("write", table, file, "--null", "NA", "--primary-key", c.key)
		s.count(c.rows, table)
	}
	s.count(8703, "instants", "--where", "origin = 'EWR'")
	s.count(20778, "instants", "--where", "wind_gust IS NULL")
	s.count(2729, "instants", "--where", "pressure IS NULL")
	s.has("EWR,50 | JFK,51.98 | LGA,53.96", "hours", "origin,temp", "--where", "month = 11 AND day = 3 AND hour = 1")
	s.has("28.94,2013-12-30T23:00:00Z | 30.02,2013-12-30T23:00:00Z | 28.94,2013-12-30T23:00:00Z", "airports", "temp,time_hour")

	s.run("write", "monthly", file, "--null", "NA", "--primary-key", "origin,month,time_hour", "--partition-by", "origin,month")
	preview := s.run("overwrite", "monthly", file, "--null", "NA", "--dry-run", "-o", "csv")
	if strings.Count(preview, "\n") != 1+36 || !strings.Contains(preview, "origin=JFK/month=2,671,671,0,0,0\n") {
		t.Errorf("want 36 partitions, with 671 rows for JFK in February:\n%s", preview)
	}
}

func TestCurrencyCodes(t *testing.T) {
	s, file := newShell(t), testutil.Sample(t, "csv/currency-codes.csv")
	s.fails(`column "AlphabeticCode"`, "write", "codes", file, "--primary-key", "AlphabeticCode")
	_, summary := s.exits(exitDone, "write", "codes", file, "--primary-key", "AlphabeticCode", "--rejects", filepath.Join(t.TempDir(), "bad.jsonl"))
	if !strings.Contains(summary, "; 3 rows rejected") {
		t.Errorf("want 3 rows rejected: %s", summary)
	}
	s.count(307, "codes")
	s.has("008", "codes", "NumericCode", "--where", "AlphabeticCode = 'ALL'")
	s.has("SERBIA AND MONTENEGRO,2006-10 | VIRGIN ISLANDS (U.S.),", "codes", "Entity,WithdrawalDate", "--where", "AlphabeticCode IN ('EUR', 'USD')")

	// With another text for null, an empty field is an empty string, which a key may hold.
	s.run("write", "entities", file, "--primary-key", "Entity,AlphabeticCode", "--null", `\N`)
	s.count(443, "entities")
}

func TestCO2(t *testing.T) {
	s := newShell(t)
	older, newer := testutil.Sample(t, "csv/co2-monthly-2025-08.csv"), testutil.Sample(t, "csv/co2-monthly-2026-08.csv")
	s.fails("line 2", "write", "co2", older, "--primary-key", "Date") // six names over seven fields

	load := []string{"--skip-rows", "1", "--header", "Date,year,average,trend,days,deviation,uncertainty", "--primary-key", "Date"}
	const revised = "`Date` IN ('2023-04', '2023-05', '2026-06')"
	s.run(append([]string{"write", "co2", older}, load...)...)
	s.count(808, "co2")
	s.has("423.31 | 424", "co2", "average", "--where", revised)
	s.run(append([]string{"write", "co2", newer}, load...)...)
	s.count(820, "co2")
	s.has("423.3 | 424.01 | 431.44", "co2", "average", "--where", revised)
}

//go:build engines

// Package lake makes tables for the engines that reach them through Hadoop's file systems.
package lake

import (
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/admin"
	_ "github.com/tablestore/tablestore/driver/s3" // the warehouses are there
	"github.com/tablestore/tablestore/integration/internal/harness"
	"github.com/tablestore/tablestore/schema"
)

// S3A returns the Hadoop settings that lead s3a:// to the S3 server.
func S3A(t testing.TB) map[string]string {
	t.Helper()
	return map[string]string{
		"fs.s3a.endpoint":                 harness.Server(t, "s3"),
		"fs.s3a.endpoint.region":          "us-east-1",
		"fs.s3a.path.style.access":        "true",
		"fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
		"fs.s3a.access.key":               "test",
		"fs.s3a.secret.key":               "test",
		"fs.s3a.buffer.dir":               t.TempDir(),
	}
}

// JVM is harness.Java in UTC and UTF-8, with its scratch files in a directory of the test.
func JVM(t testing.TB, project string, args ...string) *exec.Cmd {
	t.Helper()
	dir := t.TempDir()
	flags := []string{"-Xmx2g", "-Duser.timezone=UTC", "-Djava.io.tmpdir=" + dir, "-Duser.home=" + dir}
	command := harness.Java(t, project, append(flags, args...)...)
	command.Dir = dir
	command.Env = append(command.Environ(), "LC_ALL=C.UTF-8", "AWS_EC2_METADATA_DISABLED=true")
	return command
}

// Shape describes a table whose first column is an integer, which with the
// partition column makes its key.
type Shape struct {
	Name, Columns, PartitionBy string
	Options                    map[string]string
	// Cells lists the values of the columns that are not drawn from their whole type.
	Cells map[string][]any
}

// Table is filled with random rows.
type Table struct {
	*tablestore.Table
	t      testing.TB
	cells  map[string][]any
	random *rand.Rand
}

// Create makes a table of two buckets to a partition.
func Create(t testing.TB, warehouse string, s Shape) *Table {
	t.Helper()
	columns, err := schema.ParseColumns(s.Columns)
	harness.Check(t, err)
	partitionBy := strings.Fields(s.PartitionBy)
	created, err := harness.Open(t, warehouse).CreateTable(t.Context(), s.Name, schema.Definition{
		Columns: columns, PrimaryKey: append([]string{columns[0].Name}, partitionBy...), PartitionBy: partitionBy, Buckets: 2, Options: s.Options,
	})
	harness.Check(t, err)
	return &Table{Table: created, t: t, cells: s.Cells, random: rand.New(rand.NewPCG(1, 2))}
}

// Changes returns 100 random changes of the given kinds, to ids below 50.
func (x *Table) Changes(kinds ...schema.RowKind) []harness.Change {
	changes := make([]harness.Change, 100)
	for i := range changes {
		row := harness.Row{strconv.Itoa(x.random.IntN(50))}
		for _, field := range x.Schema().Fields[1:] {
			if cells := x.cells[field.Name]; cells != nil {
				row = append(row, harness.Pick(x.random, cells...))
			} else {
				row = append(row, harness.RandomCell(x.random, field.Type))
			}
		}
		changes[i] = harness.Change{Kind: harness.Pick(x.random, kinds...), Row: row}
	}
	return changes
}

// Commit writes changes in a transaction.
func (x *Table) Commit(changes []harness.Change) {
	x.t.Helper()
	txn, err := x.Begin(x.t.Context())
	harness.Check(x.t, err)
	defer txn.Abort()
	harness.Check(x.t, txn.Write(x.t.Context(), harness.Batch(x.t, x.Schema(), changes)))
	harness.Check(x.t, txn.Commit(x.t.Context()))
}

// Fill leaves a compacted run under a newer one that updates and deletes its rows.
func (x *Table) Fill() *Table {
	x.t.Helper()
	x.Commit(x.Changes(schema.Insert))
	x.Commit(x.Changes(schema.Insert))
	harness.Check(x.t, admin.Compact(x.t.Context(), x.Table, admin.CompactOptions{Full: true}))
	x.Commit(x.Changes(schema.Insert, schema.UpdateAfter, schema.Delete)[:30])
	return x
}

// Rows are those that we scan. There must be some, or a comparison would prove little.
func (x *Table) Rows(options ...tablestore.ScanOption) []harness.Row {
	x.t.Helper()
	rows := harness.Scan(x.t, x.Table, options...)
	if len(rows) == 0 {
		x.t.Fatalf("no rows in %s", x.Name())
	}
	return rows
}

// Orders returns two filled tables: orders (id, region, customer, total),
// partitioned by region, and customers (id, name).
func Orders(t testing.TB, warehouse string) (orders, customers *Table) {
	t.Helper()
	var ids []any
	for id := range 60 { // some are nobody's
		ids = append(ids, strconv.Itoa(id))
	}
	orders = Create(t, warehouse, Shape{
		Name: "shop.orders", Columns: "id BIGINT, region STRING, customer INT, total DECIMAL(10, 2)", PartitionBy: "region",
		Cells: map[string][]any{"customer": ids, "region": {"eu", "two words", "a/b=c", "100%", "a+b", "żółć", ""}},
	})
	return orders.Fill(), Create(t, warehouse, Shape{Name: "shop.customers", Columns: "id INT, name STRING"}).Fill()
}

// JoinQuery joins the tables of Orders.
const JoinQuery = "SELECT o.id, o.region, o.total, c.name FROM shop.orders o JOIN shop.customers c ON o.customer = c.id"

// Join returns the result of JoinQuery, from our scans.
func Join(orders, customers *Table) (joined []harness.Row) {
	names := map[any]any{}
	for _, customer := range customers.Rows() {
		names[customer[0]] = customer[1]
	}
	for _, order := range orders.Rows() {
		if name, found := names[order[2]]; found {
			joined = append(joined, harness.Row{order[0], order[1], order[3], name})
		}
	}
	if len(joined) == 0 {
		orders.t.Fatal("no order has a customer")
	}
	return joined
}

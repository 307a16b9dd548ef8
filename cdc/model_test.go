package cdc

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/schema"
)

var seeds = flag.Int("seeds", 6, "how many histories TestModel tries")

// model is a source database that sends its changes as PostgreSQL does.
type model struct {
	*fixture
	*rand.Rand
	options TargetOptions
	small   bool // every unit fits the log
	target  *Target

	rows, committed map[string]row
	position        int
	extra           []string // the columns that were added
	wide            bool
	queue           []change
}

// TestModel compares a Target with a map. Replay a failure with -run TestModel/SEED.
func TestModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			d := schema.Definition{PrimaryKey: []string{"id"}, Buckets: 2, Options: map[string]string{"write-buffer-size": "512kb"}}
			if seed%2 == 1 {
				d.PrimaryKey, d.PartitionBy = []string{"p", "id"}, []string{"p"}
			}
			m := &model{
				fixture: newFixture(t, "id INT, p INT, n INT, doc STRING NOT NULL, note STRING", d), Rand: rand.New(rand.NewPCG(uint64(seed), 0)),
				options: TargetOptions{Source: "db", Logged: seed%3 > 0}, small: seed%3 == 1, committed: map[string]row{},
			}
			m.restart()
			for range 400 {
				m.step()
			}
			m.commit()
			m.follows(m.rows)
		})
	}
}

// restart loses the open unit.
func (m *model) restart() {
	if m.target != nil {
		m.check(m.target.Close(m.Context()))
	}
	m.target, m.rows, m.queue = m.open(m.options), maps.Clone(m.committed), nil
	if !m.small {
		m.target.loggedBytes = 100 << 10
	}
	if got := m.target.Position(); m.position > 0 && got != strconv.Itoa(m.position) {
		m.Fatalf("resumed at %q, want %d", got, m.position)
	}
	m.has(m.committed)
}

func (m *model) send() {
	m.check(m.write(m.target, m.queue...))
	m.queue = nil
}

func (m *model) emit(kind schema.RowKind, r row) {
	if m.queue = append(m.queue, change{kind, r}); m.IntN(3) == 0 {
		m.send()
	}
}

func (m *model) commit() {
	m.send()
	m.has(m.committed)
	m.position++
	m.check(m.target.Commit(m.Context(), strconv.Itoa(m.position)))
	m.committed = maps.Clone(m.rows)
	m.has(m.committed)
}

func (m *model) step() {
	switch n := m.IntN(200); {
	case n < 4:
		m.commit()
	case n < 5:
		m.restart()
	case n < 6:
		m.send()
		m.check(m.target.Truncate(m.Context()))
		clear(m.rows)
	case n < 8 && len(m.extra) < 3:
		m.send()
		m.extra, m.wide = append(m.extra, fmt.Sprint("extra", len(m.extra))), true
		must(m.target.Evolve(m.Context(), must(schema.ParseColumns("n BIGINT, "+m.extra[len(m.extra)-1]+" STRING"))))
	case n < 11:
		m.check(m.table.Flush(m.Context()))
	default:
		m.changeRow()
	}
}

func (m *model) key() row {
	id := m.IntN(24)
	return row{"id": strconv.Itoa(id), "p": strconv.Itoa(id % 2)}
}

func (m *model) changeRow() {
	key, moved := m.key(), m.key()
	old := m.rows[key["id"]]
	switch n := m.IntN(10); {
	case old == nil:
		m.upsert(schema.Insert, key, nil)
	case n < 1:
		m.delete(key)
	case n < 4 && m.rows[moved["id"]] == nil:
		m.delete(key)
		if m.IntN(8) == 0 {
			m.commit()
			if m.small && m.IntN(2) == 0 {
				m.restart()
				m.emit(schema.Delete, key) // the old key comes with the insert
			}
		}
		m.upsert(schema.Insert, moved, old)
	default:
		m.upsert(schema.UpdateAfter, key, old)
	}
}

func (m *model) delete(key row) {
	delete(m.rows, key["id"])
	for range 1 + m.IntN(2) { // a tombstone may follow
		m.emit(schema.Delete, key)
	}
}

func (m *model) upsert(kind schema.RowKind, key, old row) {
	stored := maps.Clone(key)
	if stored["n"] = strconv.Itoa(int(m.Int32())); m.wide {
		stored["n"] = strconv.FormatInt(m.Int64(), 10)
	}
	sent := maps.Clone(stored)
	for _, column := range append([]string{"doc", "note"}, m.extra...) {
		switch n := m.IntN(4); {
		case n < 2 && old[column] != "":
			stored[column], sent[column] = old[column], unchanged
		case n < 3 || column == "doc":
			stored[column] = strings.Repeat(strconv.Itoa(m.Int()), 300)
			sent[column] = stored[column]
		}
	}
	m.rows[key["id"]] = stored
	m.emit(kind, sent)
}

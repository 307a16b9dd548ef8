package races

import (
	"testing"

	"github.com/tablestore/tablestore/admin"
)

func TestRescaleBetweenTheSpillsOfANewPartition(t *testing.T) {
	onBoth(t, options{"write-buffer-size": "128kb"}, func(w *world) {
		p := w.process()
		x := p.begin(bulk("a", 1), bulk("a", 2)) // the second waits for the first's files
		w.ok(admin.Rescale(w.ctx, p.table, 3))
		w.ok(p.fill(x.Txn, bulk("a", 3)).commit())
		w.want(bulk("a", 3))
	})
}

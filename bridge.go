package tablestore

import (
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/engine/bridge"
	"github.com/tablestore/tablestore/internal/engine/catalog"
	"github.com/tablestore/tablestore/internal/lsm"
)

func init() {
	bridge.Catalog = func(warehouse any) *catalog.Catalog { return warehouse.(*Warehouse).catalog }
	bridge.Table = func(table any) *catalog.Table { return table.(*Table).engine }
	bridge.ScanCounts = func(rows any) lsm.ScanCounts { return rows.(*Rows).stats.Snapshot() }
	bridge.WrapStore = func(wrap func(blob.Store) blob.Store) any {
		return option[catalog.Config](func(c *catalog.Config) { c.Wrap = wrap })
	}
}

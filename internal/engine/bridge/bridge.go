// Package bridge opens the root package's handles to the rest of this module,
// and to no other. The root package sets each variable as it loads. Handles
// pass as any, since their types cannot be imported from here.
package bridge

import (
	"github.com/tablestore/tablestore/internal/blob"
	"github.com/tablestore/tablestore/internal/engine/catalog"
	"github.com/tablestore/tablestore/internal/lsm"
)

var (
	// Catalog takes a *tablestore.Warehouse.
	Catalog func(warehouse any) *catalog.Catalog
	// Table takes a *tablestore.Table.
	Table func(table any) *catalog.Table
	// ScanCounts takes a *tablestore.Rows.
	ScanCounts func(rows any) lsm.ScanCounts
	// WrapStore returns a tablestore.Option by which tests and benchmarks stand before the storage.
	WrapStore func(wrap func(blob.Store) blob.Store) any
)

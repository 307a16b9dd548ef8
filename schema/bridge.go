package schema

import "github.com/tablestore/tablestore/internal/schemaops/bridge"

// The rest of the module reaches these through internal/schemaops.
func init() {
	bridge.Schema = bridge.Funcs[Schema, Type, Change]{
		Conform:  (*Schema).conform,
		Upgrade:  (*Schema).upgrade,
		Evolve:   evolve,
		Holds:    Type.holds,
		Identify: identifyColumn,
	}
}

// Package sst writes and reads one sorted data file: a Paimon Parquet file with
// a key index, bloom filters and checksums of our own where other readers do not look.
//
// Keys ascend and occur once. Rows are cut into blocks, and a block is exactly
// one page of every column. Every byte of our files is checksummed before it is
// interpreted, so damage gives errs.Corrupt and never wrong rows. Files of other
// writers lack the additions and read all the same. docs/file-format.md has the layout.
package sst

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tablestore/tablestore/internal/schemaops"
	"github.com/tablestore/tablestore/internal/shred"
	"github.com/tablestore/tablestore/schema"
)

// Paimon's names and field ids.
const (
	rootName     = "paimon_schema"
	keyPrefix    = "_KEY_"
	sequenceName = "_SEQUENCE_NUMBER"
	kindName     = "_VALUE_KIND"

	keyIDBase     = 1073741823
	sequenceID    = 2147483646
	kindID        = 2147483645
	elementIDBase = 536870911
	noID          = -1
)

// numberedFields lists what column numbers refer to: the table's columns, the row kind, the sequence number.
func numberedFields(s *schema.Schema) []arrow.Field {
	return append(s.Changes().Fields(), arrow.Field{Name: sequenceName, Type: arrow.PrimitiveTypes.Int64})
}

// bindColumns finds each numbered field in a file by name. An absent one is nil.
func bindColumns(file *pqschema.Schema, fields []arrow.Field) ([]*shred.Node, error) {
	nodes := make([]*shred.Node, len(fields))
	for i, f := range fields {
		if i == len(fields)-2 {
			f.Name = kindName
		}
		var err error
		if nodes[i], err = shred.Bind(file, f); err != nil {
			return nil, err
		}
		if nodes[i] == nil && !f.Nullable {
			return nil, fmt.Errorf("column %s is missing", f.Name)
		}
	}
	return nodes, nil
}

// parquetSchema lays out a table's data files as Paimon does.
func parquetSchema(s *schema.Schema) (*pqschema.Schema, error) {
	var fields []schema.Field
	for _, i := range schemaops.Indexes(s, s.Key()) {
		f := s.Fields[i]
		fields = append(fields, schema.Field{ID: keyIDBase + f.ID, Name: keyPrefix + f.Name, Type: f.Type})
	}
	fields = append(fields,
		schema.Field{ID: sequenceID, Name: sequenceName, Type: schema.Type{Kind: schema.BigInt, NotNull: true}},
		schema.Field{ID: kindID, Name: kindName, Type: schema.Type{Kind: schema.TinyInt, NotNull: true}})
	members, err := parquetMembers(append(fields, s.Fields...))
	if err != nil {
		return nil, err
	}
	root, err := pqschema.NewGroupNode(rootName, parquet.Repetitions.Required, members, noID)
	if err != nil {
		return nil, err
	}
	return pqschema.NewSchema(root), nil
}

func parquetMembers(fields []schema.Field) (pqschema.FieldList, error) {
	members := make(pqschema.FieldList, len(fields))
	for i, f := range fields {
		var err error
		if members[i], err = parquetNode(f.Name, int32(f.ID), f.Type, int32(f.ID)*1024+1); err != nil {
			return nil, fmt.Errorf("column %s: %w", f.Name, err)
		}
	}
	return members, nil
}

// parquetNode maps one type. The ids of a collection's parts lie at distance from elementIDBase.
func parquetNode(name string, id int32, t schema.Type, distance int32) (pqschema.Node, error) {
	repetition := parquet.Repetitions.Optional
	if t.NotNull {
		repetition = parquet.Repetitions.Required
	}
	switch t.Kind {
	case schema.Row:
		members, err := parquetMembers(t.Fields)
		if err != nil {
			return nil, err
		}
		return pqschema.NewGroupNode(name, repetition, members, id)
	case schema.Array, schema.Map, schema.Multiset:
		entry, logical, err := parquetEntry(t, distance)
		if err != nil {
			return nil, err
		}
		return pqschema.NewGroupNodeLogical(name, repetition, pqschema.FieldList{entry}, logical, id)
	}
	physical, logical, length := parquetLeaf(t)
	return pqschema.NewPrimitiveNodeLogical(name, repetition, logical, physical, length, id)
}

// parquetEntry returns a collection's repeated group, and the collection's annotation.
func parquetEntry(t schema.Type, distance int32) (pqschema.Node, pqschema.LogicalType, error) {
	if t.Kind == schema.Array {
		element, err := parquetNode("element", elementIDBase+distance, *t.Elem, distance+1)
		if err != nil {
			return nil, nil, err
		}
		entry, err := pqschema.NewGroupNode("list", parquet.Repetitions.Repeated, pqschema.FieldList{element}, noID)
		return entry, pqschema.NewListLogicalType(), err
	}
	keyType, valueType := *t.Elem, schema.Type{Kind: schema.Int, NotNull: true}
	if t.Kind == schema.Map {
		keyType, valueType = *t.Key, *t.Elem
	}
	keyType.NotNull = true
	key, err := parquetNode("key", elementIDBase-distance, keyType, distance+1)
	if err != nil {
		return nil, nil, err
	}
	val, err := parquetNode("value", elementIDBase+distance, valueType, distance+1)
	if err != nil {
		return nil, nil, err
	}
	entry, err := pqschema.NewGroupNode("key_value", parquet.Repetitions.Repeated, pqschema.FieldList{key, val}, noID)
	return entry, pqschema.MapLogicalType{}, err
}

func parquetLeaf(t schema.Type) (physical parquet.Type, logical pqschema.LogicalType, length int) {
	physical, logical, length = parquet.Types.Int32, pqschema.NoLogicalType{}, -1
	switch t.Kind {
	case schema.Boolean:
		physical = parquet.Types.Boolean
	case schema.TinyInt:
		logical = pqschema.NewIntLogicalType(8, true)
	case schema.SmallInt:
		logical = pqschema.NewIntLogicalType(16, true)
	case schema.BigInt:
		physical = parquet.Types.Int64
	case schema.Float:
		physical = parquet.Types.Float
	case schema.Double:
		physical = parquet.Types.Double
	case schema.Char, schema.VarChar:
		physical, logical = parquet.Types.ByteArray, pqschema.StringLogicalType{}
	case schema.Binary, schema.VarBinary:
		physical = parquet.Types.ByteArray
	case schema.Date:
		logical = pqschema.DateLogicalType{}
	case schema.Time:
		logical = pqschema.NewTimeLogicalType(true, pqschema.TimeUnitMillis)
	case schema.Timestamp, schema.TimestampLTZ:
		physical, logical = parquetTimestamp(t)
	case schema.Decimal:
		logical = pqschema.NewDecimalLogicalType(int32(t.Precision), int32(t.Scale))
		if t.Precision > 18 {
			physical, length = parquet.Types.FixedLenByteArray, int(pqarrow.DecimalSize(int32(t.Precision)))
		} else if t.Precision > 9 {
			physical = parquet.Types.Int64
		}
	}
	return physical, logical, length
}

func parquetTimestamp(t schema.Type) (parquet.Type, pqschema.LogicalType) {
	unit := pqschema.TimeUnitMillis
	if t.Precision > 6 {
		return parquet.Types.Int96, pqschema.NoLogicalType{}
	} else if t.Precision > 3 {
		unit = pqschema.TimeUnitMicros
	}
	return parquet.Types.Int64, pqschema.NewTimestampLogicalTypeForce(t.Kind == schema.TimestampLTZ, unit)
}

package main

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablestore/tablestore/join"
	"github.com/tablestore/tablestore/schema"
)

func samePairs(names []string) (on []join.Pair) {
	for _, name := range names {
		on = append(on, join.Pair{Input: name, Table: name})
	}
	return on
}

// pairsFor lets user_id name the input's "User ID", as it does in a write.
func pairsFor(input []schema.Field, table *schema.Schema, on []join.Pair) []join.Pair {
	spelled := slices.Clone(on)
	if on == nil {
		spelled = samePairs(table.PrimaryKey)
	}
	for i, pair := range spelled {
		if j := findLoosely(&schema.Schema{Fields: input}, pair.Input); j >= 0 && input[j].Name != pair.Input {
			spelled[i].Input, on = input[j].Name, spelled
		}
	}
	return on
}

// inputSchema returns the columns to read the input with: inferred ones, then
// keys fitted to the table's, then declared ones. It also returns the keys that
// keep their inferred type.
func inputSchema(in *input, inferred, declared []schema.Field, table *schema.Schema, on []join.Pair) (s *schema.Schema, looseKeys []schema.Field) {
	if on == nil {
		on = samePairs(table.PrimaryKey)
	}
	fields := slices.Clone(inferred)
	for i := range fields {
		fields[i].Type.NotNull = false
	}
	settle := func(i int, f schema.Field) {
		in.Guessed = slices.DeleteFunc(in.Guessed, func(name string) bool { return name == fields[i].Name })
		looseKeys = slices.DeleteFunc(looseKeys, func(key schema.Field) bool { return key.Name == fields[i].Name })
		fields[i] = f
	}
	for _, pair := range on {
		i, errInput := (&schema.Schema{Fields: inferred}).Find(pair.Input)
		key, errTable := table.Find(pair.Table)
		if errInput != nil || errTable != nil {
			continue // join.New tells which
		}
		if t, changed := keyType(fields[i].Type, table.Fields[key].Type, in.Untyped()); changed {
			settle(i, schema.Field{Name: fields[i].Name, Type: t})
		} else {
			looseKeys = append(looseKeys, fields[i])
		}
	}
	for _, f := range declared {
		if i, err := (&schema.Schema{Fields: fields}).Find(f.Name); err == nil {
			settle(i, f)
		} else {
			fields = append(fields, f)
		}
	}
	return &schema.Schema{Fields: fields}, looseKeys
}

// keyType returns the type to read an input's key as, if the inferred one could
// change what it matches: 007 is no number where the table's keys are text. It
// has no bound on length, since a key that is too long merely matches nothing.
func keyType(inferred, key schema.Type, untyped bool) (t schema.Type, changed bool) {
	id, text := key.Arrow().ID(), inferred.Kind == schema.VarChar
	switch {
	case id == arrow.BINARY: // in base64, as scan prints it
		return schema.Type{Kind: schema.VarBinary}, untyped || text
	case !untyped || arrow.IsInteger(id) || arrow.IsDecimal(id):
		return inferred, false // every number keeps its value, and "abc" matches nothing
	case id == arrow.STRING:
		return schema.Type{Kind: schema.VarChar, Length: schema.MaxLength}, true
	case id == arrow.TIMESTAMP && inferred.Arrow().ID() == arrow.TIMESTAMP:
		return inferred, false // it may be finer than the key
	}
	key.NotNull = false
	return key, true
}

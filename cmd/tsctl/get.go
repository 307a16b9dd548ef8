package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/schema"
)

func init() { register(groupRows, newGet) }

type getCommand struct {
	*app
	printing outputFlags
}

func newGet(a *app) *cobra.Command {
	c := &getCommand{app: a}
	cmd := &cobra.Command{
		Use:   "get TABLE COLUMN=VALUE...",
		Short: "Print rows by their primary key",
		Long: `Print the row of each key, and exit with status 3 if one has none. Where the key has one
column, its value alone will do. Bytes are spelled in base64, as scan prints them. For a
file of keys, use join.`,
		Example:           "  tsctl get orders dt=2024-03-01 id=7\n  tsctl get users 42 43 44",
		Args:              needs("TABLE", "COLUMN=VALUE..."),
		ValidArgsFunction: a.completeTable,
		RunE:              a.onTable(c.run),
	}
	c.printing.add(cmd)
	return a.orRemote(cmd, c.runRemote)
}

func (c *getCommand) run(ctx context.Context, table *tablestore.Table, args []string) error {
	return c.print(table, args, func(key []any) (arrow.RecordBatch, error) {
		row, err := table.Get(ctx, key...)
		if errors.Is(err, tablestore.ErrNotFound) {
			return nil, errNoRow
		} else if err != nil {
			return nil, err
		}
		return row.Batch(), nil
	})
}

func (c *getCommand) print(table namedSchema, args []string, get func(key []any) (arrow.RecordBatch, error)) error {
	s := table.Schema()
	spelled := slices.Collect(slices.Chunk(args, len(s.PrimaryKey)))
	keys := make([][]any, len(spelled))
	for i := range keys {
		var err error
		if keys[i], err = parseKey(s, spelled[i]); err == nil {
			err = decodeBytes(s, keys[i])
		}
		if err != nil {
			return err
		}
	}
	// All keys are looked up first, so that a bad one leaves no output cut short.
	var rows []arrow.RecordBatch
	var absent []string
	for i, key := range keys {
		switch row, err := get(key); {
		case errors.Is(err, errNoRow):
			absent = append(absent, strings.Join(spelled[i], " "))
		case err != nil:
			return err
		default:
			defer row.Release()
			rows = append(rows, row)
		}
	}
	err := c.printRows(table, rows)
	if absent != nil && (err == nil || errors.Is(err, errPipeClosed)) {
		return fmt.Errorf("%w of %s has the key %s", errNoRow, table.Name(), strings.Join(absent, ", or "))
	}
	return err
}

func (c *getCommand) printRows(table namedSchema, rows []arrow.RecordBatch) error {
	if len(rows) == 0 {
		return nil
	}
	c.printing.of(table)
	out := changePrinter{app: c.app, flags: c.printing}
	for _, row := range rows {
		if err := out.write(row); err != nil {
			return err
		}
	}
	return out.close(table.Schema().Arrow())
}

// parseKey returns the key's values, as text, in the order of the primary key.
func parseKey(s *schema.Schema, args []string) ([]any, error) {
	if len(s.PrimaryKey) == 1 && len(args) == 1 {
		// A bare value may hold "=", as base64 and URLs do.
		if name, _, ok := strings.Cut(args[0], "="); !ok || s.Index(name) < 0 {
			return []any{args[0]}, nil
		}
	}
	spelling := strings.Join(s.PrimaryKey, "=VALUE ") + "=VALUE"
	pairs, err := parsePairs("key", args)
	if err != nil {
		return nil, usagef("%w: give %s", err, spelling)
	}
	key := make([]any, len(s.PrimaryKey))
	for _, p := range pairs {
		i := slices.Index(s.PrimaryKey, p.name)
		if i < 0 {
			return nil, usagef("%q is not in the primary key: give %s, or use scan --where", p.name, spelling)
		}
		key[i] = p.value
	}
	if i := slices.Index(key, nil); i >= 0 {
		return nil, usagef("the key lacks %q: give %s, or use scan --where", s.PrimaryKey[i], spelling)
	}
	return key, nil
}

// decodeBytes replaces the text of each binary key column with its bytes.
func decodeBytes(s *schema.Schema, key []any) error {
	for i, name := range s.PrimaryKey {
		if kind := s.Fields[s.Index(name)].Type.Kind; kind != schema.Binary && kind != schema.VarBinary {
			continue
		}
		decoded, err := base64.StdEncoding.DecodeString(fmt.Sprint(key[i]))
		if err != nil {
			return fmt.Errorf("column %q: %q is not base64", name, key[i])
		}
		key[i] = decoded
	}
	return nil
}

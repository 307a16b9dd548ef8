package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc"
	"github.com/tablestore/tablestore/schema"
)

// fileSource is write's source for files and standard input.
type fileSource struct {
	*input
	command *writeCommand
}

func (c *writeCommand) openFiles(ctx context.Context, patterns []string) (source, error) {
	if c.claim != (writerFlags{}) && !c.stream {
		return nil, usagef("--takeover and --writer-name need --stream; a transaction runs beside any writer")
	}
	c.input.options.Live = c.stream
	in, err := c.openInput(ctx, patterns, c.input)
	if err != nil {
		return nil, err
	}
	return fileSource{in, c}, nil
}

func (f fileSource) infer() (_ []schema.Field, err error) {
	if !f.command.stream {
		defer f.command.progress(f.work("inferring columns"))()
	}
	f.inferred = true
	f.added, err = f.Infer()
	return f.added, err
}

func (f fileSource) load(ctx context.Context, table *tablestore.Table) error {
	load := f.transact
	if f.command.stream {
		load = f.stream
	}
	rows, err := load(ctx, table)
	if err != nil {
		return err
	}
	f.command.warnOfText(f.input, f.added)
	f.command.note("wrote %s to %s%s", plural(rows, "row"), table.Name(), f.remarks())
	return nil
}

func (f fileSource) transact(ctx context.Context, table *tablestore.Table) (rows int64, err error) {
	target, err := cdc.OpenTarget(ctx, table, f.targetOptions())
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, target.Close(ctx)) }()
	defer f.command.progress(f.work("writing"))()
	if rows, err = f.fill(ctx, target); err != nil {
		return 0, err
	}
	return rows, target.Commit(ctx, "")
}

// stream commits each batch as it comes. Ctrl-C ends the input, not the write in
// progress, so all that is stored gets acknowledged.
func (f fileSource) stream(ctx context.Context, table *tablestore.Table) (int64, error) {
	options := f.targetOptions()
	options.Logged, options.Writer = true, f.command.claim.options()
	target, err := cdc.OpenTarget(ctx, table, options)
	if errors.Is(err, tablestore.ErrConflict) && !f.command.claim.takeover {
		err = fmt.Errorf("%w; stop that writer, or leave out --stream, or on an object store add --takeover", err)
	}
	if err != nil {
		return 0, err
	}
	finishing := context.WithoutCancel(ctx)
	var acked int64
	rows, err := f.feed(finishing, target, func(consumed int64) error {
		if err := cmp.Or(target.Commit(finishing, ""), f.rejects.sync()); err != nil || consumed == acked {
			return err
		}
		acked = consumed
		return f.command.acknowledge(acked)
	})
	if interrupted(ctx, err) {
		err = nil
	}
	return rows, errors.Join(err, target.Close(finishing))
}

// acknowledge carries on when nobody reads it: to stop would drop the rest of
// the input.
func (c *writeCommand) acknowledge(rows int64) error {
	if _, err := fmt.Fprintf(c.stdout, "{\"acked\": %d}\n", rows); !errors.Is(err, errPipeClosed) {
		return err
	}
	return nil
}

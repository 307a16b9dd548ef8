package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore"
	"github.com/tablestore/tablestore/cdc/postgres"
	"github.com/tablestore/tablestore/format"
	"github.com/tablestore/tablestore/internal/engine/bridge"
)

func init() { register(groupRows, newMirror) }

// everyTable is the value of a bare --recopy.
const everyTable = "*"

const (
	mappingColumns = "`table` STRING, `column` STRING, source_type STRING, type STRING, `key` BOOLEAN"
	statusColumns  = "`table` STRING, state STRING, slot STRING, lsn STRING, last_commit TIMESTAMP_LTZ(3), lag_bytes BIGINT, lag_seconds BIGINT, rejected_rows BIGINT"
)

type mirrorCommand struct {
	*app
	mirror                       postgres.MirrorOptions
	tableOptions                 []string
	rejects                      string
	takeover, compare            bool
	dryRun, showStatus, teardown bool
}

func newMirror(a *app) *cobra.Command {
	c := &mirrorCommand{app: a}
	cmd := &cobra.Command{
		Use:   "mirror URL --tables TABLES",
		Short: "Keep tables equal to those of a PostgreSQL database",
		Long: `Copy tables from PostgreSQL, then follow their changes by logical replication. The table
public.orders becomes public.orders here. The same command resumes after any stop.

Put the password in PGPASSWORD or ~/.pgpass. While the mirror is stopped, its slot makes
PostgreSQL keep its log: end a mirror for good with --teardown.`,
		Example: `  tsctl mirror postgres://app@db/shop --tables orders,customers --dry-run
  tsctl mirror postgres://app@db/shop --tables orders,customers
  tsctl mirror postgres://app@db/shop --tables orders,customers --status
  tsctl mirror postgres://app@db/shop --tables orders,customers --compare`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 { // they are not echoed, since one may hold a password
				return errors.New("mirror needs one URL, with the tables in --tables")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              c.run,
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&c.mirror.Tables, "tables", nil, "the `tables`, each as SCHEMA.TABLE, or TABLE in the schema public")
	flags.StringSliceVar(&c.mirror.ExcludeColumns, "exclude-columns", nil, "leave out these `columns`, each as TABLE.COLUMN")
	flags.StringVar(&c.mirror.Slot, "slot", "", "the `name` of the replication slot and the publication (default: made up, and stored with the tables)")
	flags.BoolVar(&c.mirror.Once, "once", false, "stop when caught up")
	flags.StringSliceVar(&c.mirror.Recopy, "recopy", nil, "replace the rows of all tables, or with = of these `tables`, by a new copy")
	flags.Lookup("recopy").NoOptDefVal = everyTable
	flags.StringArrayVar(&c.tableOptions, "option", nil, "an option for the tables that are created, as `KEY=VALUE`; may be repeated")
	flags.StringVar(&c.rejects, "rejects", "", "add rows with a value that its column cannot hold to this `file`, and go on")
	flags.BoolVar(&c.takeover, "takeover", false, "displace another streaming writer that has not closed")
	flags.BoolVar(&c.dryRun, "dry-run", false, "check the source and the store, and show the type of each column; change nothing")
	flags.BoolVar(&c.showStatus, "status", false, "show each table's position and lag")
	flags.BoolVar(&c.compare, "compare", false, "compare every value with the source, list the keys that differ, and exit with 1 if any do")
	flags.BoolVar(&c.teardown, "teardown", false, "stop mirroring the tables, and drop the slot with the last of them; rows stay")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "status", "compare", "teardown")
	for _, name := range []string{"once", "recopy", "rejects", "option", "exclude-columns"} {
		cmd.MarkFlagsMutuallyExclusive(name, "teardown")
	}
	cmd.MarkFlagsMutuallyExclusive("recopy", "status")
	cmd.MarkFlagsMutuallyExclusive("recopy", "compare")
	return cmd
}

func (c *mirrorCommand) run(cmd *cobra.Command, args []string) error {
	ctx, url := cmd.Context(), args[0]
	if err := c.settleOptions(); err != nil {
		return err
	}
	warehouse, err := c.warehouse(ctx)
	if err != nil {
		return err
	}
	switch {
	case c.dryRun:
		return c.plan(ctx, warehouse, url)
	case c.showStatus:
		return c.status(ctx, warehouse, url)
	case c.compare:
		return c.compareTables(ctx, warehouse, url)
	case c.teardown:
		return postgres.TeardownMirror(ctx, warehouse, url, c.mirror)
	}
	rejects, err := c.openRejects()
	if err != nil {
		return err
	}
	if err = postgres.Mirror(ctx, warehouse, url, c.mirror); interrupted(ctx, err) && !c.mirror.Once {
		c.note("stopped; PostgreSQL keeps its log until the mirror runs again, or until --teardown")
		err = nil
	}
	if rejects != nil && rejects.count > 0 {
		c.note("added %s to %s", plural(rejects.count, "rejected row"), c.rejects)
	}
	return errors.Join(err, rejects.close())
}

func (c *mirrorCommand) settleOptions() error {
	o := &c.mirror
	o.Tables, o.ExcludeColumns, o.Recopy = trimmed(o.Tables), trimmed(o.ExcludeColumns), trimmed(o.Recopy)
	if len(o.Tables) == 0 && (!c.teardown || o.Slot == "") {
		return usagef("mirror needs --tables")
	}
	if slices.Contains(o.Recopy, everyTable) {
		o.Recopy = o.Tables
	}
	pairs, err := parsePairs("--option", c.tableOptions)
	o.TableOptions = map[string]string{}
	for _, p := range pairs {
		o.TableOptions[p.name] = p.value
	}
	if c.takeover {
		o.Writer = append(o.Writer, tablestore.Takeover())
	}
	o.Logger = slog.New(noteHandler{c.app})
	o.Progress = func(table string, rows int64, copied func() int64) func() {
		return c.progress(work{label: "copying " + table, total: rows, done: copied, rows: true})
	}
	return err
}

// noteHandler prints a mirror's log, which is whole sentences, as notes.
type noteHandler struct{ *app }

func (noteHandler) Enabled(context.Context, slog.Level) bool { return true }
func (h noteHandler) WithAttrs([]slog.Attr) slog.Handler     { return h }
func (h noteHandler) WithGroup(string) slog.Handler          { return h }

func (h noteHandler) Handle(_ context.Context, r slog.Record) error {
	if r.Level >= slog.LevelWarn {
		r.Message = "warning: " + r.Message
	}
	h.note("%s", oneLine(r.Message))
	return nil
}

// openRejects appends, since the rows that an earlier run set aside will not come again.
func (c *mirrorCommand) openRejects() (*rejectsFile, error) {
	if c.rejects == "" {
		return nil, nil
	}
	rejects, err := appendRejects(c.rejects)
	if err != nil {
		return nil, fmt.Errorf("--rejects: %w", err)
	}
	c.mirror.Reject = func(bad *format.Error) error { return errors.Join(rejects.add(bad), rejects.sync()) }
	return rejects, nil
}

func (c *mirrorCommand) plan(ctx context.Context, warehouse *tablestore.Warehouse, url string) error {
	if c.rejects != "" {
		c.mirror.Reject = func(bad *format.Error) error { return bad } // a plan only asks whether there is one
	}
	columns, err := postgres.PlanMirror(ctx, warehouse, url, c.mirror)
	if err = errors.Join(err, bridge.Catalog(warehouse).CheckStore(ctx)); err != nil {
		return err
	}
	rows := make([][]any, len(columns))
	for i, column := range columns {
		ours := "left out"
		if column.Type != nil {
			ours = strings.TrimSuffix(column.Type.String(), " NOT NULL")
		}
		rows[i] = []any{column.Table, column.Column, column.SourceType, ours, column.Key}
	}
	if err := c.printList(mappingColumns, rows); err != nil {
		return err
	}
	c.note("all checks passed; nothing was changed")
	return nil
}

func (c *mirrorCommand) status(ctx context.Context, warehouse *tablestore.Warehouse, url string) error {
	tables, err := postgres.MirrorStatus(ctx, warehouse, url, c.mirror)
	if err != nil {
		return err
	}
	var lost error
	rows := make([][]any, len(tables))
	for i, t := range tables {
		rows[i] = []any{t.Table, t.State, t.Slot, nil, nil, nil, nil, t.Rejected}
		if t.State == "lost" {
			lost = fmt.Errorf("changes to %s are lost: run the mirror once with --recopy", t.Table)
		} else if t.LSN != "" {
			rows[i][5], rows[i][6] = t.LagBytes, int64(t.Lag.Seconds())
		}
		if t.LSN != "" {
			rows[i][3], rows[i][4] = t.LSN, millis(t.LastCommit)
		}
	}
	return errors.Join(c.printList(statusColumns, rows), lost)
}

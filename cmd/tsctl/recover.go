package main

import (
	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore/admin"
)

func init() { register(groupUpkeep, newRecover) }

func newRecover(a *app) *cobra.Command {
	var options admin.RecoverOptions
	cmd := &cobra.Command{
		Use:   "recover TABLE",
		Short: "Mend a table that has lost a commit, or whose log is damaged",
		Long: `Accept the snapshots as they now are, and write the logged rows of the lost ones on top,
once each. Transactions are in no log, so run those again. On a sound table it does nothing.

With --discard-log, replace a damaged log with an empty one instead. Stop the writer first.
If the unflushed part cannot be read, its rows are lost. Consumers must start afresh.`,
		Example: `  tsctl recover orders
  tsctl recover orders --discard   # the rollback was meant`,
		Args:              needs("TABLE"),
		ValidArgsFunction: a.completeTable,
		RunE: func(cmd *cobra.Command, args []string) error {
			warehouse, err := a.warehouse(cmd.Context())
			if err != nil {
				return err
			}
			r, err := admin.Recover(cmd.Context(), warehouse, args[0], options)
			switch {
			case err != nil:
			case options.DiscardLog && r.Discarded:
				a.note("%s has a new log from snapshot %d on; rows that were not flushed are lost", args[0], r.Snapshot)
			case options.DiscardLog:
				a.note("%s has a new log from snapshot %d on; no row is lost", args[0], r.Snapshot)
			default:
				a.noteRecovery(args[0], r)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&options.Discard, "discard", false, "do without the logged rows that the lost snapshots held")
	cmd.Flags().BoolVar(&options.DiscardLog, "discard-log", false, "replace a damaged log with an empty one")
	cmd.MarkFlagsMutuallyExclusive("discard", "discard-log")
	return cmd
}

func (a *app) noteRecovery(table string, r admin.Recovery) {
	if r == (admin.Recovery{}) {
		a.note("%s has nothing to recover", table)
	}
	if r.HistoryFrom > 0 {
		a.note("dropped the history of %s before snapshot %d; run the other engine's job again", table, r.HistoryFrom)
	}
	if r.Snapshot == 0 {
		return
	}
	rows := "no logged row was affected"
	if r.Replayed {
		rows = "the logged rows of the lost snapshots are restored"
	} else if r.Discarded {
		rows = "the logged rows of the lost snapshots are discarded"
	}
	a.note("recovered %s in snapshot %d: %s; transactions in lost snapshots stay lost", table, r.Snapshot, rows)
}

package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore/internal/format/auto"
)

// The headings that help lists commands under.
const (
	groupRows   = "Rows:"
	groupTables = "Tables:"
	groupUpkeep = "Upkeep:"
	groupOther  = "Other:"
)

var groups = []string{groupRows, groupTables, groupUpkeep, groupOther}

type registration struct {
	group string
	build func(*app) *cobra.Command
}

var commands []registration

// register adds a command. Its file calls this from init.
func register(group string, build func(*app) *cobra.Command) {
	commands = append(commands, registration{group, build})
}

func (a *app) newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "tsctl",
		Short: "Write, read and follow primary-keyed tables",
		Long: `tsctl writes, reads and follows primary-keyed tables in Apache Paimon's format.
A table is named "name" or "database.name".

Exit status: 0 done, 1 failed, 2 wrong usage, 3 get found no row,
4 a conflict with another writer that is worth a retry.`,
		Example: `  tsctl write orders orders.csv --primary-key id
  tsctl scan orders --where "total > 100"
  tsctl follow orders`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.StringVarP(&a.location, "warehouse", "w", "", "`directory` or URL that holds the tables (default $TSCTL_WAREHOUSE, else ./warehouse)")
	flags.StringVarP(&a.output, "output", "o", "", "output `format`: "+strings.Join(auto.OutputFormats(), ", ")+" (default table on a terminal, else jsonl)")
	flags.BoolVar(&a.safe, "spreadsheet-safe", false, safeUsage)
	flags.StringVar(&a.cacheDir, "cache-dir", "", "local `directory` for copies of remote files and the key-value index (default $TSCTL_CACHE_DIR, else none)")
	flags.StringVar(&a.cacheSize, "cache-size", "", "`size` that --cache-dir stays within (default $TSCTL_CACHE_SIZE, else "+defaultCacheSize+")")
	a.addServerFlags(root)
	completeFlag(root, "output", auto.OutputFormats()...)

	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group, Title: group})
	}
	for _, c := range commands {
		cmd := c.build(a)
		cmd.GroupID = c.group
		root.AddCommand(cmd)
	}
	addBuiltins(root)
	return root
}

// addBuiltins adds cobra's own commands, with the examples that they lack.
func addBuiltins(root *cobra.Command) {
	root.SetHelpCommandGroupID(groupOther)
	root.SetCompletionCommandGroupID(groupOther)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  tsctl help write"
		case "completion":
			cmd.Example = "  source <(tsctl completion bash)"
			for _, shell := range cmd.Commands() {
				shell.Example = "  tsctl completion " + shell.Name() + " > tsctl." + shell.Name()
			}
		}
	}
}

// needs requires the arguments that are named, and allows any number of the
// last if its name ends in "...".
func needs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("missing %s", strings.TrimSuffix(names[len(args)], "..."))
		}
		if len(args) > len(names) && (len(names) == 0 || !strings.HasSuffix(names[len(names)-1], "...")) {
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore/internal/printable"
)

// completeTable completes the first argument with table names.
func (a *app) completeTable(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	warehouse, err := a.warehouse(cmd.Context())
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	tables, err := warehouse.Tables(cmd.Context())
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var matches []string
	for _, name := range tables {
		if printable.Text(name) != name {
			continue // another program made it; the shell would show it raw
		}
		if short := strings.TrimPrefix(name, "default."); strings.HasPrefix(short, prefix) {
			matches = append(matches, short)
		} else if strings.HasPrefix(name, prefix) {
			matches = append(matches, name)
		}
	}
	return matches, cobra.ShellCompDirectiveNoFileComp
}

// completeTableThenFiles leaves the arguments after the table to the shell.
func (a *app) completeTableThenFiles(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return a.completeTable(cmd, args, prefix)
}

// completeFlag offers fixed words for a flag that cmd has.
func completeFlag(cmd *cobra.Command, flag string, words ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

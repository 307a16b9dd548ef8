package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// storedFormat is the tablestore.format-version of the snapshots that this
// program writes. testdata/version.txtar compares the two.
const storedFormat = 1

// stamp is set by scripts/dist.sh, through the linker.
var stamp string

func init() { register(groupOther, newVersion) }

func newVersion(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version",
		Example:           "  tsctl version",
		Args:              needs(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.stdout, "tsctl version", version())
			return err
		},
	}
}

// version describes the build, for "tsctl version" and --version alike.
func version() string {
	queries := "built in"
	if !hasDuckDB {
		queries = "not built in (they need cgo)"
	}
	return fmt.Sprintf("%s %s %s/%s\nSQL queries: %s\nstored format: %d",
		sourceVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH, queries, storedFormat)
}

// sourceVersion names the source by tag or commit, with "+dirty" if it was modified.
func sourceVersion() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

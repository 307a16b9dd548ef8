package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tablestore/tablestore/internal/compat"
	"github.com/tablestore/tablestore/internal/engine/options"
)

func TestReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/reference.md"
	want := reference(commandTree())
	if *compat.Record {
		if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); string(got) != want {
		t.Fatalf("%s is stale (%v): run \"make api ARGS=-record\"", path, err)
	}
}

func reference(root *cobra.Command) string {
	var page strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&page, format+"\n", args...) }
	add("# CLI and options reference\n\nGenerated from `tsctl --help` and the engine's list of options by `make api ARGS=-record`.\n")
	add("| Group | Commands |\n|---|---|")
	var listed []*cobra.Command
	for _, group := range groups {
		var links []string
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group && cmd.Name() != "help" {
				listed, links = append(listed, cmd), append(links, fmt.Sprintf("[%s](#tsctl-%[1]s)", cmd.Name()))
			}
		}
		add("| %s | %s |", strings.TrimSuffix(group, ":"), strings.Join(links, ", "))
	}
	add("\n[Table options](#table-options) come last.\n\n## Every command\n\n```text\n%s\n\n%s```", root.Long, root.PersistentFlags().FlagUsagesWrapped(110))
	for _, cmd := range listed {
		help := cmd.CommandPath() + strings.TrimPrefix(cmd.Use, cmd.Name()) + "\n\n" + cmp.Or(cmd.Long, cmd.Short) + "\n"
		help = strings.TrimRight(help, "\n") + "\n\n" + cmd.LocalNonPersistentFlags().FlagUsagesWrapped(110)
		add("\n## %s\n\n```text\n%s\n```\n", cmd.CommandPath(), strings.TrimRight(help, "\n"))
		add("```sh%s\n```", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
	}
	add("\n## Table options\n\nSet them with `tsctl create --option` or `tsctl alter`. [Merge engines](tables.md#merge-engines) have more, and any other is refused by name.\n")
	add("| Option | Default | Meaning |\n|---|---|---|")
	for _, o := range options.Known {
		meaning := o.Help
		if o.Only != nil {
			meaning += " Values: `" + strings.Join(o.Only, "`, `") + "`."
		}
		if o.Fixed {
			meaning += " Fixed at creation."
		}
		add("| `%s` | %s | %s |", o.Name, strings.ReplaceAll("`"+o.Default+"`", "``", ""), meaning)
	}
	return page.String()
}

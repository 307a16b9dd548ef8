package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tablestore/tablestore/inspect"
	"github.com/tablestore/tablestore/internal/compat"
	"github.com/tablestore/tablestore/internal/engine/options"
	"github.com/tablestore/tablestore/internal/format/auto"
	"github.com/tablestore/tablestore/internal/merge"
)

func TestPromisedCommandLine(t *testing.T) {
	lines := promisedOf(commandTree())
	for meaning, status := range map[string]int{"done": exitDone, "failed": exitFailed, "usage": exitUsage, "no row": exitNoRow, "conflict": exitConflict} {
		lines = append(lines, fmt.Sprint("exit ", status, " ", meaning))
	}
	for _, name := range auto.OutputFormats() {
		lines = append(lines, "output format "+name)
	}
	for _, o := range options.Known {
		lines = append(lines, "table option "+o.Name)
		for _, value := range o.Only {
			lines = append(lines, "table option "+o.Name+"="+value)
		}
	}
	for _, name := range merge.Options() {
		lines = append(lines, "table option "+name)
	}
	compat.Promise(t, "cli", lines)
}

var variable = regexp.MustCompile(`TSCTL_[A-Z_]+`)

func promisedOf(cmd *cobra.Command) []string {
	lines := []string{cmd.CommandPath()}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		name := cmd.CommandPath() + " --" + f.Name
		if f.NoOptDefVal != "" {
			lines = append(lines, name)
		} else {
			lines = append(lines, name+" VALUE")
		}
		if f.Shorthand != "" {
			lines = append(lines, name+" is -"+f.Shorthand)
		}
		for _, found := range variable.FindAllString(f.Usage, -1) {
			lines = append(lines, "variable "+found)
		}
	})
	for _, child := range cmd.Commands() {
		lines = append(lines, promisedOf(child)...)
	}
	return lines
}

func TestPromisedOutput(t *testing.T) {
	dir := t.TempDir()
	tsctl := func(line string, more ...string) []byte {
		var stdout, stderr bytes.Buffer
		newApp(strings.NewReader(`{"id":1}`), &stdout, &stderr).run(t.Context(), slices.Concat(strings.Fields(line), more, []string{"-w", dir}))
		t.Log(line, &stderr)
		return stdout.Bytes()
	}
	tsctl("write t - --primary-key id")
	tsctl("write t -")
	files, err := filepath.Glob(filepath.Join(dir, "default.db", "t", "bucket-0", "*"))
	if len(files) == 0 {
		t.Fatal("no data file", err)
	}
	lines := slices.Concat(
		compat.Fields[description]("describe as JSON"), compat.Fields[inspect.Report]("inspect as JSON"), compat.Fields[reject]("rejects"),
		keysOf(t, "write --stream", tsctl("write t - --stream")), keysOf(t, "sst as JSON", tsctl("sst", files[0])),
	)
	listing := func(line string, more ...string) {
		reader, err := ipc.NewReader(bytes.NewReader(tsctl(line, append(more, "-o", "arrow")...)))
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		defer reader.Release()
		for _, f := range reader.Schema().Fields() {
			lines = append(lines, fmt.Sprint(line, ": ", f.Name, " ", f.Type))
		}
	}
	for _, line := range []string{
		"tables", "describe t", "snapshots t", "files t", "log t", "tags t", "consumers t", "partitions t", "follow t --once",
		"compact t --full --dry-run", "drop t --dry-run", "expire t --dry-run --keep 1 --older-than 0s", "overwrite t - --dry-run",
	} {
		listing(line)
	}
	listing("sst", files[0])
	if err := os.Remove(files[0]); err != nil {
		t.Fatal(err)
	}
	listing("verify t")
	// These need a server.
	for command, columns := range map[string]string{
		"mirror --dry-run": mappingColumns, "mirror --status": statusColumns, "mirror --compare": differenceColumns, "registry": subjectColumns,
	} {
		for column := range strings.SplitSeq(strings.ReplaceAll(columns, "`", ""), ", ") {
			lines = append(lines, command+": "+column)
		}
	}
	compat.Promise(t, "output", lines)
}

func keysOf(t *testing.T, what string, object []byte) (lines []string) {
	var members map[string]any
	if err := json.NewDecoder(bytes.NewReader(object)).Decode(&members); err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	for name, value := range members {
		lines = append(lines, fmt.Sprintf("%s .%s %T", what, name, value))
	}
	return lines
}

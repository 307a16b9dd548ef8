package compat

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/testutil"
)

// Record makes the tests add what is new to their baselines. It removes nothing.
var Record = flag.Bool("record", false, "add what is new to the baselines")

var promisedDir = filepath.Join(testutil.Root, "internal", "compat", "testdata", "promised")

// Promise compares what a program can rely on today, a line for each thing,
// with the baseline of a name.
func Promise(t testing.TB, name string, today []string) {
	t.Helper()
	path := filepath.Join(promisedDir, name+".txt")
	text, err := os.ReadFile(path)
	if first := *Record && errors.Is(err, fs.ErrNotExist); err != nil && !first {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if gone := without(promised, today); len(gone) > 0 {
		t.Fatalf("programs rely on these, which are gone or have changed:\n%s", strings.Join(gone, "\n"))
	}
	added := without(today, promised)
	if len(added) == 0 {
		return
	}
	if !*Record {
		t.Fatalf("these are new; promise them with \"make api ARGS=-record\":\n%s", strings.Join(added, "\n"))
	}
	all := slices.Compact(slices.Sorted(slices.Values(today)))
	if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o666); err != nil {
		t.Fatal(err)
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// Fields has a line for each JSON field of T, at any depth, with its kind.
func Fields[T any](prefix string) []string { return fields(prefix+" ", reflect.TypeFor[T]()) }

func fields(path string, t reflect.Type) (lines []string) {
	switch t.Kind() {
	case reflect.Pointer:
		return fields(path, t.Elem())
	case reflect.Slice, reflect.Map:
		return fields(path+"[]", t.Elem())
	case reflect.Struct:
		for _, f := range reflect.VisibleFields(t) {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
				lines = append(lines, fields(path+"."+name, f.Type)...)
			}
		}
		if lines == nil { // it encodes itself, as a time does
			return []string{fmt.Sprint(path, " ", t)}
		}
		return lines
	}
	return []string{fmt.Sprint(path, " ", t.Kind())}
}

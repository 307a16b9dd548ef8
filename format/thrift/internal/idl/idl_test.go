package idl

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tablestore/tablestore/internal/errs"
	ft "github.com/tablestore/tablestore/internal/format/formattest"
	"github.com/tablestore/tablestore/internal/testutil"
)

const everything = `# one
namespace * a.b // two
cpp_include "<vector>" /* three */
struct S {
  Later a; required Id b = BIG (x = "y", z)
  7: optional map<E, set<byte>> c = {E.B: [1, -2]},
  8: S & next
  9: double d = -1.5e+2
  10: Later e = {"u": "00112233-4455-6677-8899-aabbccddeeff"}
  11: string f = 'a\n"b"'
}
typedef i64 Id
const Id BIG = 0x10
enum E { A, B = 5, C }
exception Later { 1: uuid u }
service V extends W { void f(1: map<i32, i32> m = {}) throws (1: Later l) }`

func TestGrammar(t *testing.T) {
	file, err := Parse("a.thrift", everything)
	ft.Must(t, err)
	s := file.Struct("S")
	f := s.Fields
	ft.Equal(t, [3]int16{f[0].ID, f[1].ID, f[2].ID}, [3]int16{-1, -2, 7})
	ft.Equal(t, f[0].Type, file.Struct("Later"))
	ft.Equal(t, f[1].Required && f[1].Type.Kind == I64 && f[1].Default.Int == 16, true)
	ft.Equal(t, f[2].Type.Key.Labels[6], "C")
	ft.Equal(t, [2]int64{f[2].Default.Items[0].Int, f[2].Default.Items[1].Items[1].Int}, [2]int64{5, -2})
	ft.Equal(t, f[3].Type, s)
	ft.Equal(t, f[4].Default.Float, -150)
	ft.Equal(t, f[5].Default.Items[0].Bytes[:3], "\x00\x11\x22")
	ft.Equal(t, f[6].Default.Bytes, "a\n\"b\"")
}

var mistakes = map[string]string{
	"struct S {\n  1: Nope x }":                  `line 2, column 6: no type is called "Nope"`,
	"struct S { 1: i32 a 1: i32 b }":             "column 21: S has two fields with the id 1",
	"struct S { 1: i32 a 2: i32 a }":             `column 28: S has two fields called "a"`,
	"struct S { 40000: i32 a }":                  "column 12: expected an integer of 16 bits",
	"struct S { 1: i8 a = 300 }":                 "column 22: expected an integer of 8 bits",
	`struct S { 1: i8 a = "x" }`:                 "column 22: expected a value of type i8",
	"struct S { 1: i32 a":                        "found the end of the file",
	"struct S {} enum S {}":                      `column 18: "S" is defined twice`,
	"typedef A B typedef B A":                    "typedefs form a circle",
	"typedef list<A> A":                          "typedefs form a circle",
	"const i32 A = B const i32 B = A":            "constants form a circle",
	"/* é */ /* open":                            "column 9: this comment is never closed",
	`const string A = "open`:                     "column 18: this string is never closed",
	`include "b.thrift"`:                         "only an IDL that is loaded from a file",
	"typedef " + strings.Repeat("list<", 100):    "types nest more than 64 deep",
	"const i8 A = " + strings.Repeat("[", 100):   "values nest more than 64 deep",
	"enum E { A = 2147483647, B }":               "does not fit 32 bits",
	"enum E { A } struct S { 1: E e = E.Other }": `no constant is called "E.Other"`,
}

func TestMistakesAreLocated(t *testing.T) {
	for text, want := range mistakes {
		_, err := Parse("a.thrift", text)
		ft.Fails(t, err, "a.thrift: line ", want)
	}
}

func TestIncludes(t *testing.T) {
	dir, library := t.TempDir(), t.TempDir()
	write := func(dir, name, text string) string {
		ft.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
		return filepath.Join(dir, name)
	}
	write(library, "base.thrift", "enum E { A = 3 } typedef list<E> Es const Es ALL = [E.A] struct B {}")
	path := write(dir, "a.thrift", `include "base.thrift" struct S { 1: base.Es es = base.ALL, 2: base.E e = base.E.A }`)
	_, err := Load(path)
	ft.Fails(t, err, `a.thrift: line 1, column 9: cannot find the included file "base.thrift"`)
	file, err := Load(path, library)
	ft.Must(t, err)
	fields := file.Struct("S").Fields
	ft.Equal(t, [2]int64{fields[0].Default.Items[0].Int, fields[1].Default.Int}, [2]int64{3, 3})
	ft.Equal(t, file.Struct("base.B").Name, "B")
	write(dir, "base.thrift", `include "a.thrift"`)
	_, err = Load(path)
	ft.Fails(t, err, "base.thrift: line 1, column 9: includes form a circle")
}

func TestSamples(t *testing.T) {
	structs := map[string]int{}
	ft.Must(t, filepath.WalkDir(testutil.Sample(t, "thrift"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := Load(path)
		if err == nil {
			structs[entry.Name()] = len(file.Structs)
		}
		return err
	}))
	ft.Equal(t, structs["parquet.thrift"], 53+8)
	ft.Equal(t, structs["jaeger.thrift"], 8)
}

func FuzzParse(f *testing.F) {
	for n := 0; n < len(everything); n += 7 {
		f.Add(everything[:n] + everything[n+1:])
	}
	for text := range mistakes {
		f.Add(text)
	}
	located := regexp.MustCompile(`^f: line [1-9]\d*, column [1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse("f", text)
		if err != nil {
			if !errors.Is(err, errs.Invalid) || !located.MatchString(err.Error()) {
				t.Fatalf("not located: %v", err)
			}
			return
		}
		for _, s := range file.Structs {
			for _, field := range s.Fields {
				if field.Type == nil {
					t.Fatalf("%s.%s has no type", s.Name, field.Name)
				}
			}
		}
	})
}

package compat_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"

	"github.com/tablestore/tablestore/internal/compat"
)

const (
	module = "github.com/tablestore/tablestore"
	// apiBaseline has Go's export data, in one entry for each public package.
	apiBaseline = "testdata/promised/go.zip"
)

func publicPackages(t *testing.T) []*types.Package {
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Mode: packages.NeedName | packages.NeedTypes}, module+"/...")
	check(t, err)
	var public []*types.Package
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors)
		}
		if p.Name != "main" && !slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			public = append(public, p.Types)
		}
	}
	return public
}

func readAPI(t *testing.T) (promised []*types.Package) {
	archive, err := zip.OpenReader(apiBaseline)
	if *compat.Record && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	check(t, err)
	for _, entry := range archive.File {
		data, err := entry.Open()
		check(t, err)
		p, err := gcexportdata.Read(data, token.NewFileSet(), map[string]*types.Package{}, strings.TrimSuffix(entry.Name, ".x"))
		check(t, err)
		promised = append(promised, p)
	}
	check(t, archive.Close())
	return promised
}

func writeAPI(t *testing.T, public []*types.Package) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, p := range public {
		entry, err := archive.Create(p.Path() + ".x")
		check(t, err)
		check(t, gcexportdata.Write(entry, nil, p)) // without positions, which hold paths
	}
	check(t, archive.Close())
	check(t, os.WriteFile(apiBaseline, data.Bytes(), 0o666))
}

func TestPromisedGoAPI(t *testing.T) {
	public := publicPackages(t)
	for _, p := range public {
		checkNamesNoInternalType(t, p)
	}
	report := apidiff.ModuleChanges(&apidiff.Module{Path: module, Packages: readAPI(t)}, &apidiff.Module{Path: module, Packages: public})
	switch {
	case t.Failed():
	case slices.ContainsFunc(report.Changes, func(c apidiff.Change) bool { return !c.Compatible }):
		t.Fatalf("programs would no longer compile:\n%s", report)
	case len(report.Changes) == 0: // the baseline is large, so it is not written without need
	case *compat.Record:
		writeAPI(t, public)
	default:
		t.Fatalf("promise these with \"make api ARGS=-record\":\n%s", report)
	}
}

var internalType = regexp.MustCompile(`\S*/internal/\S+`)

// An internal type in a signature would be promised with all of its methods.
func checkNamesNoInternalType(t *testing.T, p *types.Package) {
	for _, name := range p.Scope().Names() {
		for _, object := range withMembers(p.Scope().Lookup(name)) {
			if found := internalType.FindString(object.Type().String()); found != "" {
				t.Errorf("%s.%s: %s exposes %s", p.Name(), name, object.Name(), found)
			}
		}
	}
}

// withMembers returns an exported object with its exported fields and methods.
func withMembers(object types.Object) []types.Object {
	if !object.Exported() {
		return nil
	}
	all := []types.Object{object}
	if _, isType := object.(*types.TypeName); isType {
		if record, ok := object.Type().Underlying().(*types.Struct); ok {
			for field := range record.Fields() {
				all = append(all, field)
			}
		}
		for _, receiver := range []types.Type{object.Type(), types.NewPointer(object.Type())} {
			for method := range types.NewMethodSet(receiver).Methods() {
				all = append(all, method.Obj())
			}
		}
	}
	return slices.DeleteFunc(all, func(o types.Object) bool { return !o.Exported() })
}

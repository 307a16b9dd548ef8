package manual

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"
)

// declared maps each package and exported type to the names that may follow it after a
// dot. Types of one name in several packages count as one.
func declared(t *testing.T) map[string]map[string]bool {
	members := map[string]map[string]bool{}
	add := func(owner string, names ...*ast.Ident) {
		if members[owner] == nil {
			members[owner] = map[string]bool{}
		}
		for _, name := range names {
			members[owner][name.Name] = true
		}
	}
	for _, name := range files(t, "*.go") {
		if strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "internal/") {
			continue
		}
		file, err := parser.ParseFile(gotoken.NewFileSet(), name, contents(t, name), parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				if receiver := receiverOf(node); receiver == nil {
					add(file.Name.Name, node.Name)
				} else if receiver.IsExported() {
					add(receiver.Name, node.Name)
				}
				return false
			case *ast.ValueSpec:
				add(file.Name.Name, node.Names...)
			case *ast.TypeSpec:
				add(file.Name.Name, node.Name)
				for part := range ast.Preorder(node.Type) {
					if field, ok := part.(*ast.Field); ok && node.Name.IsExported() {
						add(node.Name.Name, field.Names...)
					}
				}
			}
			return true
		})
	}
	return members
}

func receiverOf(function *ast.FuncDecl) *ast.Ident {
	if function.Recv != nil {
		for part := range ast.Preorder(function.Recv.List[0].Type) {
			if name, ok := part.(*ast.Ident); ok {
				return name
			}
		}
	}
	return nil
}

func TestNamesExist(t *testing.T) {
	members := declared(t)
	qualified := regexp.MustCompile(`^(\w+)\.([A-Z]\w*[a-z]\w*)(\(|$)`)
	source := regexp.MustCompile(`^(bench|cdc|cmd|driver|examples|format|integration|internal|scripts|service|sql)(/[\w.-]+)+$`)
	for _, page := range Pages(t) {
		for _, span := range page.Spans {
			if name := qualified.FindStringSubmatch(span.Text); name != nil && members[name[1]] != nil && !members[name[1]][name[2]] {
				t.Errorf("%s:%d: %s has no %s", page.Path, span.Line, name[1], name[2])
			}
			if source.MatchString(span.Text) && !exists(span.Text) && !exists(path.Join(path.Dir(page.Path), span.Text)) {
				t.Errorf("%s:%d: there is no %s", page.Path, span.Line, span.Text)
			}
		}
	}
}

func exists(name string) bool {
	_, err := fs.Stat(repository, name)
	return err == nil
}

// Package release_test holds every later release to what the earlier ones promised.
package release_test

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

const module = "github.com/tarn/tarn"

var update = flag.Bool("update", false, "add new names to go_api.txt")

func goList(t *testing.T, arguments ...string) []string {
	command := exec.CommandContext(t.Context(), "go", append([]string{"list"}, arguments...)...)
	command.Dir = ".."
	return strings.Fields(string(Must(command.Output())))
}

func TestTheGoAPIIsTheListedOne(t *testing.T) {
	var public, lines []string
	for _, name := range goList(t, "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "./...") {
		if !strings.Contains(name, "/internal/") {
			public = append(public, name)
		}
	}
	exports := map[string]string{}
	for _, pair := range goList(t, append([]string{"-export", "-f", "{{.ImportPath}}={{.Export}}"}, public...)...) {
		name, file, _ := strings.Cut(pair, "=")
		exports[name] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(name string) (io.ReadCloser, error) { return os.Open(exports[name]) })
	for _, name := range public {
		p := Must(compiled.Import(name))
		for _, member := range p.Scope().Names() {
			if object := p.Scope().Lookup(member); object.Exported() {
				for _, line := range describe(object) {
					lines = append(lines, strings.TrimPrefix(name, path.Dir(module)+"/")+": "+line)
				}
			}
		}
	}
	KeepsPromises(t, "go_api.txt", lines, *update)
}

// spell leaves out the names of parameters, which may change.
func spell(t types.Type) string {
	if s, isFunction := t.(*types.Signature); isFunction {
		list := func(tuple *types.Tuple) (parts []string) {
			for v := range tuple.Variables() {
				parts = append(parts, spell(v.Type()))
			}
			return parts
		}
		parameters, generic := list(s.Params()), ""
		if last := len(parameters) - 1; s.Variadic() {
			parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
		}
		for p := range s.TypeParams().TypeParams() {
			generic += fmt.Sprintf("[%s %s]", p, p.Constraint())
		}
		return strings.TrimSuffix(fmt.Sprintf("func%s(%s) (%s)", generic, strings.Join(parameters, ", "), strings.Join(list(s.Results()), ", ")), " ()")
	}
	return strings.ReplaceAll(types.TypeString(t, (*types.Package).Name), "flow.", "pipeline.") // which has aliases for them
}

func describe(object types.Object) (lines []string) {
	name := object.Name()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", name, spell(object.Type()), object.Val())}
	case *types.Var:
		return []string{"var " + name + " " + spell(object.Type())}
	case *types.Func:
		return []string{name + " " + spell(object.Type())}
	}
	holder := types.Type(types.NewPointer(object.Type()))
	switch under := object.Type().Underlying().(type) {
	case *types.Struct:
		lines = append(lines, "type "+name+" struct")
		for field := range under.Fields() {
			if field.Exported() {
				lines = append(lines, fmt.Sprintf("type %s field %s %s", name, field.Name(), spell(field.Type())))
			}
		}
	case *types.Interface: // a further method would break those who implement it
		holder, lines = under, append(lines, fmt.Sprintf("type %s interface of %d methods", name, under.NumMethods()))
	default:
		lines = append(lines, "type "+name+" "+spell(under))
	}
	for method := range types.NewMethodSet(holder).Methods() {
		if m := method.Obj(); m.Exported() {
			lines = append(lines, fmt.Sprintf("type %s method %s %s", name, m.Name(), spell(m.Type())))
		}
	}
	return lines
}

//go:build interop

package interop_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	. "github.com/tarn/tarn/internal/testkit"
)

// form is a line of testdata/expressions.txt that has holes.
type form struct {
	kind, text  string
	approximate bool
	isMisfit    bool
}

type grammar struct {
	leaves, unions map[string][]string
	forms          []form
	byKind         map[string][]form
}

func loadGrammar() grammar {
	g := grammar{leaves: map[string][]string{}, unions: map[string][]string{}, byKind: map[string][]form{}}
	for line := range strings.Lines(string(Must(os.ReadFile("testdata/expressions.txt")))) {
		switch parts := strings.SplitN(strings.TrimSpace(line), " ", 3); {
		case len(parts) < 3 || parts[0] == "#":
		case parts[1] == "=":
			g.leaves[parts[0]] = strings.Split(parts[2], " ; ")
		case parts[1] == "|":
			g.unions[parts[0]] = strings.Fields(parts[2])
		default:
			f := form{kind: parts[0], text: parts[2], approximate: parts[1] == "~"}
			g.byKind[parts[0]] = append(g.byKind[parts[0]], f)
			g.forms = append(g.forms, f)
		}
	}
	g.forms = slices.DeleteFunc(g.forms, func(f form) bool { return f.kind == "T" })
	for _, kind := range slices.Sorted(maps.Keys(g.byKind)) {
		for _, f := range g.byKind["T"] {
			if f = (form{kind: kind, text: strings.ReplaceAll(f.text, "@T", "@"+kind)}); kind != "T" {
				g.forms, g.byKind[kind] = append(g.forms, f), append(g.byKind[kind], f)
			}
		}
	}
	return g
}

// expression is a filled form. Its parts are the forms in its holes, which are cases of their own.
type expression struct {
	form
	parts []*expression
}

var hole = regexp.MustCompile(`@[a-z]+`)

// fill adds an expression to the list, after its parts.
func (g grammar) fill(r Random, f form, depth int, list *[]*expression) *expression {
	e := &expression{form: f}
	e.text = hole.ReplaceAllStringFunc(f.text, func(name string) string {
		kind := name[1:]
		if kinds := g.unions[kind]; kinds != nil {
			kind = Pick(r, kinds...)
		}
		if depth == 0 || g.byKind[kind] == nil || r.IntN(5) >= 2 {
			return Pick(r, g.leaves[kind]...)
		}
		part := g.fill(r, Pick(r, g.byKind[kind]...), depth-1, list)
		e.parts = append(e.parts, part)
		return "(" + part.text + ")"
	})
	*list = append(*list, e)
	return e
}

// misfit fills a form with leaves, one of which is likely to be of the wrong type. It is nil if no hole takes a value.
func (g grammar) misfit(r Random, f form) *expression {
	holes := slices.DeleteFunc(hole.FindAllStringIndex(f.text, -1), func(at []int) bool {
		kind := f.text[at[0]+1 : at[1]]
		return g.byKind[kind] == nil && g.unions[kind] == nil && kind != "small" && kind != "moment"
	})
	if len(holes) == 0 {
		return nil
	}
	at := Pick(r, holes...)
	f.text, f.isMisfit = f.text[:at[0]]+"@misfit"+f.text[at[1]:], true
	return g.fill(r, f, 0, new([]*expression))
}

// expressionColumns has each column's type and its everyday values, as JSON.
var expressionColumns = []struct{ name, ddl, values string }{
	{"b", "BOOLEAN", `true ; false`},
	{"y", "TINYINT", `0 ; 1 ; -3 ; 15 ; 125`},
	{"h", "SMALLINT", `2 ; -25 ; 150 ; 31000`},
	{"i", "INT", `0 ; 1 ; 2 ; -7 ; 45 ; 250 ; 19782 ; -1234567`},
	{"l", "BIGINT", `0 ; 3 ; -15 ; 9000000000 ; 1710064800 ; 9007199254740993`},
	{"m", "DECIMAL(4,2)", `"0.00" ; "12.50" ; "-0.05" ; "2.25" ; "-99.99" ; "1.00"`},
	{"w", "DECIMAL(29,4)", `"1234567890123456789012345.6789" ; "-0.0003" ; "128.0000" ; "-3.5000"`},
	{"p", "DECIMAL(38,18)", `"0.000000000000000001" ; "3.141592653589793238" ; "-1000.5" ; "0"`},
	{"f", "FLOAT", `0 ; 1.5 ; -0.1 ; 2.675 ; 1000 ; "NaN"`},
	{"d", "DOUBLE", `0 ; 1 ; 2.5 ; -0.5 ; 0.999999 ; 1.005 ; 1000 ; 1e-7 ; 12345678.9 ; "NaN"`},
	{"s", "STRING", `"" ; "a" ; "abcd" ; "  aB c " ; "Straße" ; "a,b,,c," ; "aaa" ; "ǆ ßa İΣ ΑΣ" ; "x😀y😀" ; "ab12\n" ; "YWI=" ; "e\u0301a b\r\n" ; "me@ex.org"`},
	{"x", "BINARY", `"" ; "AQ==" ; "/wA=" ; "YWJjZGU=" ; "w6k="`},
	{"dt", "DATE", `"2024-02-29" ; "1969-12-31" ; "2021-01-03" ; "2023-01-31" ; "2024-12-30" ; "2024-03-10" ; "2018-11-04"`},
	{"ts", "TIMESTAMP", `"2024-02-29 12:00:00.5Z" ; "1969-12-31 23:59:59.999999Z" ; "2024-03-09 10:30:00Z" ; "2024-11-03 08:30:00Z" ; "2024-11-03 09:30:00Z" ;
		"2018-11-04 12:00:00Z" ; "2023-01-31 00:00:00Z" ; "2024-04-06 15:10:00Z"`},
	{"ntz", "TIMESTAMP_NTZ", `"2024-02-29 00:00:00" ; "2030-01-01 01:02:03" ; "2024-03-10 02:30:00" ; "1960-06-30 23:59:59.25"`},
	{"st", "STRUCT<a: INT, z: STRING>", `{"a":1, "z":"a"} ; {"a":-2} ; {"z":"é\t"} ; {}`},
	{"ar", "ARRAY<INT>", `[] ; [1] ; [2,0,1] ; [3,null,3,-1] ; [null] ; [7,2,7,100]`},
	{"ds", "ARRAY<DOUBLE>", `[] ; [1.5,"NaN",null,"NaN"] ; [2.5,-1,2.5]`},
	{"tags", "ARRAY<STRING>", `[] ; ["a"] ; ["b","","a"] ; ["é",null,"12"]`},
	{"items", "ARRAY<STRUCT<name: STRING, price: DECIMAL(6,2)>>", `[] ; [{"name":"a","price":"1.50"},{"name":"b"}] ; [null,{"price":"-3.00"}]`},
	{"mp", "MAP<STRING, INT>", `[] ; [{"key":"a","value":1}] ; [{"key":"é","value":null},{"key":"ab","value":-2}]`},
	// These keep their everyday values in every row.
	{"k", "INT", `0 ; 1 ; 1 ; 2 ; 2 ; 3 ; -1 ; -2 ; 4 ; 9`},
	{"n", "STRING", `"12" ; "-3" ; " 7 " ; "0" ; "+40" ; "255" ; "2.5"`},
	{"u", "STRING", `"" ; "a" ; "baab" ; "oneTwo Three" ; "é, b.c-d" ; "a\nb\r\n" ; "12 ab\u2028" ; "Ünï_code 7" ; "a,b,,"`},
	{"stamp", "STRING", `"2024-02-29" ; "2024-03-10 02:30:00" ; "2021-12-31 23:59:59.123456" ; "2024-01-05T10:00:00+02:00" ; "2024-1-5" ; "2024-11-03 01:30" ; "1999-07" ; "31/12/1999"`},
	{"j", "STRING", `"{\"a\":1,\"b\":\"x\"}" ; "{\"a\": [10, \"20\", null], \"b\": {\"c\": 1.50}}" ; "[true, {\"a\": 2}]" ; "null" ; "\"2024-01-02\"" ;
		"{\"a\":null,\"b\":1e3}" ; "{\"a\":" ; "{\"b\":12345678901234567890,\"a\":\"é\\\"\"}"`},
}

const everydayRows, extremeRows, everydayColumns = 14, 6, 5

// expressionRows returns everyday rows, followed by rows of extreme values.
func expressionRows(r Random) (schemaDDL string, rows arrow.RecordBatch) {
	var fields []string
	var columns []arrow.Array
	for i, c := range expressionColumns {
		fields = append(fields, fmt.Sprintf("`%s` %s", c.name, c.ddl))
		schema, objects := ddl("v "+c.ddl), make([]string, everydayRows+extremeRows)
		for row := range objects {
			if objects[row] = "{}"; r.IntN(10) > 0 {
				objects[row] = `{"v":` + Pick(r, strings.Split(c.values, " ;")...) + "}"
			}
		}
		pieces := []arrow.Array{FromJSON(schema, "["+strings.Join(objects, ",")+"]").Column(0)}
		if i < len(expressionColumns)-everydayColumns {
			pieces[0] = array.NewSlice(pieces[0], 0, everydayRows)
			for range extremeRows {
				pieces = append(pieces, r.Record(schema, 1).Column(0))
			}
		}
		columns = append(columns, Must(array.Concatenate(pieces, memory.DefaultAllocator)))
	}
	schemaDDL = strings.Join(fields, ", ")
	return schemaDDL, array.NewRecordBatch(ddl(schemaDDL).ArrowSchema(), columns, everydayRows+extremeRows)
}

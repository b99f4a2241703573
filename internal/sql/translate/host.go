package translate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/syntax"
)

// volatileInHost are DuckDB's functions that give a new value at each call, and that Spark lacks.
var volatileInHost = strings.Fields("gen_random_uuid uuidv4 uuidv7 nextval")

func (s *scope) refuseFunction(name syntax.Name, otherwise string) {
	if near := errs.Nearest(name.Text, append(expr.FunctionNames(), FunctionNames()...)); near != "" {
		otherwise = fmt.Sprintf("; did you mean %s?", near)
	}
	s.fail(errs.ErrUnsupported, name.At, "the function %s is not supported%s", name.Text, otherwise)
}

func (s *scope) checkHostName(name syntax.Name) {
	if slices.Contains(Refused, name.Text) {
		s.fail(errs.ErrUnsupported, name.At, "Spark's function %s is not supported, and DuckDB's of that name may mean something else", name.Text)
	}
	if notInID.MatchString(name.Text) {
		s.refuseFunction(name, "")
	}
}

// hostArguments returns a call's arguments, and stand-ins of the same types that read no column.
func (s *scope) hostArguments(c *syntax.Call) (args, probes []value) {
	s.checkHostName(c.Name)
	for i, e := range c.Args {
		arg := s.operand(e)
		probe := arg
		switch {
		case arg.constant != nil:
		case arg.probe != "":
			probe.sql = arg.probe
		case arg.unusable != nil:
			probe.sql = "to_months((SELECT 1))"
		default:
			arg.sql, probe.sql = exact(arg), "(SELECT "+exact(value{sql: "NULL", typ: arg.typ})+")"
		}
		if c.Labels[i] != "" {
			label := syntax.QuoteName(notInID.ReplaceAllString(c.Labels[i], "_")) + " := "
			arg.sql, probe.sql = label+arg.sql, label+probe.sql
		}
		args, probes = append(args, arg), append(probes, probe)
	}
	return args, probes
}

func (s *scope) describe(sql string, name syntax.Name) []HostColumn {
	columns, err := s.Host.Describe(sql)
	if errors.Is(err, errs.ErrNotFound) {
		s.refuseFunction(name, strings.TrimPrefix(err.Error(), strings.Split(err.Error(), ";")[0]))
	}
	s.check(name.At, err)
	return columns
}

// hostFunction translates a call of one that only DuckDB has.
func (s *scope) hostFunction(c *syntax.Call) value {
	function := syntax.QuoteName(c.Name.Text)
	args, probes := s.hostArguments(c)
	probe := function + "(" + commas(sqlOf(probes)) + ")"
	if c.Over != nil {
		probe += " OVER (ORDER BY (SELECT 1))"
	}
	result := s.describe("SELECT "+probe, c.Name)[0]
	if _, err := s.Host.Describe("SELECT 1 WHERE " + probe + " IS NULL"); err != nil {
		a := s.aggregation(c)
		if a.args, _ = a.hostArguments(c); !slices.ContainsFunc(c.Labels, func(label string) bool { return label != "" }) {
			a.args = each(a.args, a.guarded)
		}
		return adopt(a.conclude(value{sql: a.of(function, a.args...)}), result, probe)
	}
	if c.Distinct || c.IgnoreNulls || c.Filter != nil || c.OrderBy != nil {
		s.fail(errs.ErrInvalid, c.Name.At, "%s is no aggregate", c.Name.Text)
	}
	v := derive(function+"("+commas(sqlOf(args))+")", nil, args...)
	v.fallible, v.volatile = true, v.volatile || slices.Contains(volatileInHost, c.Name.Text)
	return adopt(v, result, probe)
}

// adopt gives a value that DuckDB has typed the Delta type that holds it.
func adopt(v value, c HostColumn, probe string) value {
	if v.typ = c.Type; c.Type == nil {
		v.typ, v.probe = text, "(SELECT "+probe+")"
		v.unusable = errs.New(errs.ErrUnsupported, "%s is of DuckDB's type %s, which no Delta type holds; cast it to STRING", c.Name, c.Native)
		return v
	}
	v.sql = exact(v)
	return v
}

// adoptAll makes a query of one that DuckDB has typed.
func (s *scope) adoptAll(sql string, described []HostColumn, at int) relation {
	var ids []string
	columns := each(described, func(c HostColumn) column {
		ids = append(ids, s.id(c.Name))
		v := adopt(value{sql: ids[len(ids)-1]}, c, "")
		s.check(at, v.unusable)
		return column{name: c.Name, value: v}
	})
	return s.project(columns, "FROM ("+sql+") AS "+s.id("q")+"("+commas(ids)+")")
}

func (s *scope) hostTable(c *syntax.Call) relation {
	args, probes := s.child().hostArguments(c)
	from := "SELECT * FROM " + syntax.QuoteName(c.Name.Text)
	return s.enclosed(s.adoptAll(from+"("+commas(sqlOf(args))+")", s.describe(from+"("+commas(sqlOf(probes))+")", c.Name), c.Name.At))
}

// native lets DuckDB read a query that is not Spark's. If it cannot either, the fault is the one that we found.
func (s *scope) native(n *syntax.Native, at int) relation {
	if name := n.Function; name.Text != "" && !expr.IsFunction(name.Text) && !slices.Contains(FunctionNames(), name.Text) {
		s.checkHostName(name)
		if _, err := s.Host.Describe("SELECT " + syntax.QuoteName(name.Text) + "()"); errors.Is(err, errs.ErrNotFound) {
			s.refuseFunction(name, "")
		}
	}
	var sql string
	var definitions, defined []string
	define := func(id string, r relation) {
		names := each(r.columns, func(c column) string {
			return c.read().sql + " AS " + syntax.QuoteName(strings.ReplaceAll(c.name, "\x00", ""))
		})
		definitions = append(definitions, id+" AS NOT MATERIALIZED (SELECT "+commas(names)+" FROM "+r.sql+")")
	}
	for _, piece := range n.Pieces {
		name := strings.ToLower(strings.Trim(piece.Text, `"`))
		switch {
		case piece.Relation != nil:
			piece.Text = s.id("t")
			define(piece.Text, s.relation(piece.Relation))
		case piece.Value != nil:
			piece.Text = s.value(piece.Value).sql
		case slices.Contains(s.Catalog.Names(), name) && !slices.Contains(defined, name):
			defined = append(defined, name)
			define(syntax.QuoteName(name), s.table(&syntax.Table{Name: syntax.Name{Text: name, At: at}}))
		}
		sql += piece.Text
	}
	if sql = "SELECT * FROM (" + sql + "\n)"; definitions != nil {
		sql = "WITH " + commas(definitions) + " " + sql
	}
	sql = s.finish(sql)
	described, err := s.Host.Describe(sql)
	if errors.Is(err, ErrSyntax) {
		s.check(at, n.Err)
	} else if fault, isPlaced := errors.AsType[*expr.Fault](n.Err); err != nil && isPlaced {
		s.check(fault.At, fmt.Errorf("%w; read as DuckDB's own SQL instead: %w", fault.Err, err))
	}
	s.check(at, err)
	s.plan.Warnings = union(s.plan.Warnings, []string{"the query is not Spark SQL, so all of it means what it does in DuckDB"})
	return s.adoptAll(sql, described, at)
}

// ErrSyntax is within a host's error for text that it cannot parse.
var ErrSyntax = errs.New(errs.ErrInvalid, "syntax error")

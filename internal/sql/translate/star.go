package translate

import (
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

func isStar(e syntax.Expr) bool {
	_, is := e.Extra().(*syntax.Star)
	return is
}

// withoutStars spells out a call such as hash(*) or struct(*).
func (s *scope) withoutStars(e syntax.Expr) syntax.Expr {
	var args []syntax.Expr
	for i, arg := range e.Args() {
		if !isStar(arg) {
			args = append(args, arg)
			continue
		}
		isField := e.Function() == "named_struct" && i%2 == 1
		args = args[:len(args)-one(isField)]
		for _, c := range s.expand(arg.Extra().(*syntax.Star), arg.At()) {
			if isField {
				args = append(args, wrap(s.literal(c.name, arg.At()), arg.At()))
			}
			args = append(args, wrap(c.value, arg.At()))
		}
	}
	return expr.NewCall(e.Function(), e.At(), args...)
}

// expand returns the columns or fields that a star stands for.
func (s *scope) expand(star *syntax.Star, at int) (columns []column) {
	var path []string
	if star.Qualifier != nil {
		path = star.Qualifier.Path()
	}
	switch {
	case star.Qualifier == nil:
		if columns = matching(s.columns, "", ""); len(columns) == 0 {
			s.fail(errs.ErrInvalid, at, "* needs a FROM")
		}
	case path != nil && len(matching(s.columns, strings.Join(path, "."), "")) > 0:
		columns = matching(s.columns, strings.Join(path, "."), "")
	case len(path) == 1 && len(s.visible(path[0])) > 0:
		level := s.outer
		for len(matching(level.columns, path[0], "")) == 0 {
			level = level.outer
		}
		columns = each(matching(level.columns, path[0], ""), func(c column) column { return column{name: c.name, value: s.outerValue(c)} })
	case len(path) == 1 && len(matching(s.visible(""), "", path[0])) == 0:
		s.unknownTable(path[0], star.Qualifier.At())
	default:
		whole := s.value(star.Qualifier)
		if whole.typ.Kind != types.Struct {
			s.fail(errs.ErrInvalid, at, "a %s has no fields", whole.typ)
		}
		for i, f := range whole.typ.Fields {
			columns = append(columns, column{name: f.Name, value: fieldOf(whole, i)})
		}
	}
	for _, name := range star.Except {
		if len(matching(columns, "", name.Text)) == 0 {
			s.unknownColumn(name.Text, name.At, columns)
		}
		columns = slices.DeleteFunc(columns, func(c column) bool { return strings.EqualFold(c.name, name.Text) })
	}
	for i, c := range columns {
		v := c.read()
		if len(c.relations) > 0 && c.ungrouped == nil && !s.block.isKey(v) && (star.Qualifier == nil || c.table != "") {
			v.ungrouped = &syntax.Name{Text: c.name, At: at}
		}
		columns[i] = column{name: c.name, value: s.asKey(v)}
	}
	return columns
}

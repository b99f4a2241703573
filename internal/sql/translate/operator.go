package translate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// An operation is a call that expr has typed, and that DuckDB may do itself.
type operation struct {
	*scope
	name   string
	at     int
	args   []value
	result *types.Type
}

var comparisons = map[string]string{
	"=": "=", "==": "=", "<>": "<>", "!=": "<>", "<": "<", "<=": "<=", "!>": "<=", ">": ">", ">=": ">=", "!<": ">=",
	"<=>": "IS NOT DISTINCT FROM", "equal_null": "IS NOT DISTINCT FROM",
}

// operator returns DuckDB's own way to an operation, or no SQL unless that is known to mean the same.
// Those are what its planner must see through, what must not compute all its operands, and what is most common.
func (s *scope) operator(e syntax.Expr, result *types.Type) value {
	o := operation{scope: s, name: e.Function(), at: e.At(), result: result}
	if slices.ContainsFunc(e.Args(), syntax.Expr.IsLambda) {
		return value{}
	}
	o.args = s.values(e.Args())
	switch o.name {
	case "":
		if e.Field() != "" && o.args[0].typ.Kind == types.Struct {
			return fieldOf(o.args[0], o.args[0].typ.Index(e.Field()))
		}
	case "not":
		return format(boolean, "(NOT %s)", s.cast(o.args[0], boolean, o.at))
	case "isnull":
		return format(boolean, "(%s IS NULL)", o.args[0])
	case "isnotnull":
		return format(boolean, "(%s IS NOT NULL)", o.args[0])
	case "between":
		if o.args = each(o.args, unpadded); o.args[0].volatile { // it would be drawn twice
			return value{}
		}
		return format(boolean, "(%s AND %s)", s.apply(">=", o.at, o.args[0], o.args[1]), s.apply("<=", o.at, o.args[0], o.args[2]))
	case "in":
		if args := o.compared(false); args != nil {
			if len(args) == 2 { // a lone subquery would be taken for the list
				return format(boolean, "(%s = %s)", args...)
			}
			return derive("("+args[0].sql+" IN ("+commas(sqlOf(args[1:]))+"))", boolean, args...)
		}
	case "nvl2":
		o.args[0] = s.apply("isnotnull", o.at, o.args[0])
		return o.choice()
	case "case", "if":
		return o.choice()
	case "coalesce", "nvl", "ifnull":
		return o.coalesce()
	case "cast", "try_cast":
		if keepsValue(o.args[0].typ, result) {
			return derive(exact(value{sql: o.args[0].sql, typ: result}), result, o.args[0])
		}
	case "+", "-", "*", "/", "%":
		v := o.arithmetic()
		v.overflows = v.overflows || result.Kind.IsInteger() && o.name != "%" || result.Precision == types.MaxPrecision
		return v
	default:
		if symbol := comparisons[o.name]; symbol == "" {
			return o.function()
		} else if args := o.compared(symbol[0] != '<' && symbol[0] != '>' || symbol == "<>"); args != nil {
			return format(boolean, "(%s "+symbol+" %s)", args...)
		}
	}
	return value{}
}

func fieldOf(whole value, i int) value {
	return format(whole.typ.Fields[i].Type, fmt.Sprintf("struct_extract_at(%%s, %d)", i+1), whole)
}

func (o operation) castAll(t *types.Type) []value {
	return each(o.args, func(v value) value { return o.cast(v, t, o.at) })
}

// keepsValue reports whether a cast can neither fail nor round in another way.
func keepsValue(from, to *types.Type) bool {
	switch {
	case from.Kind == types.Void:
		return !to.Kind.IsNested()
	case from.Kind.IsInteger() && to.Kind.IsInteger():
		return from.Kind <= to.Kind
	case to.Kind == types.Decimal && (from.Kind.IsInteger() || from.Kind == types.Decimal):
		return expr.WiderType(from, to).Equal(to) && from.Scale <= to.Scale
	case to.Kind == types.Double:
		return from.Kind.IsNumeric() && from.Precision <= 15
	case from.Kind.IsInteger():
		return to.Kind == types.String
	}
	return from.AsNullable().Equal(to.AsNullable())
}

// compared returns the operands in one type, or nil where Spark has further rules: for CHAR, for text
// beside a decimal, for decimals that lose digits, and for the order of nested values.
func (o operation) compared(nested bool) []value {
	t := types.Of(types.Void)
	for _, arg := range o.args {
		if t = expr.WiderType(t, arg.typ); t == nil {
			return nil
		}
	}
	hasDecimal := slices.ContainsFunc(o.args, func(v value) bool { return v.typ.Kind == types.Decimal })
	for _, arg := range o.args {
		padded := arg.typ.Padded && slices.ContainsFunc(o.args, func(v value) bool { return v.constant != nil || v.typ.Padded && v.typ.Length != arg.typ.Length })
		if padded || hasDecimal && arg.typ.Kind == types.String || t.Kind == types.Decimal && arg.typ.Scale > t.Scale || t.Kind.IsNested() && !nested {
			return nil
		}
	}
	return o.castAll(t)
}

// choice takes pairs of conditions and results, and then the default.
func (o operation) choice() value {
	sql, args := "(CASE", slices.Clone(o.args)
	for i, arg := range args {
		switch {
		case i%2 == 0 && i < len(args)-1:
			args[i] = o.cast(arg, boolean, o.at)
			sql += " WHEN " + args[i].sql
		default:
			args[i] = o.cast(arg, o.result, o.at)
			sql += []string{" ELSE ", " THEN "}[i%2] + args[i].sql
		}
	}
	return derive(sql+" END)", o.result, args...)
}

func (o operation) arithmetic() value {
	left, right, t := o.args[0], o.args[1], o.result
	if !left.typ.Kind.IsNumeric() || !right.typ.Kind.IsNumeric() {
		return value{}
	}
	if t.Kind == types.Decimal {
		return o.onDecimals()
	}
	args := o.castAll(t)
	if divisor, isKnown := args[1].scalar(); (o.name == "/" || o.name == "%") && (!isKnown || divisor.Int <= 0 && divisor.Float <= 0) {
		return value{} // DuckDB gives a float's division by zero a value
	}
	return derive("("+exact(args[0])+" "+o.name+" "+exact(args[1])+")", t, args...)
}

func (o operation) onDecimals() value {
	left, right, t := o.args[0], o.args[1], o.result
	scale := max(left.typ.Scale, right.typ.Scale)
	if o.name == "*" {
		scale = left.typ.Scale + right.typ.Scale
	}
	if o.name == "/" || o.name == "%" || t.Scale != scale || o.name != "*" && t.Precision == types.MaxPrecision && left.typ.Scale != right.typ.Scale {
		return value{} // Spark rounds, or has room that DuckDB lacks
	}
	if o.narrow {
		return format(t, "(%s "+o.name+" %s)", left, right)
	}
	left.typ = types.DecimalOf(t.Precision, left.typ.Scale)
	sql := "(" + exact(left) + " " + o.name + " " + right.sql + ")"
	return derive(exact(value{sql: sql, typ: t}), t, o.args...)
}

func (o operation) takes(kinds ...types.Kind) bool {
	return slices.EqualFunc(o.args, kinds, func(v value, k types.Kind) bool { return v.typ.Kind == k })
}

var (
	textTests = map[string]string{"startswith": "prefix(%s, %s)", "endswith": "suffix(%s, %s)", "contains": "contains(%s, %s)"}
	dateParts = []string{"year", "quarter", "month", "day"}
)

func (o operation) function() value {
	first, last := types.Value{}, types.Value{}
	if len(o.args) > 0 {
		first, _ = o.args[0].scalar()
		last, _ = o.args[len(o.args)-1].scalar()
	}
	switch name, twoTexts := o.name, o.takes(types.String, types.String); {
	case name == "like" && twoTexts && last.Valid && !strings.Contains(last.Text, `\`):
		return format(boolean, "(%s LIKE %s)", o.args...)
	case textTests[name] != "" && twoTexts:
		return format(boolean, textTests[name], o.args...)
	case (name == "||" || name == "concat") && twoTexts:
		return format(text, "(%s || %s)", o.args...)
	case name == "length" && o.takes(types.String):
		return format(integer, "CAST(length(%s) AS INTEGER)", o.args...)
	case (name == "substring" || name == "substr") && o.takes(types.String, types.Integer, types.Integer) && last.Int > 0:
		if from, _ := o.args[1].scalar(); from.Int > 0 {
			return format(text, "substring(%s, %s, %s)", o.args...)
		}
	case slices.Contains(dateParts, name) && o.takes(types.Date):
		return format(integer, "CAST("+name+"(%s) AS INTEGER)", o.args...)
	case name == "extract" && o.takes(types.String, types.Date) && slices.Contains(dateParts, strings.ToLower(first.Text)):
		return o.apply(strings.ToLower(first.Text), o.at, o.args[1])
	}
	return value{}
}

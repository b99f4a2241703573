package translate

import (
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql/syntax"
)

func (s *scope) join(j *syntax.Join) relation {
	left, beside := s.relation(j.Left), s
	if j.Lateral || isCall(j.Right) {
		beside = s.over(left.columns, "FROM")
	}
	right := beside.relation(j.Right)
	keepsLeft, keepsRight := j.Kind == "LEFT" || j.Kind == "FULL" || j.Kind == "ANTI", j.Kind == "RIGHT" || j.Kind == "FULL"
	on, columns := "true", slices.Concat(opaqueIf(keepsRight, left.columns), opaqueIf(keepsLeft, right.columns))
	switch {
	case j.Natural && (j.On != nil || j.Using != nil):
		s.fail(errs.ErrInvalid, j.At, "a NATURAL JOIN takes no ON or USING")
	case j.On != nil:
		on = s.over(slices.Concat(opaqueIf(keepsLeft, left.columns), opaqueIf(keepsRight, right.columns)), "ON").filter(j.On).sql
	case j.Natural || j.Using != nil:
		on, columns = s.using(j, columns[:len(left.columns)], columns[len(left.columns):])
	}
	if j.Kind == "SEMI" || j.Kind == "ANTI" {
		columns = columns[:len(columns)-len(right.columns)]
	}
	if _, isJoin := j.Right.(*syntax.Join); isJoin || strings.HasSuffix(right.sql, ")") {
		right.sql = "(" + right.sql + ")"
	}
	return relation{sql: left.sql + " " + j.Kind + " JOIN " + right.sql + " ON (" + on + ")", columns: columns}
}

func isCall(r syntax.Relation) bool {
	if a, isAliased := r.(*syntax.Aliased); isAliased {
		r = a.Relation
	}
	_, is := r.(*syntax.TableFunction)
	return is
}

// opaqueIf is for a side whose rows a condition does not drop: skipping them would make rows of NULL, or lose kept ones.
func opaqueIf(kept bool, columns []column) []column {
	if kept {
		return opaque(columns)
	}
	return columns
}

// using returns the condition, and the columns with the merged ones first.
func (s *scope) using(j *syntax.Join, left, right []column) (on string, columns []column) {
	names, tests := j.Using, []string{"true"}
	for _, c := range matching(left, "", "") {
		if found := matching(right, "", c.name); j.Natural && len(found) > 0 {
			if found[0].name != c.name {
				s.fail(errs.ErrUnsupported, j.At, "a NATURAL JOIN in Spark would not match %s with %s; write USING", c.name, found[0].name)
			}
			names = append(names, syntax.Name{Text: c.name, At: j.At})
		}
	}
	for _, name := range names {
		a, b := s.hide(left, name), s.hide(right, name)
		merged := a.read()
		switch tests = append(tests, s.apply("=", name.At, a.read(), b.read()).sql); j.Kind {
		case "RIGHT":
			merged = b.read()
		case "FULL":
			merged = s.apply("coalesce", name.At, a.read(), b.read())
		}
		columns = append(columns, column{name: a.name, value: merged})
	}
	return strings.Join(tests, " AND "), slices.Concat(columns, keysFirst(left, names), keysFirst(right, names))
}

// keysFirst gives a side the order that table.* has in Spark.
func keysFirst(side []column, keys []syntax.Name) []column {
	rank := func(c column) int {
		if i := slices.IndexFunc(keys, func(key syntax.Name) bool { return strings.EqualFold(key.Text, c.name) }); i >= 0 {
			return i
		}
		return len(keys)
	}
	return slices.SortedStableFunc(slices.Values(side), func(a, b column) int { return rank(a) - rank(b) })
}

func (s *scope) hide(side []column, name syntax.Name) column {
	found := matching(side, "", name.Text)
	if len(found) == 0 {
		s.unknownColumn(name.Text, name.At, matching(side, "", ""))
	}
	for i, c := range side {
		side[i].hidden = c.hidden || strings.EqualFold(c.name, name.Text)
	}
	return s.only(found, name.At)
}

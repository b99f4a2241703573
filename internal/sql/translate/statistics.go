package translate

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

const notANumber = "CAST('NaN' AS DOUBLE)"

// statistic is one of DuckDB's that needs at least so many rows.
func statistic(arguments, least int, function string) aggregator {
	return aggregator{arguments, arguments, func(a aggregation) value { return a.finite(function, least, a.doubles()...) }}
}

// finite keeps NaN and infinity from DuckDB, which may fail on them or lose them. Its own NaN means that a column does not vary.
func (a aggregation) finite(function string, least int, args ...value) value {
	isFinite := value{sql: "(isfinite(" + strings.Join(sqlOf(args), ") AND isfinite(") + "))"}
	all, only := a.present(args...), a
	only.conditions = append(slices.Clip(a.conditions), isFinite.sql)
	return value{typ: double, sql: fmt.Sprintf("(CASE WHEN %s >= %d AND NOT %s THEN %s ELSE nullif(%s, %[4]s) END)",
		all.of("count", args[0]), least, all.of("bool_and", isFinite), notANumber, only.as(double, function, args...).sql)}
}

// axis returns the aggregation of the x or y that a regr function ends in, over the rows that have both.
func (a aggregation) axis() aggregation {
	if a.Distinct {
		a.fail(errs.ErrUnsupported, a.at, "%s takes no DISTINCT", a.Name.Text)
	}
	pair := []value{a.number(0), a.number(1)}
	a.args = []value{pair[one(strings.HasSuffix(a.Name.Text, "x"))]}
	return a.present(pair...)
}

func (a aggregation) squares() value {
	a = a.axis()
	v := a.doubles()[0]
	return a.finite("regr_sxx", 1, v, v)
}

// shape is skewness or kurtosis. It holds a group's values, since DuckDB's sums of powers lose every digit when the mean is large.
func (a aggregation) shape() value {
	a.args = a.doubles()
	power, excess := 3.0, 0.0
	if a.Name.Text == "kurtosis" {
		power, excess = 4, 3
	}
	lists := a.collect(false)
	return a.computed(a.Name.Text, a.at, Function{Result: double, Compute: func(b columnar.Batch) (arrow.Array, error) {
		view, results, valid := columnar.ViewOf(lists.typ, b.Columns[0]), make([]float64, b.Rows), make(columnar.Validity, b.Rows)
		for row := range b.Rows {
			from, to := view.Span(row)
			shifted := func(i int) float64 { return view.Children[0].Value(i).Float - view.Children[0].Value(from).Float }
			var mean, squares, powers float64
			for i := from; i < to; i++ {
				mean += (shifted(i) - mean) / float64(i-from+1)
			}
			for i := from; i < to; i++ {
				deviation := shifted(i) - mean
				squares, powers = squares+deviation*deviation, powers+math.Pow(deviation, power)
			}
			n := float64(to - from)
			results[row], valid[row] = powers/n/math.Pow(squares/n, power/2)-excess, squares != 0
		}
		return columnar.FromValues(double, results, valid), nil
	}}, lists)
}

// nearestRank is exact, as Spark's estimate is for up to some thousands of rows.
func (a aggregation) nearestRank() value {
	if a.args[0].typ.Kind.IsTemporal() {
		return a.quantile("quantile_disc", a.args[0], 1)
	}
	return a.quantile("quantile_disc", a.number(0), 1)
}

// quantile takes one share or an array of them from an argument.
func (a aggregation) quantile(function string, v value, argument int) value {
	shares, t := a.args[argument], v.typ
	if shares.constant == nil {
		a.fail(errs.ErrInvalid, a.Args[argument].At(), "the percentage must be a constant")
	}
	if shares.typ.Kind == types.Array {
		return a.as(types.ArrayOf(t, false), function, v, a.cast(shares, types.ArrayOf(double, true), a.at))
	}
	if share := a.known(a.Args[argument], types.Double).Float; !(share >= 0 && share <= 1) {
		a.fail(errs.ErrInvalid, a.Args[argument].At(), "the percentage must be from 0 to 1")
	}
	return a.as(t, function, v, a.cast(shares, double, a.at))
}

func (a aggregation) percentile() value {
	if len(a.OrderBy) != 1 || a.args[0].typ.Kind == types.Array {
		a.fail(errs.ErrInvalid, a.at, "%s takes one percentage, and WITHIN GROUP (ORDER BY one column)", a.Name.Text)
	}
	v, sign := a.cast(a.value(a.OrderBy[0].Expr), double, a.at), []string{"(%s)", "(0 - %s)"}[one(a.OrderBy[0].Descending)]
	a.order = ""
	return format(double, sign, a.quantile(fmt.Sprint("quantile", a.Name.Text[len("percentile"):]), format(double, sign, v), 0))
}

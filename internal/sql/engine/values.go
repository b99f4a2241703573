package engine

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// Constant computes an expression as a type, and refuses NULL.
func Constant(e syntax.Expr, kind types.Kind, script string, env expr.Env) (types.Value, error) {
	t, value, err := expr.Evaluate(expr.NewCast(e, types.Of(kind), e.At()), script, env)
	if err != nil {
		return types.Value{}, err
	}
	v := columnar.ViewOf(t, value).Value(0)
	if !v.Valid || kind.IsInteger() && v.Int < 0 {
		return v, &expr.Fault{Text: script, At: e.At(), Err: errs.New(errs.ErrInvalid, "this cannot be NULL or negative")}
	}
	return v, nil
}

func needsEngine(e syntax.Expr) bool {
	return e.Extra() != nil || slices.ContainsFunc(e.Args(), needsEngine)
}

// Inline computes VALUES. It returns nil if that takes an engine.
func Inline(v *syntax.Values, script string, env expr.Env) (*Table, error) {
	if slices.ContainsFunc(v.Rows, func(row []syntax.Expr) bool { return slices.ContainsFunc(row, needsEngine) }) {
		return nil, nil
	}
	schema, b := types.StructOf(), columnar.Batch{Rows: len(v.Rows)}
	for c := range v.Rows[0] {
		t, values, err := inlineColumn(v.Rows, c, script, env)
		if err != nil {
			return nil, err
		}
		schema.Fields, b.Columns = append(schema.Fields, types.Column(fmt.Sprint("col", c+1), t)), append(b.Columns, values)
	}
	return Streamed(columnar.StreamOf(schema, b), int64(b.Rows), ""), nil
}

func inlineColumn(rows [][]syntax.Expr, c int, script string, env expr.Env) (_ *types.Type, _ arrow.Array, err error) {
	common, own, values := types.Of(types.Void), make([]*types.Type, len(rows)), make([]arrow.Array, len(rows))
	for i, row := range rows {
		if own[i], values[i], err = expr.Evaluate(row[c], script, env); err != nil {
			return nil, nil, err
		}
		wider := expr.WiderType(common, own[i])
		if wider == nil || common.Kind != types.Void && own[i].Kind != types.Void && (common.Kind == types.String) != (own[i].Kind == types.String) {
			return nil, nil, &expr.Fault{Text: script, At: row[c].At(), Err: errs.New(errs.ErrSchema, "this %s does not mix with the %s above it; cast one of them", own[i], common)}
		}
		common = wider
	}
	var runs columnar.Runs
	for i, row := range rows {
		if runs = runs.Add(i, 0, 1); !own[i].Equal(common) {
			if values[i], err = expr.Cast(own[i], common, env.Zone)(values[i], nil); err != nil {
				return nil, nil, &expr.Fault{Text: script, At: row[c].At(), Err: err}
			}
		}
	}
	column, err := columnar.Gather(common, values, runs)
	return common, column, err
}

package flow

import (
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// Portable are the functions beyond those of row expressions that the tests show to mean the same on both engines.
var Portable = strings.Fields(`count count_if sum try_sum avg mean try_avg min max min_by max_by first first_value any_value last last_value mode
	collect_list array_agg collect_set listagg string_agg bool_and every bool_or any some bit_and bit_or bit_xor grouping grouping_id
	stddev std stddev_samp stddev_pop variance var_samp var_pop covar_pop covar_samp corr regr_slope regr_intercept regr_r2 regr_sxy regr_sxx regr_syy
	regr_avgx regr_avgy regr_count skewness kurtosis median percentile percentile_cont percentile_disc
	row_number rank dense_rank percent_rank cume_dist ntile nth_value lag lead
	explode explode_outer posexplode posexplode_outer inline inline_outer stack range`)

// checkPortable refuses what might give other rows on Spark, or when Spark computes some of them again.
func (f *Flow) checkPortable(d *Dataset, w *walker) error {
	refuse := func(what string) error {
		return errs.New(errs.ErrUnsupported, "%s is not known to give the same rows on Spark as on the embedded engine; leave it out, or run this dataset without the engine", what)
	}
	if w.samples {
		return refuse("TABLESAMPLE")
	}
	if i := slices.IndexFunc(w.calls, func(c *syntax.Call) bool { return !slices.Contains(Portable, c.Name.Text) }); i >= 0 {
		return refuse(w.calls[i].Name.Text + "()")
	}
	texts := []string{f.text}
	for _, view := range f.views {
		texts = append(texts, view.QueryText)
	}
	for _, e := range d.Expectations {
		texts = append(texts, e.Condition.Text)
	}
	if c := f.CDC; c != nil {
		for _, condition := range []*syntax.Fragment{c.DeleteWhen, c.Truncate} {
			if condition != nil {
				texts = append(texts, condition.Text)
			}
		}
	}
	tokens := expr.Tokens(strings.Join(texts, "\n"))
	for i := 1; i < len(tokens); i++ {
		if name := strings.ToLower(tokens[i-1].Text); tokens[i].Is("(") && tokens[i-1].IsName() && slices.Contains([]string{"rand", "random", "randn", "uuid", "shuffle"}, name) {
			return refuse(name + "()")
		}
	}
	return nil
}

// clockFunctions give the batch's time, and those that are true may go without brackets.
var clockFunctions = map[string]bool{"current_timestamp": true, "current_date": true, "localtimestamp": true, "now": false, "curdate": false, "unix_timestamp": false}

// withClock puts the batch's time in some SQL, where Spark would take its own for each statement. A column wins over a bare name.
func (b *batch) withClock(text string, columns *types.Type) string {
	var out strings.Builder
	tokens, done := slices.Concat([]expr.Token{{}}, expr.Tokens(text), []expr.Token{{}, {}}), 0
	for i := 1; i+2 < len(tokens); i++ {
		t := tokens[i]
		mayBeBare, isClock := clockFunctions[strings.ToLower(t.Text)]
		switch end := t.End; {
		case !isClock || t.Kind != expr.WordToken || tokens[i-1].Is(".", "as"):
		case tokens[i+1].Is("(") && tokens[i+2].Is(")"):
			end = tokens[i+2].End
			fallthrough
		case mayBeBare && !tokens[i+1].Is("(") && columns.Index(t.Text) < 0:
			now := sparksql.Value(types.IntValue(b.Time.UnixMicro()), types.Of(types.Timestamp))
			if clock, err := expr.Compile(t.Text+"()", types.StructOf(), b.graph.exprEnv(b.Time)); err == nil {
				out.WriteString(text[done:t.At] + sparksql.Cast(now, clock.Type()))
				done = end
			}
		}
	}
	return out.String() + text[done:]
}

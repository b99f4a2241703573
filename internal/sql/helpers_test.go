//go:build cgo

package sql_test

import (
	"context"
	"strings"
	"testing"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/sql"
	. "github.com/tarn/tarn/internal/testkit"
)

// fixture is a session in which $ stands for a folder, and $T for the table t in it.
type fixture struct {
	*sql.Session
	t   *testing.T
	ctx context.Context
	dir string
	// last is the result of the last statement.
	last *sql.Result
}

func newFixture(t *testing.T) *fixture { return open(t, t.TempDir(), tarn.Options{}) }

func open(t *testing.T, dir string, options tarn.Options) *fixture {
	f := &fixture{Session: sql.NewSession(options), t: t, ctx: t.Context(), dir: dir}
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) expand(script string) string {
	return strings.NewReplacer("$T", "delta.`"+f.dir+"/t`", "$/", f.dir+"/").Replace(script)
}

// try returns the rows of the last statement that has any.
func (f *fixture) try(script string, args ...any) (lines []string, _ error) {
	for result, err := range f.Run(f.ctx, f.expand(script), sql.Params{Ordered: args}) {
		if f.last = result; err == nil && result.Rows != nil {
			lines = nil
			err = result.Rows.Each(func(b columnar.Batch) error {
				lines = append(lines, Lines(b.Columns)...)
				return nil
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return lines, nil
}

func (f *fixture) run(script string, args ...any) []string {
	f.t.Helper()
	lines, err := f.try(script, args...)
	if err != nil {
		f.t.Fatalf("%s: %v", script, err)
	}
	return lines
}

// want takes rows without the quotes around text.
func (f *fixture) want(script string, rows ...string) {
	f.t.Helper()
	got := f.run(script)
	for i, line := range got {
		got[i] = strings.NewReplacer(`"`, "", "null", "NULL").Replace(line)
	}
	SameSet(f.t, got, rows)
}

func (f *fixture) refuses(script string, class error, parts ...string) {
	f.t.Helper()
	_, err := f.try(script)
	WantError(f.t, err, class, parts...)
}

func (f *fixture) plan(query string) string {
	f.t.Helper()
	f.run("EXPLAIN " + query)
	return f.last.Plan
}

func (f *fixture) wantPlan(query, part string) {
	f.t.Helper()
	if plan := f.plan(query); !strings.Contains(plan, part) {
		f.t.Errorf("%s: the plan lacks %q:\n%s", query, part, plan)
	}
}

func (f *fixture) table() *tarn.Table { return Must(tarn.NewTable(f.dir+"/t", nil)) }

func (f *fixture) describe() *tarn.Description {
	return Must(Must(f.table().Latest(f.ctx)).Describe(f.ctx))
}

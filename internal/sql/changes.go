package sql

import (
	"context"
	"strings"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// Changes implements engine.Catalog.
func (st *statement) Changes(call *syntax.Call, script string) (*engine.Table, error) {
	if len(call.Args) < 2 || len(call.Args) > 3 {
		return nil, errs.New(errs.ErrInvalid, "%s takes a table, a first version or time, and perhaps a last", call.Name.Text)
	}
	text, err := engine.Constant(call.Args[0], types.String, script, st.env)
	if err != nil {
		return nil, err
	}
	name := syntax.NamedTable(text.Text, call.Args[0].At())
	isPath := call.Name.Text == "table_changes_by_path" || st.View(name.Text) != nil
	if !isPath && st.isListed(name) && input.IsTable(text.Text) {
		if _, err := st.handle(name); err == nil {
			return nil, errs.New(errs.ErrInvalid, "%s is both a path and a name in a catalog; write ./%[1]s, or the whole name", text.Text)
		}
		isPath = true
	}
	if isPath {
		name.Kind, name.Text = syntax.Delta, text.Text
	}
	table, latest, err := st.resolve(name, script)
	if err == nil && st.makesView() {
		err = pinChanges(call, isPath, nameOf(table))
	}
	if err != nil {
		return nil, err
	}
	o := tarn.ChangesOptions{ToVersion: new(latest.Version())}
	from := &o.FromVersion
	if len(call.Args) == 2 {
		st.read[identityOf(table)] = true
	} else {
		o.ToVersion, o.ToTime, err = st.bound(call.Args[2], script)
	}
	if err == nil {
		from, o.FromTime, err = st.bound(call.Args[1], script)
	}
	if err != nil {
		return nil, err
	}
	if from != nil {
		o.FromVersion = *from
	}
	feed, err := st.feed(table, o)
	if err == nil {
		feed.Remote = st.remoteFeed(table, latest, o)
	}
	return feed, err
}

// pinChanges makes a call within a view go on meaning the path, or the table in a catalog, that it means now.
func pinChanges(call *syntax.Call, isPath bool, name string) (err error) {
	if isPath {
		call.Name.Text = "table_changes_by_path"
	} else if name != "" {
		call.Args[0], err = expr.NewArgument(types.QuotePath(strings.Split(name, ".")), call.Args[0].At())
	}
	return err
}

// bound reads a version or a time. Text that is a whole number is a version, as a parameter may be.
func (st *statement) bound(e syntax.Expr, script string) (*int64, time.Time, error) {
	t, _, err := expr.Evaluate(e, script, st.env)
	if err != nil {
		return nil, time.Time{}, err
	}
	if v, err := engine.Constant(e, types.Long, script, st.env); t.Kind.IsInteger() || t.Kind == types.String && err == nil {
		return &v.Int, time.Time{}, err
	}
	v, err := engine.Constant(e, types.Timestamp, script, st.env)
	return nil, time.UnixMicro(v.Int), err
}

func (st *statement) feed(table *tarn.Table, o tarn.ChangesOptions) (*engine.Table, error) {
	all, err := table.Changes(st.ctx, &o)
	if err != nil {
		return nil, err
	}
	defer all.Release()
	schema, err := types.FromArrowSchema(all.Schema())
	pool := parallel.NewPool(st.options.Threads)
	read := func(ctx context.Context, columns []int) columnar.Stream {
		o, wanted := o, schema.Select(columns)
		if o.Columns = wanted.Names(); len(columns) == 0 {
			o.Columns = []string{"_commit_version"}
		}
		return columnar.Produce(wanted, func(emit func(columnar.Batch) error) error {
			batches, err := table.Changes(ctx, &o)
			if err != nil {
				return err
			}
			defer batches.Release()
			rows, err := columnar.FromReader(batches, pool)
			if err != nil {
				return err
			}
			return rows.Each(func(b columnar.Batch) error { return emit(b.Select(wanted.All())) })
		})
	}
	const guessedRows = 10_000
	return &engine.Table{Schema: schema, Plan: func(engine.Request) (*engine.Scan, error) { return &engine.Scan{Read: read, Rows: guessedRows}, nil }}, err
}

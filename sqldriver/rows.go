package sqldriver

import (
	"cmp"
	"context"
	"database/sql/driver"
	"io"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/output"
	"github.com/tarn/tarn/internal/types"
)

// rows are those of a script's last statement, which runs on a goroutine until they are closed.
type rows struct {
	schema  *types.Type
	zone    *time.Location
	batches chan columnar.Batch
	err     error // set before batches is closed
	stop    context.CancelFunc

	current   *columnar.View
	next, end int
}

func (c *connection) QueryContext(ctx context.Context, script string, args []driver.NamedValue) (driver.Rows, error) {
	ctx, stop := context.WithCancel(ctx)
	r := &rows{schema: types.StructOf(), batches: make(chan columnar.Batch), stop: stop}
	go func() {
		defer close(r.batches)
		defer errs.Recover(&r.err)
		for result, err := range c.session.Run(ctx, script, paramsOf(args)) {
			switch {
			case err != nil:
				r.err = err
			case result.Last && result.Rows != nil:
				r.schema, r.zone = result.Rows.Schema, c.session.Zone()
				r.err = result.Rows.Each(func(b columnar.Batch) error { return r.send(ctx, b) })
			default:
				r.err = drain(result)
			}
			if r.err != nil {
				return
			}
		}
	}()
	if !r.fetch() && r.err != nil {
		stop()
		return nil, r.err
	}
	return r, nil
}

func (r *rows) send(ctx context.Context, b columnar.Batch) error {
	select {
	case r.batches <- b:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *rows) fetch() bool {
	b, more := <-r.batches
	if more {
		r.current, r.next, r.end = b.View(r.schema), 0, b.Rows
	}
	return more
}

func (r *rows) Close() error {
	for r.stop(); r.fetch(); {
	}
	return nil
}

func (r *rows) Columns() []string { return r.schema.Names() }

func (r *rows) ColumnTypeDatabaseTypeName(column int) string {
	name := r.schema.Fields[column].Type.String()
	return name[:strings.IndexAny(name+"(", "(<")]
}

func (r *rows) ColumnTypePrecisionScale(column int) (precision, scale int64, ok bool) {
	t := r.schema.Fields[column].Type
	return int64(t.Precision), int64(t.Scale), t.Kind == types.Decimal
}

func (r *rows) Next(into []driver.Value) error {
	for r.next == r.end {
		if !r.fetch() {
			return cmp.Or(r.err, io.EOF)
		}
	}
	for i, column := range r.current.Children {
		if into[i] = nil; column.Valid.At(r.next) {
			into[i] = r.value(r.schema.Fields[i].Type.Kind, column)
		}
	}
	r.next++
	return nil
}

func (r *rows) value(kind types.Kind, column *columnar.View) driver.Value {
	if kind.IsNested() || kind == types.Decimal {
		return string(output.AppendPlain(nil, column, r.next, r.zone))
	}
	switch v := column.Value(r.next); {
	case kind == types.Boolean:
		return v.Int != 0
	case kind.IsInteger():
		return v.Int
	case kind.IsFloat():
		return v.Float
	case kind == types.String:
		return strings.Clone(v.Text)
	case kind == types.Binary:
		return []byte(v.Text)
	case kind == types.Date:
		return literal.DateOf(v.Int)
	case kind == types.TimestampNTZ:
		return time.UnixMicro(v.Int).UTC()
	default:
		return time.UnixMicro(v.Int).In(r.zone)
	}
}

// Package sqldriver registers Tarn with database/sql, under the name "tarn".
//
//	db, err := sql.Open("tarn", "")
//	rows, err := db.QueryContext(ctx, "SELECT id FROM delta.`lake/sales` WHERE region = ?", region)
//
// The data source name is empty, and [NewConnector] takes options. Statements are those of the tarn
// command, with ? or :name markers. Each is a transaction of its own, so Begin fails. Views, names
// and settings belong to one connection; use a sql.Conn to keep them. Queries need cgo.
//
// Integers arrive as int64, floats as float64, and dates and times as time.Time. A DECIMAL is its
// exact text, and a struct, array, map or variant is JSON. Errors have the classes of package tarn.
package sqldriver

import (
	"context"
	dbsql "database/sql"
	"database/sql/driver"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql"
)

func init() { dbsql.Register("tarn", connector{}) }

type connector struct{ options tarn.Options }

// NewConnector returns one for sql.OpenDB. The options, which may be nil, apply to each connection, and can have no Store.
func NewConnector(options *tarn.Options) driver.Connector {
	if options == nil {
		return connector{}
	}
	return connector{*options}
}

func (c connector) Driver() driver.Driver { return c }

func (c connector) Open(name string) (driver.Conn, error) {
	if name != "" {
		return nil, errs.New(errs.ErrInvalid, "the data source name must be empty; statements name their tables, and NewConnector takes options")
	}
	return c.Connect(context.Background())
}

func (c connector) Connect(context.Context) (driver.Conn, error) {
	if c.options.Store != nil {
		return nil, errs.New(errs.ErrInvalid, "a Store holds one table, so a connection cannot have one")
	}
	return &connection{sql.NewSession(c.options)}, nil
}

type connection struct{ session *sql.Session }

func (c *connection) Close() error {
	c.session.Close()
	return nil
}

func (*connection) Begin() (driver.Tx, error) {
	return nil, errs.New(errs.ErrUnsupported, "transactions are not supported; each statement is one of its own")
}

// CheckNamedValue lets slices, maps and structs through.
func (*connection) CheckNamedValue(v *driver.NamedValue) error {
	if _, isValuer := v.Value.(driver.Valuer); isValuer {
		return driver.ErrSkip
	}
	return nil
}

func paramsOf(args []driver.NamedValue) sql.Params {
	params := sql.Params{Named: map[string]any{}}
	for _, arg := range args {
		if arg.Name == "" {
			params.Ordered = append(params.Ordered, arg.Value)
		} else {
			params.Named[arg.Name] = arg.Value
		}
	}
	return params
}

// drain runs a query whose rows nobody wants, for its errors.
func drain(r *sql.Result) error {
	if r.Rows == nil {
		return nil
	}
	return r.Rows.Each(func(columnar.Batch) error { return nil })
}

func (c *connection) ExecContext(ctx context.Context, script string, args []driver.NamedValue) (driver.Result, error) {
	var affected int64
	for r, err := range c.session.Run(ctx, script, paramsOf(args)) {
		if err == nil {
			err = drain(r)
		}
		if err != nil {
			return nil, err
		}
		if r.Change != nil {
			affected += r.Change.RowsInserted + r.Change.RowsUpdated + r.Change.RowsDeleted
		}
	}
	return driver.RowsAffected(affected), nil
}

func (c *connection) Prepare(script string) (driver.Stmt, error) { return statement{c, script}, nil }

// statement is parsed anew at each use, since its arguments decide its types.
type statement struct {
	connection *connection
	script     string
}

var errNoContext = errs.New(errs.ErrUnsupported, "the driver is for database/sql, which passes a context")

func (statement) Close() error                               { return nil }
func (statement) NumInput() int                              { return -1 }
func (statement) Exec([]driver.Value) (driver.Result, error) { return nil, errNoContext }
func (statement) Query([]driver.Value) (driver.Rows, error)  { return nil, errNoContext }

func (s statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.connection.ExecContext(ctx, s.script, args)
}

func (s statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.connection.QueryContext(ctx, s.script, args)
}

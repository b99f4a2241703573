//go:build cgo

package duckdb

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	duck "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql/translate"
	"github.com/tarn/tarn/internal/types"
)

type feed struct {
	translate.Feed
	query *query
}

// Feed implements translate.Host.
func (q *query) Feed(f translate.Feed) string {
	return fmt.Sprintf("tarn_scan(%d)", q.lend(&feed{f, q}))
}

func (db *database) registerScan() error {
	var connection duck.Connection
	if duck.Connect(db.handle, &connection) != duck.StateSuccess {
		return errClosed
	}
	defer duck.Disconnect(&connection)
	f, key := duck.CreateTableFunction(), duck.CreateLogicalType(duck.TypeBigInt)
	defer duck.DestroyTableFunction(&f)
	defer duck.DestroyLogicalType(&key)
	duck.TableFunctionSetName(f, "tarn_scan")
	duck.TableFunctionAddParameter(f, key)
	duck.TableFunctionSupportsProjectionPushdown(f, true)
	duck.TableFunctionSetBind(f, callbacks.bind)
	duck.TableFunctionSetInit(f, callbacks.start)
	duck.TableFunctionSetLocalInit(f, callbacks.join)
	duck.TableFunctionSetFunction(f, callbacks.pull)
	if duck.RegisterTableFunction(connection, f) != duck.StateSuccess {
		return errors.New("starting DuckDB: it refuses our table function")
	}
	return nil
}

func bindFeed(info duck.BindInfo) {
	key := duck.BindGetParameter(info, 0)
	defer duck.DestroyValue(&key)
	f, found := borrowed[*feed](duck.GetInt64(key))
	if !found {
		duck.BindSetError(info, "this function is for Tarn's own use")
		return
	}
	fields := f.Schema.Fields
	if len(fields) == 0 { // DuckDB demands a column, which nothing reads
		fields = []types.Field{types.Column(fmt.Sprint("none_", duck.GetInt64(key)), types.Of(types.Boolean))}
	}
	for _, field := range fields {
		t := twinOf(field.Type)
		duck.BindAddResultColumn(info, field.Name, t)
		duck.DestroyLogicalType(&t)
	}
	duck.BindSetCardinality(info, duck.IdxT(f.Rows), false)
	duck.BindSetBindData(info, box(f), callbacks.release)
}

// cursor is one reading of a feed, which DuckDB's threads share.
type cursor struct {
	*feed
	// places gives each column that is read its place in DuckDB's chunk.
	places  []int
	schema  *types.Type
	start   func()
	batches chan columnar.Batch
	err     error // set before batches is closed
	stop    context.CancelFunc
}

func startFeed(info duck.InitInfo) {
	c := &cursor{feed: unbox[*feed](duck.InitGetBindData(info)), schema: types.StructOf(), batches: make(chan columnar.Batch)}
	var columns []int
	for place := range duck.InitGetColumnCount(info) {
		if i := duck.InitGetColumnIndex(info, place); i < duck.IdxT(len(c.Columns)) {
			c.places, columns, c.schema.Fields = append(c.places, int(place)), append(columns, c.Columns[i]), append(c.schema.Fields, c.Schema.Fields[i])
		}
	}
	ctx, stop := context.WithCancel(c.query.ctx)
	// A goroutine, since an iterator cannot be resumed from one thread after another. It waits until rows are wanted.
	c.stop, c.start = stop, sync.OnceFunc(func() { go c.produce(ctx, columns) })
	duck.InitSetMaxThreads(info, math.MaxInt16)
	duck.InitSetInitData(info, box(c), callbacks.release)
}

func (c *cursor) produce(ctx context.Context, columns []int) {
	defer close(c.batches)
	defer errs.Recover(&c.err)
	if c.err = ctx.Err(); c.err != nil {
		return
	}
	c.err = c.Read(ctx, columns).Each(func(b columnar.Batch) error {
		select {
		case c.batches <- b:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

func (c *cursor) close() {
	c.stop()
	c.start()
	for b := range c.batches {
		b.Recycle()
	}
}

// share is the batch that one thread is working through.
type share struct {
	columnar.Batch
	done int
}

func pull(info duck.FunctionInfo, output duck.DataChunk) {
	c := unbox[*cursor](duck.FunctionGetInitData(info))
	if err := c.pull(unbox[*share](duck.FunctionGetLocalInitData(info)), output); err != nil {
		duck.FunctionSetError(info, c.query.raise(err))
	}
}

var vectorSize = sync.OnceValue(func() int { return int(duck.VectorSize()) })

func (c *cursor) pull(s *share, output duck.DataChunk) (err error) {
	defer errs.Recover(&err)
	for c.start(); s.done == s.Rows; {
		s.Recycle()
		b, more := <-c.batches
		if *s = (share{Batch: b}); !more {
			return c.err
		}
	}
	end := min(s.Rows, s.done+vectorSize())
	for i, place := range c.places {
		if err := writeVector(duck.DataChunkGetVector(output, duck.IdxT(place)), c.schema.Fields[i].Type, columnar.Slice(s.Columns[i], s.done, end)); err != nil {
			return err
		}
	}
	duck.DataChunkSetSize(output, duck.IdxT(end-s.done))
	s.done = end
	return nil
}

//go:build cgo

package duckdb

import (
	"fmt"

	duck "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql/translate"
)

type function struct {
	translate.Function
	query *query
}

// Function implements translate.Host.
func (q *query) Function(f translate.Function) (string, error) {
	name, err := q.db.functionFor(q.connection, f)
	return fmt.Sprintf("%s(%d", name, q.lend(&function{f, q})), err
}

// functionFor returns the name of the one that DuckDB knows for all those with the same result.
func (db *database) functionFor(connection duck.Connection, f translate.Function) (string, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	signature := fmt.Sprint(translate.TypeSQL(f.Result), f.Volatile)
	if name := db.functions[signature]; name != "" {
		return name, nil
	}
	name, declared := fmt.Sprint("tarn_", len(db.functions)), duck.CreateScalarFunction()
	defer duck.DestroyScalarFunction(&declared)
	key, others, result := duck.CreateLogicalType(duck.TypeBigInt), duck.CreateLogicalType(duck.TypeAny), twinOf(f.Result)
	for _, t := range []*duck.LogicalType{&key, &others, &result} {
		defer duck.DestroyLogicalType(t)
	}
	duck.ScalarFunctionSetName(declared, name)
	duck.ScalarFunctionAddParameter(declared, key)
	duck.ScalarFunctionSetVarargs(declared, others)
	duck.ScalarFunctionSetReturnType(declared, result)
	duck.ScalarFunctionSetSpecialHandling(declared) // it sees NULLs too
	if duck.ScalarFunctionSetFunction(declared, callbacks.compute); f.Volatile {
		duck.ScalarFunctionSetVolatile(declared)
	}
	if duck.RegisterScalarFunction(connection, declared) != duck.StateSuccess {
		return "", errs.New(errs.ErrUnsupported, "a query cannot compute a %s", f.Result)
	}
	db.functions[signature] = name
	return name, nil
}

func compute(info duck.FunctionInfo, input duck.DataChunk, output duck.Vector) {
	if duck.DataChunkGetSize(input) == 0 {
		return
	}
	f, found := borrowed[*function](dataOf[int64](duck.DataChunkGetVector(input, 0), 1)[0])
	if !found || int(duck.DataChunkGetColumnCount(input)) != 1+len(f.Inputs) {
		duck.ScalarFunctionSetError(info, "this function is for Tarn's own use")
	} else if err := f.compute(input, output); err != nil {
		duck.ScalarFunctionSetError(info, f.query.raise(err))
	}
}

func (f *function) compute(input duck.DataChunk, output duck.Vector) (err error) {
	defer errs.Recover(&err)
	b, err := readChunk(input, 1, f.Inputs)
	if err != nil {
		return err
	}
	result, err := f.Compute(b)
	if err != nil {
		return err
	}
	return writeVector(output, f.Result, result)
}

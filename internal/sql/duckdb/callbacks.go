//go:build cgo

package duckdb

/*
#include <stdint.h>
#include <stdlib.h>

void tarnCompute(void *info, void *input, void *output);
void tarnBind(void *info);
void tarnStart(void *info);
void tarnJoin(void *info);
void tarnPull(void *info, void *output);
void tarnRelease(void *box);
*/
import "C"

import (
	"runtime/cgo"
	"sync"
	"sync/atomic"
	"unsafe"

	duck "github.com/duckdb/duckdb-go-bindings"
)

var callbacks = struct{ compute, bind, start, join, pull, release unsafe.Pointer }{C.tarnCompute, C.tarnBind, C.tarnStart, C.tarnJoin, C.tarnPull, C.tarnRelease}

// lent holds the functions and feeds of open queries, by the keys that their SQL passes as a first argument.
var (
	lent    sync.Map
	lastKey atomic.Int64
)

func (q *query) lend(value any) int64 {
	key := lastKey.Add(1)
	lent.Store(key, value)
	q.lent = append(q.lent, key)
	return key
}

func borrowed[T any](key int64) (value T, found bool) {
	stored, _ := lent.Load(key)
	value, found = stored.(T)
	return value, found
}

// box lets DuckDB hold a value until it calls tarnRelease.
func box(value any) unsafe.Pointer {
	cell := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(cell) = cgo.NewHandle(value)
	return cell
}

func unbox[T any](cell unsafe.Pointer) T { return (*(*cgo.Handle)(cell)).Value().(T) }

//export tarnRelease
func tarnRelease(cell unsafe.Pointer) {
	if c, isCursor := unbox[any](cell).(*cursor); isCursor {
		c.close()
	}
	(*(*cgo.Handle)(cell)).Delete()
	C.free(cell)
}

//export tarnCompute
func tarnCompute(info, input, output unsafe.Pointer) {
	compute(duck.FunctionInfo{Ptr: info}, duck.DataChunk{Ptr: input}, duck.Vector{Ptr: output})
}

//export tarnBind
func tarnBind(info unsafe.Pointer) { bindFeed(duck.BindInfo{Ptr: info}) }

//export tarnStart
func tarnStart(info unsafe.Pointer) { startFeed(duck.InitInfo{Ptr: info}) }

//export tarnJoin
func tarnJoin(info unsafe.Pointer) {
	duck.InitSetInitData(duck.InitInfo{Ptr: info}, box(&share{}), callbacks.release)
}

//export tarnPull
func tarnPull(info, output unsafe.Pointer) {
	pull(duck.FunctionInfo{Ptr: info}, duck.DataChunk{Ptr: output})
}

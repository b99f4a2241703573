package expr

import (
	"fmt"
	"math/bits"

	"github.com/tarn/tarn/internal/types"
)

var bitFunctions = library{
	"&": bitwise(2, func(r row) (types.Value, error) { return okInt(r.long(0) & r.long(1)) }),
	"|": bitwise(2, func(r row) (types.Value, error) { return okInt(r.long(0) | r.long(1)) }),
	"^": bitwise(2, func(r row) (types.Value, error) { return okInt(r.long(0) ^ r.long(1)) }),
	"~": bitwise(1, func(r row) (types.Value, error) { return okInt(^r.long(0)) }),

	"bit_count": {1, 1, bindBitCount},

	"shiftleft":          shifting(func(v int32, n int) int32 { return v << n }, func(v int64, n int) int64 { return v << n }),
	"shiftright":         shifting(func(v int32, n int) int32 { return v >> n }, func(v int64, n int) int64 { return v >> n }),
	"shiftrightunsigned": shifting(func(v int32, n int) int32 { return int32(uint32(v) >> n) }, func(v int64, n int) int64 { return int64(uint64(v) >> n) }),
}

func bitwise(count int, f rowFunc) function {
	return function{count, count, func(b *binder, args []*node) (*node, error) {
		args, t, err := b.unify(args)
		if err == nil && t.Kind == types.Void {
			return nullConstant(types.Of(anInt)), nil
		}
		if err != nil {
			return nil, err
		}
		if !t.Kind.IsInteger() {
			return nil, fmt.Errorf("bitwise operators do not apply to %s", t)
		}
		return b.rowwise(t, args, f), nil
	}}
}

// shifting takes the distance modulo the width, as Java does.
func shifting(narrow func(int32, int) int32, long func(int64, int) int64) function {
	return function{2, 2, func(b *binder, args []*node) (*node, error) {
		if args[0].typ.Kind == aLong {
			return scalar(takes{aLong, anInt}, aLong, func(r row) (types.Value, error) { return okInt(long(r.long(0), r.int(1)&63)) }).bind(b, args)
		}
		return scalar(takes{anInt, anInt}, anInt, func(r row) (types.Value, error) {
			return okInt(int64(narrow(int32(r.long(0)), r.int(1)&31)))
		}).bind(b, args)
	}}
}

func bindBitCount(b *binder, args []*node) (*node, error) {
	if args[0].typ.Kind > aLong {
		return nil, errNot("an integer or a BOOLEAN", args[0])
	}
	return b.rowwise(types.Of(anInt), args, func(r row) (types.Value, error) { return okInt(bits.OnesCount64(uint64(r.long(0)))) }), nil
}

package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// record is a Thrift struct, by its fields' ids. Unlike generated code, it keeps the fields of any
// version of Hive, so that an entry that is read and written back loses nothing.
// A value is a bool, int8, int16, int32, int64, float64, string, record or collection.
type record map[int16]any

// collection is a list, a set or a map. The items of a map are keys and values in turn.
type collection struct {
	kind, key, element thrift.TType
	items              []any
}

func listOf[T any](element thrift.TType, items ...T) collection {
	list := collection{kind: thrift.LIST, element: element}
	for _, item := range items {
		list.items = append(list.items, item)
	}
	return list
}

func mapOf(texts map[string]string) collection {
	m := collection{kind: thrift.MAP, key: thrift.STRING, element: thrift.STRING}
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		m.items = append(m.items, key, texts[key])
	}
	return m
}

// field returns the zero value for one that is missing or of another type.
func field[T any](r record, id int16) T {
	value, _ := r[id].(T)
	return value
}

func items[T any](r record, id int16) (list []T) {
	for _, item := range field[collection](r, id).items {
		if value, ok := item.(T); ok {
			list = append(list, value)
		}
	}
	return list
}

func (r record) texts(id int16) map[string]string {
	texts := map[string]string{}
	for pairs := items[string](r, id); len(pairs) >= 2; pairs = pairs[2:] {
		texts[pairs[0]] = pairs[1]
	}
	return texts
}

func typeOf(value any) thrift.TType {
	switch value := value.(type) {
	case bool:
		return thrift.BOOL
	case int8:
		return thrift.BYTE
	case int16:
		return thrift.I16
	case int32:
		return thrift.I32
	case int64:
		return thrift.I64
	case float64:
		return thrift.DOUBLE
	case string:
		return thrift.STRING
	case collection:
		return value.kind
	}
	return thrift.STRUCT
}

// encode and decode leave out the calls that begin and end things where the binary protocol has no bytes for them.
func encode(ctx context.Context, p *thrift.TBinaryProtocol, value any) (err error) {
	switch value := value.(type) {
	case bool:
		return p.WriteBool(ctx, value)
	case int8:
		return p.WriteByte(ctx, value)
	case int16:
		return p.WriteI16(ctx, value)
	case int32:
		return p.WriteI32(ctx, value)
	case int64:
		return p.WriteI64(ctx, value)
	case float64:
		return p.WriteDouble(ctx, value)
	case string:
		return p.WriteString(ctx, value)
	case record:
		for _, id := range slices.Sorted(maps.Keys(value)) {
			err = cmp.Or(err, p.WriteFieldBegin(ctx, "", typeOf(value[id]), id), encode(ctx, p, value[id]))
		}
		return cmp.Or(err, p.WriteFieldStop(ctx))
	case collection:
		if value.kind == thrift.MAP {
			err = p.WriteMapBegin(ctx, value.key, value.element, len(value.items)/2)
		} else {
			err = p.WriteListBegin(ctx, value.element, len(value.items))
		}
		for _, item := range value.items {
			err = cmp.Or(err, encode(ctx, p, item))
		}
		return err
	}
	return fmt.Errorf("a %T cannot be sent", value)
}

func decode(ctx context.Context, p *thrift.TBinaryProtocol, kind thrift.TType, depth int) (any, error) {
	if depth > thrift.DEFAULT_RECURSION_DEPTH {
		return nil, errors.New("its answer is nested too deeply")
	}
	switch kind {
	case thrift.BOOL:
		return p.ReadBool(ctx)
	case thrift.BYTE:
		return p.ReadByte(ctx)
	case thrift.I16:
		return p.ReadI16(ctx)
	case thrift.I32:
		return p.ReadI32(ctx)
	case thrift.I64:
		return p.ReadI64(ctx)
	case thrift.DOUBLE:
		return p.ReadDouble(ctx)
	case thrift.STRING:
		return p.ReadString(ctx)
	case thrift.STRUCT:
		return decodeRecord(ctx, p, depth)
	case thrift.LIST, thrift.SET, thrift.MAP:
		return decodeCollection(ctx, p, kind, depth)
	}
	return nil, fmt.Errorf("its answer has a value of the unknown type %d", kind)
}

func decodeRecord(ctx context.Context, p *thrift.TBinaryProtocol, depth int) (record, error) {
	for r := (record{}); ; {
		_, kind, id, err := p.ReadFieldBegin(ctx)
		if err != nil || kind == thrift.STOP {
			return r, err
		}
		if r[id], err = decode(ctx, p, kind, depth+1); err != nil {
			return nil, err
		}
	}
}

func decodeCollection(ctx context.Context, p *thrift.TBinaryProtocol, kind thrift.TType, depth int) (c collection, err error) {
	var size int
	if c.kind = kind; kind == thrift.MAP {
		c.key, c.element, size, err = p.ReadMapBegin(ctx)
		size *= 2
	} else {
		c.element, size, err = p.ReadListBegin(ctx)
	}
	for i := 0; err == nil && i < size; i++ {
		next := c.element
		if kind == thrift.MAP && i%2 == 0 {
			next = c.key
		}
		var item any
		item, err = decode(ctx, p, next, depth+1)
		c.items = append(c.items, item)
	}
	return c, err
}

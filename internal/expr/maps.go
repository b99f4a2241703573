package expr

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/javaregex"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

var mapFunctions = library{
	"map":              {0, many, bindMap},
	"map_from_arrays":  {2, 2, bindMapFromArrays},
	"map_concat":       {1, many, bindMapConcat},
	"map_keys":         mapParts(0),
	"map_values":       mapParts(1),
	"map_contains_key": {2, 2, bindMapContainsKey},
	"map_entries":      {1, 1, bindMapEntries},
	"map_from_entries": exactlyArray(function{1, 1, bindMapFromEntries}),
	"str_to_map":       function{3, 3, bindStrToMap}.optional(textConstant(","), textConstant(":")),
}

func putMap(keys, values []cell, out output) error {
	if len(keys) != len(values) {
		return errs.New(errs.ErrInvalid, "a map cannot be made of %d keys and %d values", len(keys), len(values))
	}
	seen := cellSet{}
	for _, key := range keys {
		if key.isNull() {
			return errs.New(errs.ErrInvalid, "a map's key cannot be NULL")
		}
		if !seen.add(key) {
			return errs.New(errs.ErrInvalid, "a map cannot have the key %s twice", key.Show(key.at))
		}
		if err := out.spend(key.size()); err != nil {
			return err
		}
	}
	defer out.EndNested()
	return errors.Join(out.child(0).copy(keys...), out.child(1).copy(values...))
}

// bindMap takes keys and values in turn.
func bindMap(b *binder, args []*node) (*node, error) {
	if len(args)%2 != 0 {
		return nil, errors.New("map takes a value after each key")
	}
	var keys, values []*node
	for pair := range slices.Chunk(args, 2) {
		keys, values = append(keys, pair[0]), append(values, pair[1])
	}
	keys, keyType, keyErr := b.unify(keys)
	values, valueType, valueErr := b.unify(values)
	if err := errors.Join(keyErr, valueErr); err != nil {
		return nil, err
	}
	for i, key := range keys {
		keys[i] = withOneZero(key)
	}
	return perCell(0, types.MapOf(keyType, valueType, true), slices.Concat(keys, values), func(args []cell, out output) error {
		return putMap(args[:len(keys)], args[len(keys):], out)
	}), checkOrdered(keyType)
}

func bindMapFromArrays(_ *binder, args []*node) (*node, error) {
	for i, arg := range args {
		if arg.typ.Kind == types.Void {
			args[i] = nullConstant(types.ArrayOf(arg.typ, true))
		} else if arg.typ.Kind != types.Array {
			return nil, errNot("an array", arg)
		}
	}
	return perCell(2, types.MapOf(elementType(args[0]), elementType(args[1]), true), args, func(args []cell, out output) error {
		return putMap(args[0].parts(0), args[1].parts(0), out)
	}), checkOrdered(args[0].typ)
}

func bindMapConcat(b *binder, args []*node) (*node, error) {
	if i := slices.IndexFunc(args, func(arg *node) bool { return arg.typ.Kind != types.Map }); i >= 0 {
		return nil, errNot("a map", args[i])
	}
	args, t, err := b.unify(args)
	if err != nil {
		return nil, err
	}
	return perCell(len(args), t, args, func(args []cell, out output) error {
		var keys, values []cell
		for _, arg := range args {
			if err := out.spend(32 * arg.length()); err != nil {
				return err
			}
			keys, values = append(keys, arg.parts(0)...), append(values, arg.parts(1)...)
		}
		return putMap(keys, values, out)
	}), nil
}

func mapParts(child int) function {
	return function{1, 1, func(_ *binder, args []*node) (*node, error) {
		if t := args[0].typ; t.Kind == types.Void {
			return nullConstant(types.ArrayOf(t, true)), nil
		} else if t.Kind != types.Map {
			return nil, errNot("a map", args[0])
		}
		t := types.ArrayOf(args[0].typ.Fields[child].Type, true)
		return perCell(1, t, args, func(args []cell, out output) error { return out.array(args[0].parts(child)) }), nil
	}}
}

func bindMapContainsKey(b *binder, args []*node) (_ *node, err error) {
	if args[0], err = mapParts(0).bind(b, args[:1]); err != nil {
		return nil, err
	}
	return arrayFunctions["array_contains"].bind(b, args)
}

func bindMapEntries(_ *binder, args []*node) (*node, error) {
	t := args[0].typ
	if t.Kind == types.Void {
		t = types.MapOf(t, t, true)
	} else if t.Kind != types.Map {
		return nil, errNot("a map", args[0])
	}
	entry := types.StructOf(types.Column("key", t.Fields[0].Type), types.Column("value", t.Fields[1].Type))
	return perCell(1, types.ArrayOf(entry, true), args, func(args []cell, out output) error {
		defer out.EndNested()
		entries := out.child(0)
		for i := range args[0].length() {
			if err := errors.Join(entries.child(0).copy(args[0].part(0, i)), entries.child(1).copy(args[0].part(1, i))); err != nil {
				return err
			}
			entries.EndNested()
		}
		return nil
	}), nil
}

func bindMapFromEntries(_ *binder, args []*node) (*node, error) {
	entry := elementType(args[0])
	if entry.Kind != types.Struct || len(entry.Fields) != 2 {
		return nil, errNot("an array of structs with two fields", args[0])
	}
	key := entry.Fields[0].Type
	keysOf := Rebuild(types.ArrayOf(key, true), []Part{{0, func(entries arrow.Array, _ columnar.Validity) (arrow.Array, error) {
		return oneZero(key)(columnar.Field(entry, entries, 0), nil)
	}}})
	t := types.MapOf(key, entry.Fields[1].Type, true)
	return strict(t, args, func(o operands) (arrow.Array, error) {
		keys, err := keysOf(o.args[0], nil)
		if err != nil {
			return nil, err
		}
		allKeys := columnar.ViewOf(types.ArrayOf(key, true), keys)
		return eachCell(args[0].typ, t, func(list cell, out *columnar.Builder) error {
			values := list.parts(0)
			for i, entry := range values {
				if entry.isNull() {
					return output{Builder: out}.null()
				}
				values[i] = entry.part(1, 0)
			}
			return putMap(cell{allKeys, list.at}.parts(0), values, output{out, o.allowance})
		})(o.args[0], o.live)
	}), checkOrdered(key)
}

// bindStrToMap splits by two regular expressions. A key without the second has a NULL value.
func bindStrToMap(b *binder, args []*node) (*node, error) {
	if err := checkKinds(aString, args...); err != nil {
		return nil, err
	}
	pairs, err := regexFunctions["split"].bind(b, args[:2])
	if err != nil {
		return nil, err
	}
	t := types.MapOf(types.Of(aString), types.Of(aString), true)
	return b.search(javaregex.Positions, t, []*node{pairs, args[2]}, func(s search, out output) error {
		defer out.EndNested()
		seen := map[string]bool{}
		for _, pair := range s.cells[0].parts(0) {
			pieces, value := slices.Collect(s.pieces(pair.value().Text, 2)), types.Value{}
			if seen[pieces[0]] {
				return errs.New(errs.ErrInvalid, "a map cannot have the key %s twice", literal.Quote(pieces[0]))
			}
			if seen[pieces[0]] = true; len(pieces) == 2 {
				value = types.TextValue(pieces[1])
			}
			if err := errors.Join(out.spend(16), out.child(0).put(types.TextValue(pieces[0])), out.child(1).put(value)); err != nil {
				return err
			}
		}
		return nil
	})
}

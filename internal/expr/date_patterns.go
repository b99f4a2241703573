package expr

import (
	"errors"
	"time"

	"github.com/tarn/tarn/internal/datepattern"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

var standardPattern = textConstant("yyyy-MM-dd HH:mm:ss")

var patternFunctions = library{
	"date_format":   formatting(aTimestamp, 1),
	"from_unixtime": formatting(aLong, microsPerSecond).optional(standardPattern),

	"to_date":                        converting(aDate, false),
	"try_to_date":                    converting(aDate, true),
	"to_timestamp, to_timestamp_ltz": converting(aTimestamp, false),
	"try_to_timestamp":               converting(aTimestamp, true),
	"to_timestamp_ntz":               converting(types.TimestampNTZ, false),

	"to_unix_timestamp": toUnixTimestamp,
	"unix_timestamp": function{0, 0, func(b *binder, _ []*node) (*node, error) {
		now, err := current(aTimestamp).bind(b, nil)
		if err != nil {
			return nil, err
		}
		return toUnixTimestamp.bind(b, []*node{now})
	}}.orWith(toUnixTimestamp),
}

// formatting makes a function that prints a time, given in units of so many microseconds.
func formatting(kind types.Kind, unit int64) function {
	return function{2, 2, func(b *binder, args []*node) (*node, error) {
		args, err := b.expectAll(args, kind, aString)
		if err != nil {
			return nil, err
		}
		compile, err := prepared(b, args[1], datepattern.ForFormatting)
		if err != nil {
			return nil, err
		}
		return b.rowwise(types.Of(aString), args, func(r row) (types.Value, error) {
			pattern, err := compile(r.text(1), r.allowance)
			if err != nil {
				return types.Value{}, err
			}
			micros, fits := multiply.ints(r.long(0), unit)
			if !fits {
				return okTime(micros, fits)
			}
			return okText(string(pattern.Append(nil, time.UnixMicro(micros).In(r.zone))))
		}), nil
	}}
}

// converting makes to_date and its kin, which are casts unless they have a pattern.
func converting(kind types.Kind, nullOnFailure bool) function {
	return function{1, 2, func(b *binder, args []*node) (n *node, err error) {
		if len(args) == 2 && kind == aTimestamp && args[0].typ.Kind.IsNumeric() {
			return nil, errNot("a STRING before the pattern", args[0])
		} else if len(args) == 2 {
			n, err = b.parseTime(args, max(kind, aTimestamp), nullOnFailure)
		} else if n = args[0]; kind != aTimestamp || !n.typ.Kind.IsNumeric() {
			n, err = b.expectOneOf(n, aString, aDate, aTimestamp, types.TimestampNTZ)
		}
		if err != nil {
			return nil, err
		}
		return b.cast(n, types.Of(kind), nullOnFailure)
	}}
}

// parseTime reads text by a pattern. A date or timestamp is converted, whatever the pattern.
func (b *binder) parseTime(args []*node, kind types.Kind, nullOnFailure bool) (_ *node, err error) {
	if args[1], err = b.expect(args[1], aString); err != nil {
		return nil, err
	}
	switch from := args[0].typ.Kind; {
	case from.IsTemporal() && from != kind && (from != aDate || kind != aTimestamp):
		return nil, errs.New(errs.ErrUnsupported, "a pattern is not supported here for a %s; cast it instead", args[0].typ)
	case from.IsTemporal():
		return b.cast(args[0], types.Of(kind), false)
	}
	if args[0], err = b.expect(args[0], aString); err != nil {
		return nil, err
	}
	compile, err := prepared(b, args[1], datepattern.ForParsing)
	if err != nil {
		return nil, err
	}
	return b.rowwise(types.Of(kind), args, func(r row) (types.Value, error) {
		pattern, err := compile(r.text(1), r.allowance)
		if err = errors.Join(err, r.work(len(r.text(1)))); err != nil {
			return types.Value{}, err
		}
		m, ok := pattern.Parse(r.text(0))
		switch {
		case ok && kind == aTimestamp:
			return okTime(m.Instant(r.zone))
		case ok:
			return okTime(m.Wall())
		case nullOnFailure:
			return okNull()
		}
		return invalid("%s is not a time of the pattern %s", literal.Quote(r.text(0)), literal.Quote(r.text(1)))
	}), nil
}

var toUnixTimestamp = function{2, 2, func(b *binder, args []*node) (*node, error) {
	if k := args[0].typ.Kind; k != aString && k != types.Void && !k.IsTemporal() {
		return nil, errNot("a STRING, date or timestamp", args[0])
	}
	kind := aTimestamp
	if args[0].typ.Kind == types.TimestampNTZ { // Spark takes its wall clock for UTC
		kind = types.TimestampNTZ
	}
	instant, err := b.parseTime(args, kind, false)
	if err != nil {
		return nil, err
	}
	return perValue(types.Of(aLong), instant, func(v types.Value) (types.Value, error) { return okInt(v.Int / microsPerSecond) }), nil
}}.optional(standardPattern)

package expr

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

var timestampFunctions = library{
	"current_timestamp, now": current(aTimestamp),
	"current_date, curdate":  current(aDate),
	"localtimestamp":         current(types.TimestampNTZ),
	"current_timezone":       {0, 0, bindCurrentTimezone},

	"date_trunc": scalar(takes{aString, aTimestamp}, aTimestamp, truncateTimestamp),

	"unix_seconds":      sinceEpoch(microsPerSecond),
	"unix_millis":       sinceEpoch(1000),
	"unix_micros":       sinceEpoch(1),
	"timestamp_seconds": {1, 1, bindTimestampSeconds},
	"timestamp_millis":  fromEpoch(1000),
	"timestamp_micros":  fromEpoch(1),

	"make_timestamp":     makingTimestamp(aTimestamp, 7),
	"make_timestamp_ntz": makingTimestamp(types.TimestampNTZ, 6),
	"from_utc_timestamp": movingZone(literal.InstantToWall),
	"to_utc_timestamp":   movingZone(literal.WallToInstant),
	"timestampadd":       {3, 3, bindTimestampAdd},
	"timestampdiff":      {3, 3, bindTimestampDiff},
}

func current(kind types.Kind) function {
	return function{0, 0, func(b *binder, _ []*node) (*node, error) {
		if b.readsClock = true; b.env.Now.IsZero() {
			b.env.Now = time.Now()
		}
		return b.cast(valueConstant(types.Of(aTimestamp), types.IntValue(b.env.Now.UnixMicro())), types.Of(kind), false)
	}}
}

func bindCurrentTimezone(b *binder, _ []*node) (*node, error) {
	name := b.zone().String()
	if name == "" || name == "Local" {
		return nil, errs.New(errs.ErrUnsupported, "current_timezone is not supported in a time zone without a name; set one such as Europe/Paris")
	}
	return textConstant(name), nil
}

func truncateTimestamp(r row) (types.Value, error) {
	u, c := truncationUnit(r.text(0)), clockAt(r.long(1), r.zone)
	switch {
	case u == timeUnit{}:
		return okNull()
	case u.spansDays():
		return okTime(midnight(u.firstDay(c.days), r.zone))
	}
	c.micros -= c.micros % u.micros
	return okTime(c.instant())
}

func sinceEpoch(unit int64) function {
	return exactly(aTimestamp, scalar(takes{aTimestamp}, aLong, func(r row) (types.Value, error) { return okInt(literal.FloorDiv(r.long(0), unit)) }))
}

func fromEpoch(unit int64) function {
	return function{1, 1, func(b *binder, args []*node) (*node, error) {
		if k := args[0].typ.Kind; !k.IsInteger() && k != types.Void {
			return nil, errNot("an integer", args[0])
		}
		return b.rowwise(types.Of(aTimestamp), args, func(r row) (types.Value, error) { return okTime(multiply.ints(r.long(0), unit)) }), nil
	}}
}

func bindTimestampSeconds(_ *binder, args []*node) (*node, error) {
	arg := args[0]
	if k := arg.typ.Kind; !k.IsNumeric() && k != types.Void {
		return nil, errNot("a number", arg)
	}
	return perValue(types.Of(aTimestamp), arg, func(v types.Value) (types.Value, error) {
		if math.IsNaN(v.Float) || math.IsInf(v.Float, 0) {
			return okNull()
		}
		if _, exact, _ := literal.Rescale(v.Decimal, arg.typ.Scale, secondsType); !exact && arg.typ.Scale > secondsType.Scale {
			return invalid("%s is not a whole number of microseconds", literal.Show(v, arg.typ))
		}
		result, fits := secondsToTimestamp(v, arg.typ)
		return okTime(result.Int, fits)
	}), nil
}

func zoneNamed(name string) (*time.Location, error) {
	zone, ok := literal.ParseZone(name)
	if !ok {
		return nil, errs.New(errs.ErrInvalid, "%s is not a time zone; write a name such as Europe/Paris or an offset such as +01:00", literal.Quote(name))
	}
	return zone, nil
}

func movingZone(move func(int64, *time.Location) int64) function {
	return scalar(takes{aTimestamp, aString}, aTimestamp, func(r row) (types.Value, error) {
		zone, err := zoneNamed(r.text(1))
		if err != nil {
			return types.Value{}, err
		}
		return okTime(add.ints(r.long(0), move(r.long(0), zone)-r.long(0)))
	})
}

// makingTimestamp takes a year, month, day, hour, minute and second, and maybe a zone.
func makingTimestamp(kind types.Kind, most int) function {
	return function{6, most, func(b *binder, args []*node) (*node, error) {
		if k := args[5].typ.Kind; !k.IsNumeric() && k != aString && k != types.Void {
			return nil, errNot("a number of seconds", args[5])
		}
		seconds, err := b.cast(args[5], types.DecimalOf(16, 6), false)
		if err != nil {
			return nil, err
		}
		args[5] = intConstant(0)
		if args, err = b.expectAll(args, anInt, anInt, anInt, anInt, anInt, anInt, aString); err != nil {
			return nil, err
		}
		args[5] = seconds
		return b.rowwise(types.Of(kind), args, func(r row) (types.Value, error) {
			if kind == types.TimestampNTZ {
				r.zone = time.UTC
			}
			return makeTimestamp(r)
		}), nil
	}}
}

func makeTimestamp(r row) (types.Value, error) {
	date, err := makeDate(r)
	if err == nil && len(r.cells) > 6 {
		r.zone, err = zoneNamed(r.text(6))
	}
	if err != nil {
		return date, err
	}
	hour, minute, micros := r.long(3), r.long(4), int64(r.cells[5].value().Decimal.LowBits())
	if hour < 0 || hour > 23 || minute < 0 || minute > 59 || micros < 0 || micros > microsPerMinute {
		return invalid("a day has no hour %d, minute %d and second %s", hour, minute, r.cells[5].Show(r.cells[5].at))
	}
	return okTime(literal.Moment{Days: date.Int, Micros: hour*microsPerHour + minute*microsPerMinute + micros}.Instant(r.zone))
}

func unitNamed(name *node) (timeUnit, error) {
	u, known := timeUnits[strings.ToLower(name.value.Text)]
	if !known {
		return u, fmt.Errorf("%s is not a unit of time", literal.Quote(name.value.Text))
	}
	return u, nil
}

func bindTimestampAdd(b *binder, args []*node) (*node, error) {
	u, err := unitNamed(args[0])
	if err != nil {
		return nil, err
	}
	if args[1], err = b.expect(args[1], aLong); err != nil {
		return nil, err
	}
	if args[2], err = b.expectOneOf(args[2], aTimestamp, types.TimestampNTZ); err != nil {
		return nil, err
	}
	zone := b.zoneOf(args[2])
	return b.rowwise(args[2].typ, args[1:], func(r row) (types.Value, error) {
		amount, fits := multiply.ints(r.long(0), u.months+u.micros)
		switch {
		case !fits || u.months > 0 && amount != int64(int32(amount)):
			return okTime(0, false)
		case u.months > 0:
			return instantPlusMonths(r.long(1), amount, zone)
		case u.micros < microsPerDay: // unlike an interval of as many hours
			return okTime(add.ints(r.long(1), amount))
		}
		return plusTime(r.long(1), amount, zone)
	}), nil
}

func bindTimestampDiff(b *binder, args []*node) (*node, error) {
	u, err := unitNamed(args[0])
	if err != nil {
		return nil, err
	}
	return scalar(takes{aTimestamp, aTimestamp}, aLong, func(r row) (types.Value, error) {
		return okTime(u.between(clockAt(r.long(0), r.zone), clockAt(r.long(1), r.zone)))
	}).bind(b, args[1:])
}

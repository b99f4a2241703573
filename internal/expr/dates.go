package expr

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

var dateFunctions = library{
	"year":            yearPart,
	"quarter":         quarterPart,
	"month":           monthPart,
	"weekofyear":      weekPart,
	"day, dayofmonth": dayPart,
	"dayofyear":       datePart(time.Time.YearDay),
	"dayofweek":       dayOfWeekPart,
	"weekday":         datePart(func(t time.Time) int { return int(t.Weekday()+6) % 7 }),
	"monthname":       dateName("Jan"),
	"dayname":         dateName("Mon"),
	"hour":            hourPart,
	"minute":          minutePart,
	"second":          clockPart(types.Of(anInt), func(micros int64) types.Value { return types.IntValue(micros / microsPerSecond % 60) }),

	"extract, date_part, datepart": {2, 2, bindExtract},

	"date_add, dateadd":   addingDays(+1),
	"date_sub":            addingDays(-1),
	"datediff, date_diff": scalar(takes{aDate, aDate}, anInt, func(r row) (types.Value, error) { return okDate(r.long(0) - r.long(1)) }),
	"add_months":          scalar(takes{aDate, anInt}, aDate, func(r row) (types.Value, error) { return okDate(plusMonths(r.long(0), r.long(1))) }),
	"months_between":      scalar(takes{aTimestamp, aTimestamp, aBool}, aDouble, monthsBetween).optional(boolConstant(true)),
	"last_day": scalar(takes{aDate}, aDate, func(r row) (types.Value, error) {
		year, month, _ := literal.DateOf(r.long(0)).Date()
		return okDate(daysOf(year, month+1, 0))
	}),
	"next_day": scalar(takes{aDate, aString}, aDate, nextDay),
	"trunc": scalar(takes{aDate, aString}, aDate, func(r row) (types.Value, error) {
		if u := truncationUnit(r.text(1)); u.spansDays() {
			return okDate(u.firstDay(r.long(0)))
		}
		return okNull()
	}),
	"make_date":           scalar(takes{anInt, anInt, anInt}, aDate, makeDate),
	"unix_date":           exactly(aDate, scalar(takes{aDate}, anInt, unchanged)),
	"date_from_unix_date": scalar(takes{anInt}, aDate, unchanged),
}

func unchanged(r row) (types.Value, error) { return r.cells[0].value(), nil }

// exactly refuses to convert the first argument.
func exactly(kind types.Kind, f function) function {
	return function{f.least, f.most, func(b *binder, args []*node) (*node, error) {
		if err := checkKinds(kind, args[0]); err != nil {
			return nil, err
		}
		return f.bind(b, args)
	}}
}

var (
	yearPart = function{1, 1, func(b *binder, args []*node) (*node, error) {
		n, err := datePart(time.Time.Year).bind(b, args)
		if err != nil {
			return nil, err
		}
		return n.marked(opMonotone, func(n *node) {
			n.apply = func(v types.Value) (types.Value, error) { return okInt(literal.DateOf(v.Int).Year()) }
		}), nil
	}}
	quarterPart   = datePart(func(t time.Time) int { return int(t.Month()+2) / 3 })
	monthPart     = datePart(func(t time.Time) int { return int(t.Month()) })
	weekPart      = datePart(func(t time.Time) int { _, week := t.ISOWeek(); return week })
	dayPart       = datePart(time.Time.Day)
	dayOfWeekPart = datePart(func(t time.Time) int { return int(t.Weekday()) + 1 })
	hourPart      = clockPart(types.Of(anInt), func(micros int64) types.Value { return types.IntValue(micros / microsPerHour) })
	minutePart    = clockPart(types.Of(anInt), func(micros int64) types.Value { return types.IntValue(micros / microsPerMinute % 60) })
)

func datePart(f func(time.Time) int) function {
	return scalar(takes{aDate}, anInt, func(r row) (types.Value, error) { return okInt(f(literal.DateOf(r.long(0)))) })
}

func dateName(layout string) function {
	return scalar(takes{aDate}, aString, func(r row) (types.Value, error) { return okText(literal.DateOf(r.long(0)).Format(layout)) })
}

// clockPart makes a function of the microseconds since midnight.
func clockPart(t *types.Type, f func(micros int64) types.Value) function {
	return function{1, 1, func(b *binder, args []*node) (*node, error) {
		arg, err := b.expectOneOf(args[0], aTimestamp, types.TimestampNTZ)
		if err != nil {
			return nil, err
		}
		zone := b.zoneOf(arg)
		return perValue(t, arg, func(v types.Value) (types.Value, error) { return f(clockAt(v.Int, zone).micros), nil }), nil
	}}
}

// zoneOf returns the zone in which a timestamp's number shows its wall clock.
func (b *binder) zoneOf(timestamp *node) *time.Location {
	if timestamp.typ.Kind == types.TimestampNTZ {
		return time.UTC
	}
	return b.zone()
}

var extractedFields = merged(library{
	"year, y, years, yr, yrs":       yearPart,
	"yearofweek":                    datePart(func(t time.Time) int { year, _ := t.ISOWeek(); return year }),
	"quarter, qtr":                  quarterPart,
	"month, mon, mons, months":      monthPart,
	"week, w, weeks":                weekPart,
	"day, d, days":                  dayPart,
	"dayofweek, dow":                dayOfWeekPart,
	"dayofweek_iso, dow_iso":        datePart(func(t time.Time) int { return int(t.Weekday()+6)%7 + 1 }),
	"doy":                           datePart(time.Time.YearDay),
	"hour, h, hours, hr, hrs":       hourPart,
	"minute, m, min, mins, minutes": minutePart,
	"second, s, sec, seconds, secs": clockPart(types.DecimalOf(8, 6), func(micros int64) types.Value {
		return types.DecimalValue(decimal128.FromI64(micros % microsPerMinute))
	}),
})

func bindExtract(b *binder, args []*node) (*node, error) {
	if args[0].op != opConstant {
		return nil, errors.New("the field to extract must be a constant")
	}
	if args[0].isNullConstant() {
		return nullConstant(types.Of(aDouble)), nil
	}
	field, known := extractedFields[strings.ToLower(args[0].value.Text)]
	if !known {
		return nil, fmt.Errorf("a date has no field %s", literal.Quote(args[0].value.Text))
	}
	return field.bind(b, args[1:])
}

func addingDays(sign int64) function {
	adding := scalar(takes{aDate, anInt}, aDate, func(r row) (types.Value, error) { return okDate(r.long(0) + sign*r.long(1)) })
	return function{2, 2, func(b *binder, args []*node) (*node, error) {
		if k := args[1].typ.Kind; k > anInt && k != aString {
			return nil, errNot("an INT", args[1])
		}
		return adding.bind(b, args)
	}}
}

// monthsBetween takes every month to have 31 days.
func monthsBetween(r row) (types.Value, error) {
	var months, seconds [2]int64
	var days [2]int
	bothLast := true
	for i := range 2 {
		date := clockAt(r.long(i), r.zone).days
		year, month, day := literal.DateOf(date).Date()
		start, _ := midnight(date, r.zone)
		months[i], days[i], seconds[i] = int64(year*12+int(month)), day, int64(day)*literal.SecondsPerDay+(r.long(i)-start)/microsPerSecond
		bothLast = bothLast && day == daysInMonth(year, month)
	}
	result := float64(months[0] - months[1])
	if days[0] == days[1] || bothLast {
		return okFloat(result)
	}
	if result += float64(seconds[0]-seconds[1]) / (31 * literal.SecondsPerDay); r.long(2) != 0 {
		result = math.Floor(float64(result*1e8)+0.5) / 1e8
	}
	return okFloat(result)
}

func nextDay(r row) (types.Value, error) {
	for day := range int64(7) {
		name := time.Weekday((day + 1) % 7).String()
		if s := r.text(1); strings.EqualFold(s, name) || strings.EqualFold(s, name[:3]) || strings.EqualFold(s, name[:2]) {
			return okDate(r.long(0) + 1 + (day-isoWeekday(r.long(0)+1)+7)%7)
		}
	}
	return invalid("%s is not a day of the week", literal.Quote(r.text(1)))
}

var truncationAliases = map[string]string{"yyyy": "year", "yy": "year", "mon": "month", "mm": "month", "dd": "day"}

// truncationUnit is zero for an unknown name.
func truncationUnit(name string) timeUnit {
	name = strings.ToLower(name)
	if full, ok := truncationAliases[name]; ok {
		name = full
	}
	return timeUnits[name]
}

func makeDate(r row) (types.Value, error) {
	year, month, day := r.int(0), time.Month(r.int(1)), r.int(2)
	if month < 1 || month > 12 || day < 1 || day > daysInMonth(year, month) {
		return invalid("the year %d has no month %d with a day %d", year, month, day)
	}
	return okDate(daysOf(year, month, day))
}

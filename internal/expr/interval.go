package expr

import (
	"slices"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// intervalKind marks a BIGINT node that stands for an interval. No column holds
// one, so only the operators below ever see it.
type intervalKind uint8

const (
	notInterval   intervalKind = iota
	monthInterval              // in months
	dayInterval                // in microseconds, and of whole days, so that it keeps a date a date
	timeInterval               // in microseconds
)

var errIntervalUse = errs.New(errs.ErrUnsupported,
	"this use of an interval is not supported; one can be added to a date or timestamp, multiplied by an integer, or compared with another")

func (n *node) isInterval() bool { return n.interval != notInterval }

func asInterval(kind intervalKind, n *node) *node {
	marked := *n
	marked.interval, marked.isLiteral = kind, false
	return &marked
}

var comparisons = []string{"=", "==", "<>", "!=", "<", "<=", ">", ">=", "!<", "!>", "<=>", "between", "in", "isnull"}

// onIntervals binds a call of which some argument is an interval.
func (b *binder) onIntervals(s *syntax, args []*node) (*node, error) {
	numbers := make([]*node, len(args))
	kind, alike := notInterval, true
	for i, arg := range args {
		numbers[i], kind = asInterval(notInterval, arg), max(kind, arg.interval)
		alike = alike && arg.isInterval() && (arg.interval == monthInterval) == (args[0].interval == monthInterval)
	}
	switch name := s.name; {
	case s.form == castForm && kind == dayInterval && name == "cast" && (s.typ.Kind == anInt || s.typ.Kind == aLong):
		return perValue(s.typ, numbers[0], func(v types.Value) (types.Value, error) { return okInt(v.Int / microsPerDay) }), nil
	case s.form != callForm:
	case alike && slices.Contains(comparisons, name):
		return b.call(name, numbers...)
	case alike && slices.Contains([]string{"+", "-", "negative", "positive", "abs"}, name):
		return b.intervalOf(kind, name, numbers)
	case name == "*" && args[0].isInterval() != args[1].isInterval() && args[0].typ.Kind.IsInteger() && args[1].typ.Kind.IsInteger():
		if kind == dayInterval {
			kind = timeInterval
		}
		return b.intervalOf(kind, name, numbers)
	case name == "+" && args[1].typ.Kind.IsTemporal():
		return b.shifted(args[1], args[0], +1)
	case name == "+" && args[0].typ.Kind.IsTemporal():
		return b.shifted(args[0], args[1], +1)
	case name == "-" && args[0].typ.Kind.IsTemporal():
		return b.shifted(args[0], args[1], -1)
	}
	return nil, errIntervalUse
}

func (b *binder) intervalOf(kind intervalKind, operator string, numbers []*node) (*node, error) {
	n, err := b.call(operator, numbers...)
	if err == nil && kind == monthInterval { // Spark counts months in an INT
		if n, err = b.cast(n, types.Of(anInt), false); err == nil {
			n, err = b.cast(n, types.Of(aLong), false)
		}
	}
	if err != nil {
		return nil, err
	}
	return asInterval(kind, n), nil
}

func (b *binder) shifted(moment, interval *node, sign int64) (_ *node, err error) {
	if interval.interval == timeInterval {
		if moment, err = b.expectOneOf(moment, aTimestamp, types.TimestampNTZ); err != nil {
			return nil, err
		}
	}
	zone := b.zoneOf(moment)
	return b.rowwise(moment.typ, []*node{moment, interval}, func(r row) (types.Value, error) {
		switch amount, isDate := sign*r.long(1), moment.typ.Kind == aDate; {
		case isDate && interval.interval == monthInterval:
			return okDate(plusMonths(r.long(0), amount))
		case isDate:
			return okDate(r.long(0) + amount/microsPerDay)
		case interval.interval == monthInterval:
			return instantPlusMonths(r.long(0), amount, zone)
		default:
			return plusTime(r.long(0), amount, zone)
		}
	}), nil
}

// difference makes the interval between two dates, or between the wall clocks of two timestamps.
func (b *binder) difference(args []*node) (*node, error) {
	args, t, err := b.unify(args)
	if err != nil {
		return nil, err
	}
	if t.Kind == aDate {
		return asInterval(dayInterval, b.rowwise(types.Of(aLong), args, func(r row) (types.Value, error) {
			return okTime(multiply.ints(r.long(0)-r.long(1), microsPerDay))
		})), nil
	}
	zone := b.zoneOf(args[0])
	return asInterval(timeInterval, b.rowwise(types.Of(aLong), args, func(r row) (types.Value, error) {
		return okTime(timeUnit{micros: 1}.between(clockAt(r.long(1), zone), clockAt(r.long(0), zone)))
	})), nil
}

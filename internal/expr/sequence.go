package expr

import (
	"errors"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

var errSequenceStep = errs.New(errs.ErrInvalid, "the step of a sequence must lead from its start towards its end")

// bindSequence is the one function that sees intervals, as its step.
func bindSequence(b *binder, args []*node) (*node, error) {
	if args[0].isInterval() || args[1].isInterval() {
		return nil, errIntervalUse
	}
	kind, values := notInterval, len(args)
	if len(args) == 3 && args[2].isInterval() {
		kind, values = args[2].interval, 2
	}
	unified, t, err := b.unify(args[:values])
	if err != nil {
		return nil, err
	}
	copy(args, unified)
	unit, zone := int64(1), b.zoneOf(args[0])
	if t.Kind.IsTemporal() && values == 2 {
		unit = microsPerDay
	} else if !t.Kind.IsInteger() || kind != notInterval {
		return nil, errors.New("sequence takes integers, or dates or timestamps with an interval as the step")
	}
	return perCell(len(args), types.ArrayOf(t, true), args, func(args []cell, out output) error {
		s := sequence{start: args[0].value().Int, stop: args[1].value().Int, step: unit}
		if len(args) == 3 {
			s.step = args[2].value().Int
		} else if s.start > s.stop {
			s.step = -unit
		}
		defer out.EndNested()
		return s.put(kind == monthInterval, zone, out.child(0))
	}), nil
}

type sequence struct{ start, stop, step int64 }

// put counts evenly where it can, and otherwise on the calendar.
func (s sequence) put(inMonths bool, zone *time.Location, out output) error {
	switch k := out.Type.Kind; {
	case k.IsInteger():
		return s.putEvenly(out)
	case k == aDate && (s.step == 0 || !inMonths && s.step/microsPerDay == 0):
		return errs.New(errs.ErrInvalid, "the step of a sequence of dates must be at least a day")
	case k == aDate && !inMonths && s.step%microsPerDay == 0:
		return sequence{s.start, s.stop, s.step / microsPerDay}.putEvenly(out)
	case k == aDate:
		start, startFits := midnight(s.start, zone)
		stop, stopFits := midnight(s.stop, zone)
		if !startFits || !stopFits {
			return errOutOfTime
		}
		return sequence{start, stop, s.step}.putByCalendar(inMonths, zone, out)
	case s.step == 0 || !inMonths && s.step/microsPerDay == 0:
		return s.putEvenly(out)
	}
	return s.putByCalendar(inMonths, zone, out)
}

func (s sequence) leadsAway() bool {
	return s.start < s.stop && s.step <= 0 || s.start > s.stop && s.step >= 0
}

func (s sequence) putEvenly(out output) error {
	if s.leadsAway() {
		return errSequenceStep
	}
	// Unsigned, the distance between any two longs fits.
	distance, size := uint64(max(s.start, s.stop)-min(s.start, s.stop)), uint64(max(s.step, -s.step))
	count := int64(min(distance/max(size, 1), 1<<40)) + 1
	if err := out.spend(8 * int(count)); err != nil {
		return err
	}
	for i := range count {
		out.Append(types.IntValue(s.start + i*s.step))
	}
	return nil
}

// putByCalendar measures each element from the start, so that a short month does not pull the later ones back.
func (s sequence) putByCalendar(inMonths bool, zone *time.Location, out output) error {
	if s.leadsAway() {
		return errSequenceStep
	}
	// Going backwards, Spark also takes an element one microsecond beyond the end.
	for i, at := int64(1), s.start; s.step > 0 && at <= s.stop || s.step < 0 && (at >= s.stop || at+1 == s.stop); i++ {
		if out.Type.Kind == aDate {
			at = clockAt(at, zone).days
		}
		out.Append(types.IntValue(at))
		c, rest := clockAt(s.start, zone), int64(0)
		if inMonths {
			c.days = plusMonths(c.days, i*s.step)
		} else {
			c.days, rest = c.days+i*(s.step/microsPerDay), i*(s.step%microsPerDay)
		}
		day, dayFits := c.instant()
		next, fits := add.ints(day, rest)
		if !dayFits || !fits {
			return errOutOfTime
		}
		if err := errors.Join(out.spend(8), out.work(64)); err != nil {
			return err
		}
		at = next
	}
	return nil
}

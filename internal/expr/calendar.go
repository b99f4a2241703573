package expr

import (
	"math"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

const (
	microsPerSecond = literal.MicrosPerSecond
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
	microsPerDay    = literal.MicrosPerDay
)

var errOutOfTime = errs.New(errs.ErrInvalid, "the result is outside the range of dates and timestamps")

func daysOf(year int, month time.Month, day int) int64 {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / literal.SecondsPerDay
}

func daysInMonth(year int, month time.Month) int {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
}

// isoWeekday counts from Monday, which is 0.
func isoWeekday(days int64) int64 { return ((days+3)%7 + 7) % 7 }

// plusMonths keeps the day of the month, unless the new month is too short for it.
func plusMonths(days, months int64) int64 {
	year, month, day := literal.DateOf(days).Date()
	month += time.Month(months)
	return daysOf(year, month, min(day, daysInMonth(year, month)))
}

func okDate(days int64) (types.Value, error) {
	if days < math.MinInt32 || days > math.MaxInt32 {
		return types.Value{}, errOutOfTime
	}
	return okInt(days)
}

func okTime(micros int64, fits bool) (types.Value, error) {
	if !fits {
		return types.Value{}, errOutOfTime
	}
	return okInt(micros)
}

// clock is a timestamp as a zone shows it.
type clock struct {
	days, micros int64 // since 1970, and since midnight
	offset       int64
	zone         *time.Location
}

func clockAt(instant int64, zone *time.Location) clock {
	c := clock{days: literal.FloorDiv(instant, microsPerDay), offset: literal.InstantToWall(instant, zone) - instant, zone: zone}
	c.micros = instant - c.days*microsPerDay + c.offset
	carry := literal.FloorDiv(c.micros, microsPerDay)
	c.days, c.micros = c.days+carry, c.micros-carry*microsPerDay
	return c
}

// instant reads a clock that may have been changed. A time that the zone shows twice keeps its offset.
func (c clock) instant() (int64, bool) {
	wall, fits := literal.Moment{Days: c.days, Micros: c.micros}.Wall()
	if literal.InstantToWall(wall-c.offset, c.zone) == wall {
		return wall - c.offset, fits
	}
	return literal.WallToInstant(wall, c.zone), fits
}

func midnight(days int64, zone *time.Location) (int64, bool) {
	return literal.Moment{Days: days}.Instant(zone)
}

// plusTime adds whole days on the calendar, and the rest on the time line.
func plusTime(instant, micros int64, zone *time.Location) (types.Value, error) {
	c := clockAt(instant, zone)
	c.days += micros / microsPerDay
	instant, fits := c.instant()
	instant, ok := add.ints(instant, micros%microsPerDay)
	return okTime(instant, fits && ok)
}

func instantPlusMonths(instant, months int64, zone *time.Location) (types.Value, error) {
	c := clockAt(instant, zone)
	c.days = plusMonths(c.days, months)
	return okTime(c.instant())
}

// timeUnit is a number of months or of microseconds.
type timeUnit struct{ months, micros int64 }

var timeUnits = map[string]timeUnit{
	"year": {months: 12}, "quarter": {months: 3}, "month": {months: 1}, "week": {micros: 7 * microsPerDay}, "day": {micros: microsPerDay},
	"hour": {micros: microsPerHour}, "minute": {micros: microsPerMinute}, "second": {micros: microsPerSecond},
	"millisecond": {micros: 1000}, "microsecond": {micros: 1},
}

// firstDay returns the start of the week, month, quarter or year that a day is in.
func (u timeUnit) firstDay(days int64) int64 {
	if u.months == 0 {
		return days - isoWeekday(days)
	}
	year, month, _ := literal.DateOf(days).Date()
	return daysOf(year, month-(month-1)%time.Month(u.months), 1)
}

func (u timeUnit) spansDays() bool { return u.months > 0 || u.micros > microsPerDay }

// between counts the whole units from one wall clock to another.
func (u timeUnit) between(from, to clock) (int64, bool) {
	days, micros := to.days-from.days, to.micros-from.micros
	if days > 0 && micros < 0 {
		days, micros = days-1, micros+microsPerDay
	} else if days < 0 && micros > 0 {
		days, micros = days+1, micros-microsPerDay
	}
	if u.months > 0 {
		position := func(days int64) int64 {
			year, month, day := literal.DateOf(days).Date()
			return int64((year*12+int(month))*32 + day)
		}
		return (position(from.days+days) - position(from.days)) / 32 / u.months, true
	}
	if u.micros >= microsPerDay {
		return days / (u.micros / microsPerDay), true
	}
	whole, fits := multiply.ints(days, microsPerDay/u.micros)
	total, ok := add.ints(whole, micros/u.micros)
	return total, fits && ok
}

package literal

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// Units of the two temporal representations.
const (
	MicrosPerSecond = 1_000_000
	SecondsPerDay   = 86_400
	MicrosPerDay    = SecondsPerDay * MicrosPerSecond
)

// Moment is a parsed date, with or without a time of day and a zone.
type Moment struct {
	Days       int64 // since 1970, on the wall clock
	Micros     int64 // since midnight
	Zone       *time.Location
	HasTime    bool
	FullDate   bool // year, month and day were all written
	SubMicros  bool // digits beyond microseconds were dropped, and not all zero
	YearDigits int
}

// cutInt reads between least and most digits.
func cutInt(s string, least, most int) (v int, rest string, ok bool) {
	digits, rest := leadingDigits(s)
	if len(digits) < least || len(digits) > most {
		return 0, s, false
	}
	for i := range len(digits) {
		v = v*10 + int(digits[i]-'0')
	}
	return v, rest, true
}

// cutParts reads up to len(parts) numbers of one or two digits, each behind the separator.
func cutParts(s string, separator byte, parts ...*int) (count int, rest string, ok bool) {
	for _, part := range parts {
		if s == "" || s[0] != separator {
			break
		}
		if *part, s, ok = cutInt(s[1:], 1, 2); !ok {
			return count, s, false
		}
		count++
	}
	return count, s, true
}

// ParseMoment reads yyyy[-m[-d[(T| )h[:m[:s[.fraction][zone]]]]]], the forms that Spark casts.
func ParseMoment(s string) (m Moment, ok bool) {
	unsigned, negative := cutSign(s)
	year, s, ok := cutInt(unsigned, 4, 7)
	if !ok {
		return m, false
	}
	m.YearDigits = len(unsigned) - len(s)
	if negative {
		year = -year
	}
	month, day := 1, 1
	count, s, ok := cutParts(s, '-', &month, &day)
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if !ok || date.Day() != day || int(date.Month()) != month {
		return m, false
	}
	m.Days, m.FullDate = date.Unix()/SecondsPerDay, count == 2
	if s == "" {
		return m, m.Days >= math.MinInt32 && m.Days <= math.MaxInt32
	}
	if !m.FullDate || s[0] != 'T' && s[0] != ' ' {
		return m, false
	}
	return m, m.parseClock(s[1:])
}

func (m *Moment) parseClock(s string) bool {
	hour, s, ok := cutInt(s, 1, 2)
	if !ok {
		return false
	}
	var minute, second int
	count, s, ok := cutParts(s, ':', &minute, &second)
	if !ok || hour > 23 || minute > 59 || second > 59 {
		return false
	}
	m.HasTime, m.Micros = true, int64(hour*3600+minute*60+second)*MicrosPerSecond
	if count == 2 && s != "" && s[0] == '.' {
		var fraction string
		fraction, s = leadingDigits(s[1:])
		for i, unit := 0, int64(MicrosPerSecond/10); i < len(fraction); i, unit = i+1, unit/10 {
			m.Micros += int64(fraction[i]-'0') * unit
			m.SubMicros = m.SubMicros || unit == 0 && fraction[i] != '0'
		}
	}
	if s == "" {
		return true
	}
	m.Zone, ok = ParseZone(strings.TrimLeft(s, " "))
	return ok && count > 0
}

// ParseZone reads Z, an offset such as +05:30 or UTC-8, or a name such as Europe/Paris.
func ParseZone(s string) (*time.Location, bool) {
	offset := strings.TrimPrefix(strings.TrimPrefix(s, "UTC"), "GMT")
	if s == "Z" || s != "" && offset == "" {
		return time.UTC, true
	}
	digits, negative := cutSign(offset)
	if digits == offset {
		return namedZone(s)
	}
	var minute, second int
	hour, rest, ok := cutInt(digits, 1, 4)
	switch len(digits) - len(rest) {
	case 4:
		hour, minute = hour/100, hour%100
	case 1, 2:
		_, rest, ok = cutParts(rest, ':', &minute, &second)
	default:
		ok = false
	}
	seconds := hour*3600 + minute*60 + second
	if !ok || rest != "" || minute > 59 || second > 59 || seconds > 18*3600 {
		return nil, false
	}
	if negative {
		seconds = -seconds
	}
	return time.FixedZone("", seconds), true
}

// Wall returns the wall-clock time in microseconds, if that fits.
func (m Moment) Wall() (int64, bool) {
	const limit = math.MaxInt64/MicrosPerDay - 1
	return m.Days*MicrosPerDay + m.Micros, m.Days >= -limit && m.Days <= limit
}

// Instant returns microseconds since 1970 UTC. A moment without a zone is in the given one.
func (m Moment) Instant(zone *time.Location) (int64, bool) {
	if m.Zone != nil {
		zone = m.Zone
	}
	wall, ok := m.Wall()
	return WallToInstant(wall, zone), ok
}

func offsetAt(micros int64, zone *time.Location) int64 {
	_, seconds := time.UnixMicro(micros).In(zone).Zone()
	return int64(seconds) * MicrosPerSecond
}

// InstantToWall returns what clocks in a zone show at an instant. A nil zone is UTC.
func InstantToWall(micros int64, zone *time.Location) int64 {
	if zone == nil || zone == time.UTC {
		return micros
	}
	return micros + offsetAt(micros, zone)
}

// WallToInstant is the inverse of InstantToWall. As in Spark, a time that clocks
// show twice is the earlier one, and a time that they skip moves forward.
func WallToInstant(wall int64, zone *time.Location) int64 {
	if zone == nil || zone == time.UTC {
		return wall
	}
	before, after := offsetAt(wall-MicrosPerDay, zone), offsetAt(wall+MicrosPerDay, zone)
	if offsetAt(wall-before, zone) != before && offsetAt(wall-after, zone) == after {
		return wall - after
	}
	return wall - before
}

// FloorDiv divides by a positive number, rounding down.
func FloorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

func appendPadded(dst []byte, v, width int) []byte {
	for limit := 10; width > 1; width, limit = width-1, limit*10 {
		if v < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(v), 10)
}

// DateOf returns midnight UTC of a day counted from 1970.
func DateOf(days int64) time.Time { return time.Unix(days*SecondsPerDay, 0).UTC() }

// AppendDate writes yyyy-mm-dd, with a sign on years outside 0 to 9999.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := DateOf(days).Date()
	if year < 0 {
		dst, year = append(dst, '-'), -year
	} else if year > 9999 {
		dst = append(dst, '+')
	}
	dst = append(appendPadded(dst, year, 4), '-')
	dst = append(appendPadded(dst, int(month), 2), '-')
	return appendPadded(dst, day, 2)
}

// ShortestFraction asks AppendWall for as few digits after the seconds as are exact.
const ShortestFraction = -1

// AppendWall writes a date, the separator and a time, with this many digits after the seconds.
func AppendWall(dst []byte, wall int64, separator byte, fractionDigits int) []byte {
	days := FloorDiv(wall, MicrosPerDay)
	micros := wall - days*MicrosPerDay
	seconds, fraction := int(micros/MicrosPerSecond), int(micros%MicrosPerSecond)
	dst = append(AppendDate(dst, days), separator)
	dst = append(appendPadded(dst, seconds/3600, 2), ':')
	dst = append(appendPadded(dst, seconds/60%60, 2), ':')
	dst = appendPadded(dst, seconds%60, 2)
	if fractionDigits == ShortestFraction && fraction == 0 {
		return dst
	}
	dst = appendPadded(append(dst, '.'), fraction, 6)
	if fractionDigits != ShortestFraction {
		return dst[:len(dst)-6+fractionDigits]
	}
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// appendInstant writes an instant in RFC 3339, as clocks in a zone show it.
func appendInstant(dst []byte, micros int64, zone *time.Location) []byte {
	wall := InstantToWall(micros, zone)
	dst = AppendWall(dst, wall, 'T', ShortestFraction)
	offset, sign := int((wall-micros)/MicrosPerSecond), byte('+')
	if offset == 0 {
		return append(dst, 'Z')
	}
	if offset < 0 {
		offset, sign = -offset, '-'
	}
	dst = append(appendPadded(append(dst, sign), offset/3600, 2), ':')
	dst = appendPadded(dst, offset/60%60, 2)
	if offset%60 != 0 {
		dst = appendPadded(append(dst, ':'), offset%60, 2)
	}
	return dst
}

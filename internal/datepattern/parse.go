package datepattern

import (
	"strconv"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/literal"
)

type field uint8

const (
	year field = iota
	month
	day
	dayOfYear
	hour      // H
	clockHour // k
	halfHour  // K
	halfClock // h
	afternoon
	minute
	second
	nanosecond
	offset
	fieldCount
)

var (
	fieldOf = [128]field{
		'y': year, 'M': month, 'L': month, 'd': day, 'D': dayOfYear, 'H': hour, 'k': clockHour, 'K': halfHour, 'h': halfClock,
		'a': afternoon, 'm': minute, 's': second, 'S': nanosecond, 'X': offset, 'x': offset, 'Z': offset,
	}
	fieldRanges = [fieldCount][2]int{
		year: {-300_000, 300_000}, month: {1, 12}, day: {1, 31}, dayOfYear: {1, 366}, hour: {0, 23}, clockHour: {1, 24}, halfHour: {0, 11},
		halfClock: {1, 12}, afternoon: {0, 1}, minute: {0, 59}, second: {0, 59}, nanosecond: {0, 999_999_999}, offset: {-18 * 3600, 18 * 3600},
	}
)

// reading is the state of a parse, which an optional section that fails goes back to.
type reading struct {
	rest   string
	values [fieldCount]int
	has    [fieldCount]bool
}

// Parse reads all of the text. What the pattern leaves out comes from 1970-01-01 00:00:00.
func (p *Pattern) Parse(text string) (literal.Moment, bool) {
	r := reading{rest: text, values: [fieldCount]int{year: 1970, month: 1, day: 1}}
	if _, ok := r.section(p.elements); !ok || r.rest != "" {
		return literal.Moment{}, false
	}
	return r.moment()
}

// section reads up to the bracket that closes it, and returns the elements from there on.
func (r *reading) section(elements []element) (_ []element, ok bool) {
	for ok = true; len(elements) > 0 && elements[0].letter != ']'; elements = elements[min(1, len(elements)):] {
		if elements[0].letter != '[' {
			ok = ok && r.element(elements[0], elements[1:])
			continue
		}
		var matched bool
		before := *r
		if elements, matched = r.section(elements[1:]); !matched {
			*r = before
		}
	}
	return elements, ok
}

func (r *reading) accept(text string) bool {
	if len(r.rest) < len(text) || r.rest[:len(text)] != text && (text[0] >= 0x80 || !strings.EqualFold(r.rest[:len(text)], text)) {
		return false
	}
	r.rest = r.rest[len(text):]
	return true
}

func (r *reading) element(e element, following []element) bool {
	var value int
	var ok bool
	switch f := fieldOf[e.letter]; {
	case e.letter == 0:
		return r.accept(e.text)
	case f == offset:
		value, ok = r.offset(e)
	case f == afternoon:
		if ok = r.accept("AM"); !ok {
			value, ok = 1, r.accept("PM")
		}
	case f == month && e.count > 2:
		for ; value < 12 && !ok; value++ {
			ok = r.accept(e.shortened(time.Month(value + 1).String()))
		}
	default:
		value, ok = r.number(e, following)
	}
	f := fieldOf[e.letter]
	ok = ok && (!r.has[f] || r.values[f] == value)
	r.values[f], r.has[f] = value, true
	return ok
}

// digits returns how many an element takes, or zeros if it is not a number.
func (e element) digits() (least, most int) {
	switch f := fieldOf[e.letter]; {
	case e.count == 0 || f == offset || f == afternoon || f == month && e.count > 2:
		return 0, 0
	case f == nanosecond:
		return 1, e.count
	case e.count == 1 || f == year && e.count > 2:
		return e.count, 18
	case f == dayOfYear:
		return e.count, 3
	}
	return 2, 2
}

func (r *reading) number(e element, following []element) (int, bool) {
	least, most := e.digits()
	padded := e.letter == 'y' && e.count >= 4
	negative := most == 18 && r.accept("-")
	positive := padded && !negative && r.accept("+")
	length := len(r.rest) - len(strings.TrimLeft(r.rest, "0123456789"))
	if length < least {
		return 0, false
	}
	// A number of any length leaves enough digits for those of fixed length that touch it, as in yyyyMMdd.
	for _, next := range following {
		low, high := next.digits()
		if low == 0 || low != high || e.letter == 'S' {
			break
		}
		length -= low
	}
	length = min(max(length, least), most)
	value, _ := strconv.Atoi(r.rest[:length])
	r.rest = r.rest[length:]
	switch {
	case negative:
		return -value, value != 0
	case e.letter == 'S':
		for range 9 - length {
			value *= 10
		}
	case e.letter == 'y' && e.count == 2:
		value += 2000
	}
	return value, !padded || positive == (length > least)
}

func (r *reading) offset(e element) (int, bool) {
	zero, separator, optionalMinutes, seconds := e.offsetStyle()
	if r.accept(zero) {
		return 0, true
	}
	part := func(separator string) (int, bool) {
		s, ok := strings.CutPrefix(r.rest, separator)
		if !ok || len(s) < 2 || s[0]-'0' > 5 || s[1]-'0' > 9 {
			return 0, false
		}
		r.rest = s[2:]
		return int(s[0]-'0')*10 + int(s[1]-'0'), true
	}
	sign := 1
	if r.accept("-") {
		sign = -1
	} else if !r.accept("+") {
		return 0, false
	}
	hours, hasHours := part("")
	minutes, hasMinutes := part(separator)
	total := hours*3600 + minutes*60
	if seconds {
		rest, _ := part(separator)
		total += rest
	}
	return sign * total, hasHours && (hasMinutes || optionalMinutes)
}

func (r *reading) moment() (m literal.Moment, ok bool) {
	v := r.values
	for f, bounds := range fieldRanges {
		if r.has[f] && (v[f] < bounds[0] || v[f] > bounds[1]) {
			return m, false
		}
	}
	date := time.Date(v[year], time.Month(v[month]), v[day]+max(0, v[dayOfYear]-1), 0, 0, 0, 0, time.UTC)
	ok = date.Year() == v[year] && (r.has[dayOfYear] || date.Day() == v[day])
	hours := v[halfHour] + v[halfClock]%12 + 12*v[afternoon]
	if r.has[hour] || r.has[clockHour] {
		hours = v[hour] + v[clockHour]%24
		ok = ok && (!r.has[afternoon] || hours/12 == v[afternoon])
	}
	m.Days = date.Unix() / literal.SecondsPerDay
	m.Micros = int64(hours*3600+v[minute]*60+v[second])*literal.MicrosPerSecond + int64(v[nanosecond]/1000)
	if r.has[offset] {
		m.Zone = time.FixedZone("", v[offset])
	}
	return m, ok
}

package datepattern

import (
	"strconv"
	"time"
)

var quarterNames = [...]string{"1st quarter", "2nd quarter", "3rd quarter", "4th quarter"}

// Append writes a time as clocks in its location show it.
func (p *Pattern) Append(dst []byte, t time.Time) []byte {
	for _, e := range p.elements {
		switch e.letter {
		case 0, '[', ']':
			dst = append(dst, e.text...)
		case 'y':
			dst = appendYear(dst, t.Year(), e.count)
		case 'M', 'L':
			if e.count > 2 {
				dst = append(dst, e.shortened(t.Month().String())...)
			} else {
				dst = appendPadded(dst, int(t.Month()), e.count)
			}
		case 'E':
			dst = append(dst, e.shortened(t.Weekday().String())...)
		case 'Q', 'q':
			switch quarter := int(t.Month()+2) / 3; e.count {
			case 4:
				dst = append(dst, quarterNames[quarter-1]...)
			case 3:
				dst = appendPadded(append(dst, 'Q'), quarter, 1)
			default:
				dst = appendPadded(dst, quarter, e.count)
			}
		case 'a':
			dst = t.AppendFormat(dst, "PM")
		case 'S':
			dst = appendPadded(dst, t.Nanosecond(), 9)[:len(dst)+e.count]
		case 'X', 'x', 'Z':
			_, offset := t.Zone()
			dst = e.appendOffset(dst, offset)
		default:
			dst = appendPadded(dst, numberOf(t, e.letter), e.count)
		}
	}
	return dst
}

func numberOf(t time.Time, letter byte) int {
	switch letter {
	case 'd':
		return t.Day()
	case 'D':
		return t.YearDay()
	case 'H':
		return t.Hour()
	case 'k':
		return (t.Hour()+23)%24 + 1
	case 'K':
		return t.Hour() % 12
	case 'h':
		return (t.Hour()+11)%12 + 1
	case 'm':
		return t.Minute()
	default:
		return t.Second()
	}
}

func (e element) shortened(name string) string {
	if e.count < 4 {
		return name[:3]
	}
	return name
}

func appendPadded(dst []byte, v, width int) []byte {
	digits := strconv.Itoa(v)
	for range width - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

func appendYear(dst []byte, year, width int) []byte {
	switch {
	case width == 2:
		return appendPadded(dst, max(year, -year)%100, 2)
	case year < 0:
		dst = append(dst, '-')
	case width >= 4 && len(strconv.Itoa(year)) > width:
		dst = append(dst, '+')
	}
	return appendPadded(dst, max(year, -year), width)
}

func (e element) appendOffset(dst []byte, offset int) []byte {
	zero, separator, optionalMinutes, seconds := e.offsetStyle()
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	if !seconds {
		offset -= offset % 60
	}
	if offset == 0 {
		return append(dst, zero...)
	}
	dst = appendPadded(append(dst, sign), offset/3600, 2)
	if !optionalMinutes || offset%3600 != 0 {
		dst = appendPadded(append(dst, separator...), offset/60%60, 2)
	}
	if offset%60 != 0 {
		dst = appendPadded(append(dst, separator...), offset%60, 2)
	}
	return dst
}

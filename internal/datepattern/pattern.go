// Package datepattern prints and reads times by Spark's datetime patterns, such
// as yyyy-MM-dd, in English. Letters that it lacks are refused with errs.ErrUnsupported.
package datepattern

import (
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
)

const maxLength = 1000

// element is a run of one letter, a bracket of an optional section, or else text.
type element struct {
	letter byte
	count  int
	text   string
}

// Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct{ elements []element }

// longestRun says how often each letter may repeat.
var longestRun = map[byte]int{
	'y': 6, 'M': 4, 'L': 4, 'd': 2, 'D': 3, 'E': 4, 'Q': 4, 'q': 4,
	'a': 1, 'H': 2, 'h': 2, 'K': 2, 'k': 2, 'm': 2, 's': 2, 'S': 9, 'X': 5, 'x': 5, 'Z': 5,
}

// ForFormatting compiles a pattern for Append.
func ForFormatting(pattern string) (*Pattern, error) {
	if len(pattern) > maxLength {
		return nil, refuse(pattern, "such a length")
	}
	p, open := &Pattern{}, 0
	for rest := pattern; rest != ""; {
		e, length := element{letter: rest[0]}, 1
		switch c := rest[0]; {
		case c == '\'':
			if e, length = cutQuoted(rest); length == 0 {
				return nil, invalid(pattern, "a quote is never closed")
			}
		case c|0x20 >= 'a' && c|0x20 <= 'z':
			length = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			if e.count = length; length > longestRun[c] || rest[:length] == "ZZZZ" {
				return nil, refuse(pattern, rest[:length])
			}
		case c == '[':
			open++
		case c == ']' && open > 0:
			open--
		case strings.IndexByte("]{}#", c) >= 0:
			return nil, invalid(pattern, rest[:1]+" must be in quotes")
		default:
			e = element{text: rest[:1]}
		}
		p.elements, rest = append(p.elements, e), rest[length:]
	}
	return p, nil
}

// ForParsing compiles a pattern for Parse.
func ForParsing(pattern string) (*Pattern, error) {
	p, err := ForFormatting(pattern)
	if err != nil {
		return nil, err
	}
	has := map[byte]int{}
	for _, e := range p.elements {
		if has[e.letter] = 1; strings.IndexByte("EQq", e.letter) >= 0 {
			return nil, invalid(pattern, string(e.letter)+" only prints, and cannot be read")
		}
	}
	switch {
	case has['H']+has['h']+has['K']+has['k'] > 1:
		return nil, refuse(pattern, "reading two kinds of hour")
	case has['D'] > 0 && (has['y'] == 0 || has['M']+has['L']+has['d'] > 0):
		return nil, refuse(pattern, "reading D other than with just a year")
	}
	return p, nil
}

func refuse(pattern, what string) error {
	return errs.New(errs.ErrUnsupported, "in the datetime pattern %s, %s is not supported", literal.Quote(pattern), what)
}

func invalid(pattern, problem string) error {
	return errs.New(errs.ErrInvalid, "in the datetime pattern %s, %s", literal.Quote(pattern), problem)
}

// cutQuoted reads text in quotes, where two quotes stand for one. The length is 0 if it is not closed.
func cutQuoted(s string) (e element, length int) {
	for i := 1; i < len(s); i++ {
		switch {
		case strings.HasPrefix(s[i:], "''"):
			i++
		case s[i] == '\'' && i == 1:
			return element{text: "'"}, 2
		case s[i] == '\'':
			return element{text: strings.ReplaceAll(s[1:i], "''", "'")}, i + 1
		}
	}
	return e, 0
}

// offsetStyle says how X, x or Z spells an offset from UTC.
func (e element) offsetStyle() (zero, separator string, optionalMinutes, seconds bool) {
	letter, count := e.letter, e.count
	if letter == 'Z' && count == 5 {
		letter = 'X'
	} else if letter == 'Z' {
		letter, count = 'x', 2
	}
	if count == 3 || count == 5 {
		separator = ":"
	}
	switch {
	case letter == 'X':
		zero = "Z"
	case count == 1:
		zero = "+00"
	default:
		zero = "+00" + separator + "00"
	}
	return zero, separator, count == 1, count >= 4
}

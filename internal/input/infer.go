package input

import (
	"strconv"
	"strings"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// sighting is a set of kinds of value.
type sighting uint16

const (
	sawBoolean sighting = 1 << iota
	sawInteger
	sawFraction
	sawNotFinite
	sawDate
	sawTimestamp
	sawText
	sawObject
	sawArray
)

// shape is what has been seen of a column, or of a place within one.
type shape struct {
	seen         sighting
	count        int  // how many JSON objects and CSV headers have had it
	present      bool // a cell is not NULL, even if it is only blank
	whole, scale int  // the most digits before and after the point
	beyondLong   bool // an integer does not fit BIGINT
	beyondDouble bool // a number would not read back from DOUBLE

	names   []string
	fields  []*shape
	byName  map[string]int // as written and in lower case
	element *shape
}

// field returns the shape of a member. Names that differ only in letter case are one.
func (s *shape) field(name string) *shape {
	i, ok := s.byName[name]
	if !ok {
		if s.byName == nil {
			s.byName = map[string]int{}
		}
		name = strings.Clone(name)
		if i, ok = s.byName[strings.ToLower(name)]; !ok {
			i, s.names, s.fields = len(s.names), append(s.names, name), append(s.fields, &shape{})
		}
		s.byName[name], s.byName[strings.ToLower(name)] = i, i
	}
	return s.fields[i]
}

// noteCell classes a CSV value. Anything that a type would change, such as 00501 or +15550100, is text.
func (s *shape) noteCell(text string, quoted bool) {
	if s.present = s.present || quoted || text != ""; s.seen&sawText != 0 {
		return
	}
	text = strings.Trim(text, " ")
	n, isNumber := literal.ParseNumber(text)
	switch {
	case text == "":
	case isNumber && (text[0] == '+' || len(n.Whole) > 1 && n.Whole[0] == '0'):
		s.seen |= sawText
	case isNumber && n.Scientific && !strings.ContainsAny(text[1:], ".+-"): // more likely a code, like 12E3
		s.seen |= sawText
	case isNumber:
		s.noteNumber(text, n)
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		s.seen |= sawBoolean
	default:
		s.noteString(text)
	}
}

// noteString classes text that is no number: as a date, a time, or just text.
func (s *shape) noteString(text string) {
	const dateLength = len("2006-01-02")
	if s.seen&sawText != 0 {
		return
	}
	m, ok := literal.ParseMoment(text)
	switch padded := ok && len(text) >= dateLength && text[4] == '-' && text[7] == '-'; {
	case text == "NaN", text == "Infinity", text == "-Infinity":
		s.seen |= sawNotFinite
	case padded && !m.HasTime:
		s.seen |= sawDate
	case padded && !m.SubMicros && strings.Contains(text, ":"):
		s.seen |= sawTimestamp
	default:
		s.seen |= sawText
	}
}

func (s *shape) noteNumber(text string, n literal.Number) {
	const longDigits, doubleDigits, doubleExponent = 18, literal.ExactDoubleDigits, 300 // always safe
	whole, scale := n.Shape()
	s.whole, s.scale = max(s.whole, whole), max(s.scale, scale)
	if n.Scientific || strings.Contains(text, ".") {
		s.seen |= sawFraction
	} else if s.seen |= sawInteger; whole > longDigits {
		_, err := strconv.ParseInt(text, 10, 64)
		s.beyondLong = s.beyondLong || err != nil
	}
	if digits := n.SignificantDigits(); !s.beyondDouble && digits > 0 && (digits > doubleDigits || max(whole, scale) > doubleExponent) {
		// A double that was printed with these digits prints the same again.
		f, err := strconv.ParseFloat(text, 64)
		again, _ := literal.ParseNumber(strconv.FormatFloat(f, 'e', digits-1, 64))
		shortest, _ := literal.FloatToNumber(f, 64)
		s.beyondDouble = err != nil || significant(n) != significant(shortest) && (digits > 17 || !strings.Contains(text, ".") || significant(n) != significant(again))
	}
}

func significant(n literal.Number) string { return strings.Trim(n.Whole+n.Fraction, "0") }

// columns returns the schema of rows of this shape.
func (s *shape) columns(known *types.Type) *types.Type {
	fields := make([]types.Field, len(s.names))
	for i, name := range s.names {
		var wanted *types.Type
		if j := known.Index(name); j >= 0 {
			wanted = known.Fields[j].Type
		}
		fields[i] = types.Column(name, s.fields[i].resolve(wanted))
	}
	return types.StructOf(fields...)
}

// resolve returns the type to parse the values as: the known one if there is one, and else one that holds them all.
func (s *shape) resolve(known *types.Type) *types.Type {
	if known != nil && known.Kind == types.Void {
		known = nil
	}
	is := func(k types.Kind) bool { return known == nil || known.Kind == k }
	const numbers = sawInteger | sawFraction
	switch {
	case s.seen == sawObject && known == nil && len(s.names) > 0:
		return s.columns(types.StructOf())
	case s.seen == sawObject && known != nil && known.Kind == types.Struct:
		return s.columns(known)
	case s.seen == sawArray && is(types.Array):
		if known != nil {
			known = known.Fields[0].Type
		}
		return types.ArrayOf(s.element.resolve(known), true)
	case known != nil:
		return known.AsNullable()
	case s.seen == 0 && !s.present:
		return types.Of(types.Void)
	case s.seen == 0:
		return types.Of(types.String)
	case s.seen == sawBoolean:
		return types.Of(types.Boolean)
	case s.seen == sawInteger && !s.beyondLong:
		return types.Of(types.Long)
	case s.seen&^(numbers|sawNotFinite) == 0 && s.seen&numbers != 0 && s.seen != sawInteger && !s.beyondDouble:
		return types.Of(types.Double)
	case s.seen&^numbers == 0 && s.whole+s.scale <= types.MaxPrecision:
		return types.DecimalOf(types.MaxPrecision, s.scale)
	case s.seen == sawDate:
		return types.Of(types.Date)
	case s.seen&^(sawDate|sawTimestamp) == 0:
		return types.Of(types.Timestamp)
	}
	return types.Of(types.String)
}

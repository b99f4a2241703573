package javaregex

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

type charSet func(rune) bool

func (s charSet) inverse() charSet { return func(r rune) bool { return !s(r) } }

// spans makes a set from pairs of first and last characters.
func spans(pairs string) charSet {
	bounds := []rune(pairs)
	return func(r rune) bool {
		for i := 0; i < len(bounds); i += 2 {
			if r >= bounds[i] && r <= bounds[i+1] {
				return true
			}
		}
		return false
	}
}

// span ignores the case of ASCII letters only, as Java does.
func (p *parser) span(first, last rune) charSet {
	ignoreCase := p.ignoreCase
	return func(r rune) bool {
		return r >= first && r <= last || ignoreCase && r|0x20 >= 'a' && r|0x20 <= 'z' && r^0x20 >= first && r^0x20 <= last
	}
}

var (
	escapedSets = map[rune]charSet{
		'd': spans("09"), 'w': spans("azAZ09__"), 's': spans("\t\r  "), 'v': spans("\n\r\u0085\u0085\u2028\u2029"),
		'h': spans("  \t\t\u00a0\u00a0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000"),
	}
	posixSets = map[string]string{
		"Lower": "az", "Upper": "AZ", "ASCII": "\x00\x7f", "Alpha": "azAZ", "Digit": "09", "Alnum": "azAZ09", "Punct": "!/:@[`{~",
		"Graph": "!~", "Print": " ~", "Blank": "  \t\t", "Cntrl": "\x00\x1f\x7f\x7f", "XDigit": "09afAF", "Space": "\t\r  ",
	}
	escapedChars = map[rune]rune{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f', 'a': '\a', 'e': 0x1b}

	hexForm      = regexp.MustCompile(`^(?:x([[:xdigit:]]{2})|x\{([[:xdigit:]]{1,6})\}|u([[:xdigit:]]{4}))`)
	octalForm    = regexp.MustCompile(`^0([0-3][0-7]{2}|[0-7]{1,2})`)
	propertyForm = regexp.MustCompile(`^([pP])(?:\{([^}]*)\}|([A-Z]))`)
)

// escape reads what follows a backslash: a set, or else a single character.
func (p *parser) escape() (rune, charSet) {
	if code := p.take(hexForm); code != nil {
		r, _ := strconv.ParseInt(strings.Join(code[1:], ""), 16, 32)
		if utf16.IsSurrogate(rune(r)) || r > unicode.MaxRune {
			p.refuse(`\` + code[0] + ", which is not a whole character,")
		}
		return rune(r), nil
	}
	if code := p.take(octalForm); code != nil {
		r, _ := strconv.ParseInt(code[1], 8, 32)
		return rune(r), nil
	}
	if property := p.take(propertyForm); property != nil {
		if set := p.property(property[2] + property[3]); property[1] == "p" {
			return 0, set
		} else {
			return 0, set.inverse()
		}
	}
	switch r := p.next(); {
	case r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r):
		return r, nil
	case escapedChars[r] != 0:
		return escapedChars[r], nil
	case escapedSets[r] != nil:
		return 0, escapedSets[r]
	case escapedSets[r|0x20] != nil:
		return 0, escapedSets[r|0x20].inverse()
	default:
		p.refuse(`\` + string(r))
		return 0, nil
	}
}

func (p *parser) property(name string) charSet {
	pairs, isPosix := posixSets[name]
	bare, prefixed := strings.CutPrefix(name, "Is")
	table := unicode.Categories[bare]
	if table == nil && prefixed {
		table = unicode.Scripts[bare]
	}
	switch {
	case p.ignoreCase && slices.Contains([]string{"Lower", "Upper", "Ll", "Lu", "Lt"}, bare):
		p.refuse(`\p{` + name + "} with the flag i")
	case !isPosix && table == nil:
		p.refuse(`\p{` + name + "}")
	case table != nil:
		return func(r rune) bool { return unicode.Is(table, r) }
	}
	return spans(pairs)
}

// maxClassMembers keeps the test of one character a small step.
const maxClassMembers = 500

// class reads what follows a [.
func (p *parser) class() *term {
	negated := p.accept("^")
	var members []charSet
	for p.err == nil && (len(members) == 0 || !p.accept("]")) {
		first, set := p.classMember()
		last := first
		if set == nil && !strings.HasPrefix(p.rest, "-]") && p.accept("-") {
			if last, set = p.classMember(); set != nil || last < first {
				p.invalid("a range of characters is not valid")
			}
		}
		if set == nil {
			set = p.span(first, last)
		}
		if members = append(members, set); len(members) > maxClassMembers {
			p.refuse("so large a class")
		}
	}
	return &term{kind: charTerm, extraSteps: len(members) / 2, accepts: func(r rune) bool {
		return slices.ContainsFunc(members, func(set charSet) bool { return set(r) }) != negated
	}}
}

func (p *parser) classMember() (rune, charSet) {
	if p.accept("[") || p.accept("&&") {
		p.refuse("a union or intersection of classes")
	}
	if p.accept(`\`) {
		return p.escape()
	}
	return p.next(), nil
}

// withoutQuotes spells out the characters between \Q and \E as escapes.
func withoutQuotes(pattern string) string {
	var out strings.Builder
	for {
		plain, escaped, _ := strings.Cut(pattern, `\`)
		if escaped == "" {
			return out.String() + pattern
		}
		if out.WriteString(plain); escaped[0] != 'Q' {
			out.WriteString(`\` + escaped[:1])
			pattern = escaped[1:]
			continue
		}
		plain, pattern, _ = strings.Cut(escaped[1:], `\E`)
		for _, r := range plain {
			fmt.Fprintf(&out, `\x{%x}`, r)
		}
	}
}

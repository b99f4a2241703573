package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedNameToken
	stringToken
	numberToken
	symbolToken
	// brokenToken is a quote or comment that is never closed, and all the rest of the text.
	brokenToken
)

type token struct {
	kind    tokenKind
	text    string // with quotes and escapes resolved
	at, end int    // its byte offsets
}

// symbols has longer ones before their prefixes.
var symbols = strings.Fields("<=> <= >= <> != == !< !> || :: -> < > = + - * / % ( ) [ ] , . ? : ! & | ^ ~")

func isWordRune(r rune) bool       { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
func isDigit(s string, i int) bool { return i < len(s) && s[i]-'0' <= 9 }

func wordLength(s string) int {
	if n := strings.IndexFunc(s, func(r rune) bool { return !isWordRune(r) }); n >= 0 {
		return n
	}
	return len(s)
}

// scan never fails: any other character is a symbol.
func (s source) scan() (tokens []token) {
	for at := 0; at < len(s); {
		rest := string(s[at:])
		if skip := ignorable(rest); skip > 0 {
			at += skip
			continue
		}
		t, length := nextToken(rest)
		if length == 0 && strings.ContainsRune("'\"`", rune(rest[0])) || strings.HasPrefix(rest, "/*") {
			t, length = token{kind: brokenToken, text: rest}, len(rest)
		} else if length == 0 {
			_, length = utf8.DecodeRuneInString(rest)
			t = token{kind: symbolToken, text: rest[:length]}
		}
		t.at, t.end, at = at, at+length, at+length
		tokens = append(tokens, t)
	}
	return append(tokens, token{at: len(s), end: len(s)})
}

// EndComments puts a space after a backslash at the end of a comment's line. Spark would take the next line for more of the comment.
func EndComments(text string) string {
	if !strings.Contains(text, "\\\n") {
		return text
	}
	var out strings.Builder
	done := 0
	for _, t := range source(text).scan() {
		out.WriteString(strings.ReplaceAll(text[done:t.at], "\\\n", "\\ \n") + text[t.at:t.end])
		done = t.end
	}
	return out.String()
}

// misfit returns what is wrong with a token that no rule takes, or "".
func (t token) misfit() string {
	switch {
	case t.kind == brokenToken && t.text[0] == '/':
		return "this comment is never closed"
	case t.kind == brokenToken:
		return "this quote is never closed"
	case t.kind == symbolToken && !slices.Contains(symbols, t.text):
		r, _ := utf8.DecodeRuneInString(t.text)
		return fmt.Sprintf("unexpected %q; a column name with such a character goes in `backticks`", r)
	}
	return ""
}

// ignorable returns the length of the space or comment at the front.
func ignorable(s string) int {
	if strings.HasPrefix(s, "--") {
		if end := strings.IndexAny(s, "\r\n"); end >= 0 {
			return end
		}
		return len(s)
	}
	for at, depth := 2, one(strings.HasPrefix(s, "/*")); depth > 0 && at < len(s); at++ { // comments nest
		if strings.HasPrefix(s[at:], "/*") {
			at, depth = at+1, depth+1
		} else if strings.HasPrefix(s[at:], "*/") {
			if at, depth = at+1, depth-1; depth == 0 {
				return at + 1
			}
		}
	}
	return len(s) - len(strings.TrimLeftFunc(s, unicode.IsSpace))
}

// nextToken returns a length of 0 if no token starts here.
func nextToken(s string) (token, int) {
	first, _ := utf8.DecodeRuneInString(s)
	switch {
	case first == '`':
		text, n := cutQuoted(s, false)
		return token{kind: quotedNameToken, text: text}, n
	case first == '\'' || first == '"':
		text, n := cutQuoted(s, true)
		return token{kind: stringToken, text: text}, n
	case first|0x20 == 'r' && len(s) > 2 && (s[1] == '\'' || s[1] == '"'):
		if end := strings.IndexByte(s[2:], s[1]); end >= 0 {
			return token{kind: stringToken, text: s[2 : 2+end]}, end + 3
		}
	case isDigit(s, 0) || first == '.' && isDigit(s, 1):
		if n := numberLength(s); n > 0 {
			return token{kind: numberToken, text: s[:n]}, n
		}
	}
	if n := wordLength(s); n > 0 {
		return token{kind: wordToken, text: s[:n]}, n
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(s, symbol) {
			return token{kind: symbolToken, text: symbol}, len(symbol)
		}
	}
	return token{}, 0
}

// numberLength includes a type suffix. It is 0 for a name that starts with digits.
func numberLength(s string) int {
	n := 0
	digits := func() {
		for isDigit(s, n) {
			n++
		}
	}
	if digits(); n < len(s) && s[n] == '.' {
		n++
		digits()
	}
	if n < len(s) && s[n]|0x20 == 'e' && (isDigit(s, n+1) || isDigit(s, n+2) && (s[n+1] == '-' || s[n+1] == '+')) {
		n += 2
		digits()
	}
	switch suffix := s[n : n+wordLength(s[n:])]; strings.ToUpper(suffix) {
	case "", "Y", "S", "L", "F", "D", "BD":
		return n + len(suffix)
	}
	return 0
}

var escapes = map[byte]string{'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`}

// cutQuoted reads up to the closing quote. A doubled quote stands for itself.
func cutQuoted(s string, backslashes bool) (text string, length int) {
	var out strings.Builder
	for i := 1; i < len(s); i++ {
		switch c := s[i]; {
		case c == s[0] && (i+1 == len(s) || s[i+1] != c):
			return out.String(), i + 1
		case c == s[0]:
			out.WriteByte(c)
			i++
		case c == '\\' && backslashes && i+1 < len(s):
			text, n := unescape(s[i+1:])
			out.WriteString(text)
			i += n
		default:
			out.WriteByte(c)
		}
	}
	return "", 0
}

// unescape reads what follows a backslash.
func unescape(s string) (text string, length int) {
	code := func(from, to, base int) (rune, bool) {
		if len(s) < to {
			return 0, false
		}
		v, err := strconv.ParseUint(s[from:to], base, 31)
		return rune(v), err == nil
	}
	if r, ok := code(1, 5, 16); ok && s[0] == 'u' {
		if low, ok := code(7, 11, 16); ok && utf16.IsSurrogate(r) && s[5:7] == `\u` {
			return string(utf16.DecodeRune(r, low)), 11
		}
		return string(r), 5
	}
	if r, ok := code(1, 9, 16); ok && s[0] == 'U' {
		return string(r), 9
	}
	if r, ok := code(0, 3, 8); ok && r < 0x80 {
		return string(r), 3
	}
	if text, ok := escapes[s[0]]; ok {
		return text, 1
	}
	return s[:1], 1
}

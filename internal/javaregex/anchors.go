package javaregex

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// anchor tests the place between two halves of the text.
type anchor func(before, after string) bool

var escapedAnchors = map[rune]anchor{
	'A': atStart,
	'Z': atLastLineEnd,
	'z': func(_, after string) bool { return after == "" },
	'b': atWordEdge,
	'B': func(before, after string) bool { return !atWordEdge(before, after) },
}

func endsLine(r rune) bool {
	return r == '\n' || r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

func insideLineBreak(before, after string) bool {
	return strings.HasSuffix(before, "\r") && strings.HasPrefix(after, "\n")
}

func atStart(before, _ string) bool { return before == "" }

func atLineStart(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	return after != "" && (before == "" || endsLine(last) && !insideLineBreak(before, after))
}

func atLineEnd(before, after string) bool {
	first, _ := utf8.DecodeRuneInString(after)
	return after == "" || endsLine(first) && !insideLineBreak(before, after)
}

func atLastLineEnd(before, after string) bool {
	_, size := utf8.DecodeRuneInString(after)
	return (size == len(after) || after == "\r\n") && atLineEnd(before, after)
}

// atWordEdge follows Java 17, where words are made of the letters and digits of every script.
func atWordEdge(before, after string) bool {
	first, _ := utf8.DecodeRuneInString(after)
	last, _ := utf8.DecodeLastRuneInString(before)
	return inWord(last, before) != inWord(first, before)
}

// maxMarks bounds the search for the letter that a combining mark belongs to.
const maxMarks = 64

func inWord(r rune, before string) bool {
	if r == '_' {
		return true
	}
	for marks := 0; unicode.Is(unicode.Mn, r) && marks < maxMarks; marks++ {
		var size int
		r, size = utf8.DecodeLastRuneInString(before)
		before = before[:len(before)-size]
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r)
}

package protocol

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// skimmer walks JSON text far faster than a decoder, because it checks no more than it must to find its way.
// After a fault it has failed, and sees only the end of the text.
type skimmer struct {
	rest   string
	failed bool
}

func (s *skimmer) fail() { s.rest, s.failed = "", true }

// peek returns the first byte of the next token, or 0.
func (s *skimmer) peek() byte {
	for ; s.rest != ""; s.rest = s.rest[1:] {
		if s.rest[0] > ' ' {
			return s.rest[0]
		}
	}
	return 0
}

func (s *skimmer) accept(symbol byte) bool {
	found := s.peek() == symbol
	if found {
		s.rest = s.rest[1:]
	}
	return found
}

// closingQuote returns where the string that opens at a position ends, or beyond the text.
func closingQuote(text string, at int) (end int, escaped bool) {
	for end = at + 1; end < len(text) && text[end] != '"'; end++ {
		if text[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	return end, escaped
}

// scalar returns the content of a string, or the text of a number or word.
func (s *skimmer) scalar() string {
	if s.peek() != '"' {
		end := 0
		for end < len(s.rest) && s.rest[end] > ' ' && s.rest[end] != ',' && s.rest[end] != '}' {
			end++
		}
		text := s.rest[:end]
		if s.rest = s.rest[end:]; text == "" || s.rest == "" {
			s.fail()
		}
		return text
	}
	end, escaped := closingQuote(s.rest, 0)
	if end >= len(s.rest) {
		s.fail()
		return ""
	}
	quoted := s.rest[:end+1]
	if s.rest = s.rest[end+1:]; !escaped {
		return quoted[1:end]
	}
	token, err := jsontext.NewDecoder(strings.NewReader(quoted), jsontext.AllowInvalidUTF8(true)).ReadToken()
	if err != nil {
		s.fail()
		return ""
	}
	return token.String()
}

// skip passes over any value.
func (s *skimmer) skip() {
	if first := s.peek(); first != '{' && first != '[' {
		s.scalar()
		return
	}
	for at, depth, text := 0, 0, s.rest; at < len(text); at++ {
		switch text[at] {
		case '"':
			at, _ = closingQuote(text, at)
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				s.rest = text[at+1:]
				return
			}
		}
	}
	s.fail()
}

// members yields the names in an object, each of whose values must then be taken. It skips any other value.
func (s *skimmer) members(yield func(name string) bool) {
	if !s.accept('{') {
		s.skip()
		return
	}
	for more := !s.accept('}'); more && !s.failed; {
		name := s.scalar()
		if !s.accept(':') {
			s.fail()
		} else if !yield(name) {
			return
		}
		if more = s.accept(','); !more && !s.accept('}') {
			s.fail()
		}
	}
}

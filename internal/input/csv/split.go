// Package csv finds the dialect of delimited text, and splits it into fields.
package csv

import (
	"bytes"
	"fmt"
	"math/bits"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
)

// Field is the place of one in a Splitter's text.
type Field struct{ start, end uint32 }

const quotedBit = 1 << 31

// Quoted tells a quoted field from a bare one, and so empty text from NULL.
func (f Field) Quoted() bool { return f.end&quotedBit != 0 }

// Len counts the bytes of its value.
func (f Field) Len() int { return int(f.end&^quotedBit - f.start) }

// Record is the place of one, with the line break that ends it.
type Record struct {
	Start, End int
	Line       int64
}

// Splitter finds the fields of whole records. Unlike encoding/csv it leaves quoted line breaks as they are.
// A quote within a bare field is just a character, and spaces around a quoted one are dropped.
type Splitter struct {
	// text has the fields that held doubled quotes after its first size bytes.
	text      []byte
	size      int
	delimiter byte
	marks     []uint64
	at        int
	line      int64
	// rowLines counts only records as lines, like the rows of a sheet.
	rowLines bool
}

// NewSplitter takes text that ends in a line break and starts on some line. It may append to the text.
func NewSplitter(text []byte, line int64, d *Dialect, lease *columnar.Lease) *Splitter {
	whole := len(text) / 64
	s := &Splitter{text: text, size: len(text), delimiter: d.Delimiter, line: line, rowLines: d.Sheet, marks: columnar.Borrow[uint64](lease, whole+2)[:whole+2]}
	var tail [128]byte
	tail[copy(tail[:], text[64*whole:])] = '\n' // it stops a quote that is never closed
	mark(s.marks[:whole], text, d.Delimiter)
	mark(s.marks[whole:], tail[:], d.Delimiter)
	return s
}

// More reports whether a record is left.
func (s *Splitter) More() bool { return s.at < s.size }

// Text returns a field's value.
func (s *Splitter) Text(f Field) string { return columnar.AsString(s.text[f.start : f.end&^quotedBit]) }

// From returns the text from a field's value on.
func (s *Splitter) From(f Field) []byte { return s.text[f.start:] }

// Raw returns a record as it was written, without its line break.
func (s *Splitter) Raw(r Record) []byte { return bytes.TrimRight(s.text[r.Start:r.End], "\r\n") }

// ErrOpenQuote is within the error for one that is never closed.
var ErrOpenQuote = errs.New(errs.ErrInvalid, "opens a quote that is never closed")

// Next appends a record's fields. After an error it has still passed the record.
func (s *Splitter) Next(fields []Field) (_ []Field, r Record, err error) {
	r = Record{Start: s.at, Line: s.line}
	text, marks, delimiter, start, first := s.text, s.marks, s.delimiter, s.at, len(fields)
	word := start >> 6
	left := marks[word] &^ (1<<(start&63) - 1)
	for {
		for left == 0 {
			word++
			left = marks[word]
		}
		at := word<<6 + bits.TrailingZeros64(left)
		left &= left - 1
		if text[at] == delimiter {
			fields, start = append(fields, Field{uint32(start), uint32(at)}), at+1
			continue
		}
		field := Field{uint32(start), uint32(at)}
		if text[at] == '"' {
			if at > start && !isSpaces(text[start:at]) {
				continue
			}
			var problem error
			if field, at, problem = s.quoted(at); problem != nil && (err == nil || at == s.size-1) {
				err = fmt.Errorf("field %d %w", len(fields)-first+1, problem)
			}
			word = (at + 1) >> 6
			left = marks[word] &^ (1<<((at+1)&63) - 1)
		}
		if fields, start = append(fields, field), at+1; text[at] != delimiter {
			if text[at] == '\r' && start < s.size && text[start] == '\n' {
				start++
			}
			s.at, r.End, s.line = start, start, s.line+1
			return fields, r, err
		}
	}
}

func isSpaces(text []byte) bool {
	for _, c := range text {
		if c != ' ' {
			return false
		}
	}
	return true
}

var errAfterQuote = errs.New(errs.ErrInvalid, "goes on after its closing quote; a quote inside quotes is written twice")

// quoted reads the field whose quote opens at a place, and returns the place of what ends it.
func (s *Splitter) quoted(opening int) (f Field, end int, err error) {
	text, doubled := s.text, false
	for end = s.markAfter(opening); end == s.size || text[end] != '"' || text[end+1] == '"'; end = s.markAfter(end) {
		switch {
		case end == s.size:
			return f, s.size - 1, ErrOpenQuote
		case text[end] == '"':
			end, doubled = end+1, true
		case s.rowLines:
		case text[end] == '\n' && text[end-1] != '\r', text[end] == '\r':
			s.line++
		}
	}
	f = Field{uint32(opening + 1), uint32(end) | quotedBit}
	if doubled {
		f.start = uint32(len(s.text))
		for piece := range bytes.SplitSeq(text[opening+1:end], []byte(`""`)) {
			s.text = append(append(s.text, piece...), '"')
		}
		f.end = uint32(len(s.text)-1) | quotedBit
	}
	for end++; text[end] != s.delimiter && text[end] != '\n' && text[end] != '\r'; end++ {
		if text[end] != ' ' {
			err = errAfterQuote
		}
	}
	return f, end, err
}

func (s *Splitter) markAfter(at int) int {
	word := (at + 1) >> 6
	left := s.marks[word] &^ (1<<((at+1)&63) - 1)
	for left == 0 {
		word++
		left = s.marks[word]
	}
	return word<<6 + bits.TrailingZeros64(left)
}

// Unpadded returns a field without the space that follows its delimiter.
func (s *Splitter) Unpadded(f Field) Field {
	if !f.Quoted() && f.Len() > 0 && s.text[f.start] == ' ' {
		f.start++
	}
	return f
}

package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
)

// maxRecordBytes stops a stray quote from swallowing the rest of a large file.
const maxRecordBytes = 64 << 20

// csvScanner splits RFC 4180 text into records. Unlike encoding/csv it tells a
// quoted empty field from a bare one, and leaves quoted line breaks as they are.
type csvScanner struct {
	in        *bufio.Reader
	delimiter byte
	special   [256]bool // what ends a bare field

	line, nextLine int // where the record starts, and the one after
	text           []byte
	ends           []int
	quoted         []bool
}

func newCSVScanner(content io.Reader, delimiter byte) *csvScanner {
	s := &csvScanner{in: bufio.NewReaderSize(content, 256<<10), delimiter: delimiter, nextLine: 1}
	head, _ := s.in.Peek(64 << 10) // a failure shows again when reading
	if bytes.HasPrefix(head, []byte(byteOrderMark)) {
		head = head[len(byteOrderMark):]
		s.skip(len(byteOrderMark))
	}
	if delimiter == 0 {
		s.delimiter = guessDelimiter(bytes.TrimLeft(head, "\r\n"))
	}
	s.special[s.delimiter], s.special['\n'], s.special['\r'] = true, true, true
	return s
}

// guessDelimiter picks the usual separator that the header has most of, outside quotes.
func guessDelimiter(head []byte) byte {
	var counts [256]int
	inQuotes := false
	for _, c := range head {
		if inQuotes = inQuotes != (c == '"'); inQuotes {
			continue
		}
		if c == '\n' || c == '\r' {
			break
		}
		counts[c]++
	}
	best := byte(',')
	for _, c := range []byte("\t;|") {
		if counts[c] > counts[best] {
			best = c
		}
	}
	return best
}

// field returns text that is valid until the next record.
func (s *csvScanner) field(i int) string {
	start := 0
	if i > 0 {
		start = s.ends[i-1]
	}
	return columnar.AsString(s.text[start:s.ends[i]])
}

func (s *csvScanner) isBlank() bool { return len(s.ends) == 1 && len(s.text) == 0 && !s.quoted[0] }

func (s *csvScanner) skip(n int) { _, _ = s.in.Discard(n) } // they are buffered, so it cannot fail

// buffered returns at least one byte, or an error.
func (s *csvScanner) buffered() ([]byte, error) {
	if len(s.text)+len(s.ends) > maxRecordBytes {
		return nil, s.fail("the row is longer than %d MiB; a quote may be left open", maxRecordBytes>>20)
	}
	return s.in.Peek(max(1, s.in.Buffered()))
}

func (s *csvScanner) nextIs(c byte) bool {
	next, _ := s.in.Peek(1) // a failure shows again when reading
	if len(next) == 1 && next[0] == c {
		s.skip(1)
		return true
	}
	return false
}

func (s *csvScanner) fail(format string, args ...any) error {
	return errs.New(errs.ErrInvalid, "line %d: %s", s.line, fmt.Sprintf(format, args...))
}

// scan reads a record, or returns io.EOF.
func (s *csvScanner) scan() error {
	s.text, s.ends, s.quoted, s.line = s.text[:0], s.ends[:0], s.quoted[:0], s.nextLine
	if _, err := s.buffered(); err != nil {
		return err
	}
	for {
		start, quoted := len(s.text), s.nextIs('"')
		if quoted {
			if err := s.readQuoted(); err != nil {
				return err
			}
		}
		closed := len(s.text)
		ending, err := s.readBare()
		switch {
		case err != nil:
			return err
		case quoted && len(bytes.Trim(s.text[closed:], " ")) > 0:
			return s.fail("field %d goes on after its closing quote; a quote inside quotes is written twice", len(s.ends)+1)
		case quoted:
			s.text = s.text[:closed]
		}
		if !utf8.Valid(s.text[start:]) {
			return s.fail("field %d is not UTF-8 text; save the file as UTF-8", len(s.ends)+1)
		}
		if s.ends, s.quoted = append(s.ends, len(s.text)), append(s.quoted, quoted); ending != s.delimiter {
			if s.nextLine++; ending == '\r' {
				s.nextIs('\n')
			}
			return nil
		}
	}
}

// readBare reads through the end of a field, and returns the byte that ended it.
func (s *csvScanner) readBare() (byte, error) {
	for {
		window, err := s.buffered()
		if errors.Is(err, io.EOF) {
			return '\n', nil
		}
		if err != nil {
			return 0, err
		}
		for i, c := range window {
			if s.special[c] {
				s.text = append(s.text, window[:i]...)
				s.skip(i + 1)
				return c, nil
			}
		}
		s.text = append(s.text, window...)
		s.skip(len(window))
	}
}

func (s *csvScanner) readQuoted() error {
	for {
		window, err := s.buffered()
		if errors.Is(err, io.EOF) {
			return s.fail("field %d opens a quote that is never closed", len(s.ends)+1)
		}
		if err != nil {
			return err
		}
		inside, _, found := bytes.Cut(window, []byte{'"'})
		s.text, s.nextLine = append(s.text, inside...), s.nextLine+bytes.Count(inside, []byte{'\n'})
		if s.skip(len(inside)); found {
			if s.skip(1); !s.nextIs('"') {
				return nil
			}
			s.text = append(s.text, '"')
		}
	}
}

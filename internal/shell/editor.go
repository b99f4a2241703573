package shell

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"
)

var errInterrupt = errors.New("interrupted")

// editor reads one statement of any number of lines. It never asks the terminal anything, so no answer can get mixed up with what is typed.
type editor struct {
	display
	keys       *bufio.Reader
	history    *history
	isComplete func(text string) bool
	complete   func(text string, at int) (typed string, words []string)

	text    []rune
	at      int
	pasting bool
}

// sequences gives the keys that send several bytes their names, or those of the control keys that do the same.
var sequences = map[string]string{
	"[A": "^P", "OA": "^P", "[B": "^N", "OB": "^N", "[C": "^F", "OC": "^F", "[D": "^B", "OD": "^B",
	"[H": "^A", "OH": "^A", "[1~": "^A", "[F": "^E", "OF": "^E", "[4~": "^E", "[3~": "delete",
	"b": "word left", "[1;5D": "word left", "f": "word right", "[1;5C": "word right", "[200~": "paste", "[201~": "end of paste",
}

// key returns a character, or else the name of a key.
func (e *editor) key() (r rune, name string, err error) {
	switch r, _, err = e.keys.ReadRune(); {
	case err != nil || r >= ' ' && r != 0x7f:
		return r, "", err
	case r != 0x1b:
		return r, "^" + string(r^0x40), nil
	}
	var sequence []byte
	for err == nil && (len(sequence) == 0 || string(sequence) == "[" || string(sequence) == "O" || sequence[0] == '[' && sequence[len(sequence)-1] < '@') {
		var b byte
		b, err = e.keys.ReadByte()
		sequence = append(sequence, b)
	}
	return 0, cmp.Or(sequences[string(sequence)], "unknown"), err
}

func (e *editor) read() (string, error) {
	e.text, e.at = nil, 0
	for e.history.rewind(); ; {
		if e.keys.Buffered() == 0 {
			e.draw(e.text, e.at)
		}
		r, name, err := e.key()
		switch isEnter := name == "^M" || name == "^J"; {
		case err != nil:
			return "", err
		case name == "paste" || name == "end of paste":
			e.pasting = name == "paste"
		case isEnter && !e.pasting && e.isComplete(string(e.text)):
			e.leave(e.text)
			return string(e.text), nil
		case isEnter:
			e.replace(e.at, e.at, "\n")
		case name == "" || e.pasting && r != 0:
			e.replace(e.at, e.at, string(r))
		case name == "^C":
			e.leave(e.text)
			return "", errInterrupt
		case name == "^D" && len(e.text) == 0:
			e.leave(nil)
			return "", io.EOF
		default:
			e.act(name)
		}
	}
}

func (e *editor) replace(from, to int, with string) {
	e.text, e.at = slices.Replace(e.text, from, to, []rune(with)...), from+len([]rune(with))
}

// back returns where a run of some characters that ends at a place starts, and ahead where one that starts there ends.
func (e *editor) back(at int, within func(rune) bool) int {
	for at > 0 && within(e.text[at-1]) {
		at--
	}
	return at
}

func (e *editor) ahead(at int, within func(rune) bool) int {
	for at < len(e.text) && within(e.text[at]) {
		at++
	}
	return at
}

func inLine(r rune) bool    { return r != '\n' }
func inWord(r rune) bool    { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
func notInWord(r rune) bool { return !inWord(r) }

func (e *editor) act(key string) {
	start, end, wordStart := e.back(e.at, inLine), e.ahead(e.at, inLine), e.back(e.back(e.at, notInWord), inWord)
	left, right := max(0, e.at-1), min(len(e.text), e.at+1)
	moves := map[string]int{"^A": start, "^E": end, "^B": left, "^F": right, "word left": wordStart, "word right": e.ahead(e.ahead(e.at, notInWord), inWord)}
	cuts := map[string]int{"^?": left, "^H": left, "^D": right, "delete": right, "^U": start, "^K": end, "^W": wordStart}
	if to, isMove := moves[key]; isMove {
		e.at = to
	} else if to, isCut := cuts[key]; isCut {
		e.replace(min(e.at, to), max(e.at, to), "")
	}
	switch {
	case key == "^P" && start > 0:
		e.at = min(e.back(start-1, inLine)+e.at-start, start-1)
	case key == "^N" && end < len(e.text):
		e.at = min(end+1+e.at-start, e.ahead(end+1, inLine))
	case key == "^P" || key == "^N" || key == "^R":
		e.replace(0, len(e.text), e.history.step(string(e.text), key != "^N", key == "^R"))
	case key == "^L":
		e.clear()
	case key == "^I" && e.back(e.at, unicode.IsSpace) <= start:
		e.replace(e.at, e.at, "  ")
	case key == "^I":
		e.completeWord()
	}
}

// completeWord types as much as all the candidates share or, if that is nothing new, lists them.
func (e *editor) completeWord() {
	typed, words := e.complete(string(e.text), len(string(e.text[:e.at])))
	if len(words) == 0 {
		return
	}
	shared, length := []rune(words[0]), len([]rune(typed))
	for _, word := range words {
		for !strings.HasPrefix(strings.ToLower(word), strings.ToLower(string(shared))) {
			shared = shared[:len(shared)-1]
		}
	}
	if len(shared) > length || len(words) == 1 {
		e.replace(e.at-length, e.at, string(shared))
		return
	}
	const listed = 60
	if len(words) > listed {
		words = append(words[:listed], "...")
	}
	e.leave(e.text)
	e.write(strings.Join(words, "  ") + "\r\n")
}

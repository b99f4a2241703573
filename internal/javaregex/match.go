package javaregex

import (
	"strings"
	"unicode/utf8"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
)

// Matcher finds the matches in one text, in order. It backtracks, but takes no
// fork twice at one position, so no pattern costs exponential time.
type Matcher struct {
	re    *Regexp
	text  string
	from  int
	slots []int
	steps *int
	// taken has a bit for each fork at each position, and trail lists those that are set.
	taken   []uint64
	trail   []int
	pending []retry
}

// retry is a place to resume at or, if pc is negative, a slot to restore.
type retry struct{ pc, at int32 }

// forkSteps charges a fork for the memory that it takes, too.
const forkSteps = 4

// Matcher starts a search, which counts its work down in steps. Once that is
// negative the search has given up, and its answers mean nothing.
func (re *Regexp) Matcher(text string, steps *int) *Matcher {
	m := &Matcher{re: re, text: text, slots: make([]int, 2*re.groups+2), steps: steps}
	words := re.forks*(len(text)+1)/64 + 1
	if *steps -= 8 * words; *steps >= 0 {
		m.taken = make([]uint64, words)
	}
	return m
}

// Find moves to the next match.
func (m *Matcher) Find() bool {
	for i := range m.slots {
		m.slots[i] = -1
	}
	*m.steps -= len(m.slots)
	m.forget(0)
	for at := m.from; at <= len(m.text) && *m.steps >= 0; at = m.after(at) {
		if end := m.run(0, at, -1); end >= 0 {
			if m.from = end; end == at {
				m.from = m.after(at)
			}
			return true
		}
	}
	return false
}

func (m *Matcher) after(at int) int {
	_, size := utf8.DecodeRuneInString(m.text[at:])
	return at + max(1, size)
}

// Span returns the offsets of the match.
func (m *Matcher) Span() (from, to int) { return m.slots[0], m.slots[1] }

// Group returns what a group matched, or "" if it took no part.
func (m *Matcher) Group(i int) string {
	if m.slots[2*i+1] < 0 {
		return ""
	}
	return m.text[m.slots[2*i]:m.slots[2*i+1]]
}

func (m *Matcher) forget(since int) {
	for _, bit := range m.trail[since:] {
		m.taken[bit/64] &^= 1 << (bit % 64)
	}
	m.trail = m.trail[:since]
}

// run returns where the first match from here ends, or -1. Unless mustEnd is negative, only that end counts.
func (m *Matcher) run(pc, at, mustEnd int) int {
	base := len(m.pending)
	for ; *m.steps >= 0; *m.steps-- {
		in, ok := &m.re.program[pc], true
		switch pc++; in.op {
		case opMatch:
			if ok = false; mustEnd < 0 || at == mustEnd {
				m.pending = m.pending[:base]
				return at
			}
		case opChar:
			r, size := utf8.DecodeRuneInString(m.text[at:])
			ok, at = size > 0 && in.term.accepts(r), at+size
			*m.steps -= in.term.extraSteps
		case opAnchor:
			ok = in.term.holds(m.text[:at], m.text[at:])
		case opSave:
			m.pending = append(m.pending, retry{int32(^in.slot), int32(m.slots[in.slot])})
			m.slots[in.slot] = at
		case opJump:
			pc = in.next
		case opFork:
			bit := at*m.re.forks + in.slot
			if ok = m.taken[bit/64]&(1<<(bit%64)) == 0; ok {
				m.taken[bit/64] |= 1 << (bit % 64)
				m.trail, m.pending, pc = append(m.trail, bit), append(m.pending, retry{int32(in.other), int32(at)}), in.next
				*m.steps -= forkSteps
			}
		case opInner:
			at = m.runInner(in.term, pc, at)
			ok, pc = at >= 0, in.next
		}
		for !ok {
			if len(m.pending) == base {
				return -1
			}
			last := m.pending[len(m.pending)-1]
			m.pending = m.pending[:len(m.pending)-1]
			if pc, at, ok = int(last.pc), int(last.at), last.pc >= 0; !ok {
				m.slots[^pc] = at
			}
		}
	}
	m.pending = m.pending[:base]
	return -1
}

// runInner returns where to go on after an atomic group or a look-around, or -1.
func (m *Matcher) runInner(t *term, pc, at int) int {
	defer m.forget(len(m.trail))
	end := -1
	if t.kind != behindTerm {
		end = m.run(pc, at, -1)
	}
	for from, width := at, 0; t.kind == behindTerm && end < 0 && width <= t.most; width++ {
		end = m.run(pc, from, at)
		_, size := utf8.DecodeLastRuneInString(m.text[:from])
		if from, *m.steps = from-size, *m.steps-1; size == 0 {
			break
		}
	}
	switch {
	case t.kind == atomicTerm:
		return end
	case (end >= 0) == t.negated:
		return -1
	}
	return at
}

// Expand appends a replacement, in which $1 and ${name} are groups and a backslash quotes a character.
func (m *Matcher) Expand(dst []byte, replacement string) ([]byte, error) {
	for rest := replacement; rest != "" && *m.steps >= 0; {
		piece := rest[:1]
		switch rest = rest[1:]; {
		case piece == `\` && rest != "":
			piece, rest = rest[:1], rest[1:]
		case piece == "$" || piece == `\`:
			var group int
			if group, rest = m.cutGroup(rest); group < 0 {
				return nil, errs.New(errs.ErrInvalid, "in the replacement %s, a $ names no group or a backslash quotes nothing", literal.Quote(replacement))
			}
			piece = m.Group(group)
		}
		dst, *m.steps = append(dst, piece...), *m.steps-len(piece)-1
	}
	return dst, nil
}

// cutGroup reads a name in braces, or as many digits as still number a group.
func (m *Matcher) cutGroup(s string) (group int, rest string) {
	if braced, ok := strings.CutPrefix(s, "{"); ok {
		if name, rest, closed := strings.Cut(braced, "}"); closed && m.re.names[name] > 0 {
			return m.re.names[name], rest
		}
	}
	for group = -1; s != "" && s[0]-'0' <= 9; s = s[1:] {
		longer := max(group, 0)*10 + int(s[0]-'0')
		if longer > m.re.groups {
			break
		}
		group = longer
	}
	return group, s
}

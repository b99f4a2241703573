package javaregex

import "slices"

type opcode uint8

const (
	opMatch  opcode = iota
	opChar          // consume a character that the term accepts
	opAnchor        // go on if the term holds here
	opSave          // note the position in slot
	opJump          // go to next
	opFork          // try next, and then other; slot numbers the fork
	opInner         // run the instructions that follow, up to their opMatch, and go to next
)

type instruction struct {
	op                opcode
	term              *term
	next, other, slot int
}

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	program       []instruction
	forks, groups int
	names         map[string]int
}

// Groups counts the capturing groups.
func (re *Regexp) Groups() int { return re.groups }

// Size counts the instructions, which measures the work of compiling.
func (re *Regexp) Size() int { return len(re.program) }

// Use says what a caller wants to know, since fewer patterns can be honoured for Positions.
type Use bool

// The uses.
const (
	Existence Use = false
	Positions Use = true
)

// Compile parses a pattern.
func Compile(pattern string, use Use) (*Regexp, error) {
	p := &parser{pattern: pattern, names: map[string]int{}}
	if len(pattern) > maxInstructions {
		p.refuse("such a length")
		return nil, p.err
	}
	p.rest = withoutQuotes(pattern)
	tree := p.choice()
	if p.rest != "" {
		p.invalid("a ) closes no group")
	}
	c := compiler{parser: p, re: &Regexp{groups: p.groups, names: p.names}, use: use}
	c.emit(&term{kind: groupTerm, parts: []*term{tree}})
	c.add(instruction{op: opMatch})
	return c.re, p.err
}

type compiler struct {
	*parser
	re      *Regexp
	use     Use
	emitted int
	// inner is set inside a look-around or an atomic group, and atomic directly inside the latter.
	inner, atomic bool
}

func (c *compiler) add(in instruction) int {
	if in.op == opFork {
		in.slot, in.next = c.re.forks, len(c.re.program)+1
		c.re.forks++
	}
	c.re.program = append(c.re.program, in)
	return len(c.re.program) - 1
}

func (c *compiler) emit(t *term) {
	if c.emitted++; c.emitted > maxInstructions {
		c.refuse("so much repetition")
	}
	if c.err != nil {
		return
	}
	switch t.kind {
	case sequenceTerm:
		for _, part := range t.parts {
			c.emit(part)
		}
	case choiceTerm:
		var exits []int
		for _, part := range t.parts[:len(t.parts)-1] {
			fork := c.add(instruction{op: opFork})
			c.emit(part)
			exits = append(exits, c.add(instruction{op: opJump}))
			c.re.program[fork].other = len(c.re.program)
		}
		c.emit(t.parts[len(t.parts)-1])
		for _, exit := range exits {
			c.re.program[exit].next = len(c.re.program)
		}
	case charTerm:
		c.add(instruction{op: opChar, term: t})
	case anchorTerm:
		c.add(instruction{op: opAnchor, term: t})
	case groupTerm:
		// Java does not undo what such a group captured when it backtracks past it.
		if c.inner && c.use == Positions {
			c.refuse("a capturing group inside a look-around or an atomic group")
		}
		c.add(instruction{op: opSave, slot: 2 * t.group})
		c.emit(t.parts[0])
		c.add(instruction{op: opSave, slot: 2*t.group + 1})
	case repeatTerm:
		c.emitRepeat(t)
	default:
		c.emitInner(t)
	}
}

func (c *compiler) emitInner(t *term) {
	if t.kind == behindTerm {
		if t.least, t.most = t.parts[0].width(); t.most >= maxInstructions {
			c.refuse("a look-behind of unbounded length")
		}
	}
	outer, atomic := c.inner, c.atomic
	c.inner, c.atomic = true, t.kind == atomicTerm
	start := c.add(instruction{op: opInner, term: t})
	c.emit(t.parts[0])
	c.re.program[start].next = c.add(instruction{op: opMatch}) + 1
	c.inner, c.atomic = outer, atomic
}

func (c *compiler) emitRepeat(t *term) {
	// Java leaves a loop after an empty round, which a matcher that never visits a state twice cannot copy.
	if least, _ := t.parts[0].width(); least == 0 && t.most != 1 && (c.use == Positions || c.atomic) {
		c.refuse("repeating what can be empty")
	}
	for i := 0; i < t.least && c.err == nil; i++ {
		c.emit(t.parts[0])
	}
	var forks []int
	for i := t.least; c.err == nil && (i < t.most || t.most == unbounded && i == t.least); i++ {
		forks = append(forks, c.add(instruction{op: opFork}))
		if c.emit(t.parts[0]); t.most == unbounded {
			c.add(instruction{op: opJump, next: forks[0]})
		}
	}
	for _, at := range forks {
		fork := &c.re.program[at]
		if fork.other = len(c.re.program); t.lazy {
			fork.next, fork.other = fork.other, fork.next
		}
	}
}

// width bounds the characters that a term consumes. Both stop at maxInstructions.
func (t *term) width() (least, most int) {
	if t.kind == charTerm {
		return 1, 1
	}
	if slices.Contains([]termKind{anchorTerm, aheadTerm, behindTerm}, t.kind) {
		return 0, 0
	}
	for i, part := range t.parts {
		low, high := part.width()
		if t.kind == choiceTerm && i > 0 {
			least, most = min(least, low), max(most, high)
		} else {
			least, most = least+low, most+high
		}
	}
	if t.kind == repeatTerm {
		least, most = least*min(t.least, maxInstructions), most*int(min(uint(t.most), maxInstructions))
	}
	return min(least, maxInstructions), min(most, maxInstructions)
}

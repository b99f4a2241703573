// Package javaregex matches regular expressions as Java's java.util.regex does.
//
// Go's regexp cannot stand in for it. In Java, $ also matches before a final
// line break, \b knows all letters, and an empty match may follow another match;
// and patterns in tables often look ahead. What this package does not implement
// it refuses with errs.ErrUnsupported.
package javaregex

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
)

const (
	maxNesting      = 100
	maxInstructions = 20_000
	unbounded       = -1
)

type termKind uint8

const (
	sequenceTerm termKind = iota
	choiceTerm
	charTerm
	anchorTerm
	groupTerm
	repeatTerm
	atomicTerm
	aheadTerm
	behindTerm
)

// term is a node of a parsed pattern.
type term struct {
	kind          termKind
	parts         []*term
	accepts       charSet
	extraSteps    int // that testing a character takes
	holds         anchor
	group         int
	least, most   int
	lazy, negated bool
}

type flags struct{ ignoreCase, dotAll, multiline bool }

// parser is a recursive descent. After the first fault it sees only the end of the pattern.
type parser struct {
	pattern, rest string
	flags
	depth, groups int
	names         map[string]int
	err           error
}

func (p *parser) fail(class error, problem string) {
	if p.err == nil {
		p.err = errs.New(class, "in the regular expression %s, %s", literal.Quote(p.pattern), problem)
	}
	p.rest = ""
}

func (p *parser) invalid(problem string) { p.fail(errs.ErrInvalid, problem) }
func (p *parser) refuse(what string)     { p.fail(errs.ErrUnsupported, what+" is not supported") }

func (p *parser) accept(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	if size == 0 {
		p.invalid("the end comes too soon")
	}
	p.rest = p.rest[size:]
	return r
}

// take consumes what an anchored expression matches, and returns its groups.
func (p *parser) take(form *regexp.Regexp) []string {
	found := form.FindStringSubmatch(p.rest)
	if found != nil {
		p.rest = p.rest[len(found[0]):]
	}
	return found
}

func (p *parser) choice() *term {
	t := &term{kind: choiceTerm}
	for more := true; more; more = p.accept("|") {
		sequence := &term{}
		for p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')' {
			if atom := p.atom(); atom != nil {
				sequence.parts = append(sequence.parts, p.repeated(atom))
			}
		}
		t.parts = append(t.parts, sequence)
	}
	return t
}

var (
	countForm = regexp.MustCompile(`^\{(\d{1,9})(,?)(\d{0,9})\}`)
	nameForm  = regexp.MustCompile(`^\?<([a-zA-Z][a-zA-Z0-9]*)>`)
	flagsForm = regexp.MustCompile(`^\?([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])`)
)

func (p *parser) repeated(atom *term) *term {
	t := &term{kind: repeatTerm, parts: []*term{atom}, most: unbounded}
	switch {
	case p.accept("*"):
	case p.accept("+"):
		t.least = 1
	case p.accept("?"):
		t.most = 1
	default:
		count := p.take(countForm)
		if count == nil {
			return atom
		}
		if t.least, _ = strconv.Atoi(count[1]); count[2] == "" {
			t.most = t.least
		} else if count[3] != "" {
			if t.most, _ = strconv.Atoi(count[3]); t.most < t.least {
				p.invalid("a repetition's range is backwards")
			}
		}
	}
	if t.lazy = p.accept("?"); !t.lazy && p.accept("+") {
		// Java makes each round atomic, as well as the whole.
		t.parts[0] = &term{kind: atomicTerm, parts: []*term{atom}}
		return &term{kind: atomicTerm, parts: []*term{t}}
	}
	return t
}

// atom returns nil for what only sets flags.
func (p *parser) atom() *term {
	switch r := p.next(); r {
	case '(':
		return p.group()
	case '[':
		return p.class()
	case '.':
		dotAll := p.dotAll
		return &term{kind: charTerm, accepts: func(r rune) bool { return dotAll || !endsLine(r) }}
	case '^':
		return &term{kind: anchorTerm, holds: map[bool]anchor{false: atStart, true: atLineStart}[p.multiline]}
	case '$':
		return &term{kind: anchorTerm, holds: map[bool]anchor{false: atLastLineEnd, true: atLineEnd}[p.multiline]}
	case '*', '+', '?':
		p.invalid(string(r) + " has nothing to repeat")
		return nil
	case '{':
		p.refuse("a { that repeats nothing")
		return nil
	case '\\':
		if p.rest != "" && escapedAnchors[rune(p.rest[0])] != nil {
			return &term{kind: anchorTerm, holds: escapedAnchors[p.next()]}
		}
		single, set := p.escape()
		if set == nil {
			set = p.span(single, single)
		}
		return &term{kind: charTerm, accepts: set}
	default:
		return &term{kind: charTerm, accepts: p.span(r, r)}
	}
}

func (p *parser) group() *term {
	outer, t := p.flags, &term{}
	switch {
	case p.accept("?>"):
		t.kind = atomicTerm
	case p.accept("?="):
		t.kind = aheadTerm
	case p.accept("?!"):
		t.kind, t.negated = aheadTerm, true
	case p.accept("?<="):
		t.kind = behindTerm
	case p.accept("?<!"):
		t.kind, t.negated = behindTerm, true
	default:
		if set := p.take(flagsForm); set != nil {
			p.setFlags(set[1], true)
			if p.setFlags(set[2], false); set[3] == ")" {
				return nil
			}
			break
		}
		p.groups++
		t.kind, t.group = groupTerm, p.groups
		if name := p.take(nameForm); name != nil {
			if p.names[name[1]] != 0 {
				p.invalid("two groups have the name " + name[1])
			}
			p.names[name[1]] = t.group
		}
	}
	if p.depth++; p.depth > maxNesting {
		p.refuse("such deep nesting")
	}
	if t.parts = []*term{p.choice()}; !p.accept(")") {
		p.invalid("a group is never closed")
	}
	p.flags, p.depth = outer, p.depth-1
	return t
}

func (p *parser) setFlags(letters string, on bool) {
	for _, letter := range letters {
		if flag := map[rune]*bool{'i': &p.ignoreCase, 's': &p.dotAll, 'm': &p.multiline}[letter]; flag != nil {
			*flag = on
		} else {
			p.refuse("the flag " + string(letter))
		}
	}
}

package expr

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// pattern is a compiled LIKE pattern.
type pattern struct {
	prefix  string // what every match starts with
	matches func(string) bool
	states  int // how many the matcher may have to follow at once
}

// cost is the worst case for so many bytes of text, which ordinary patterns stay far below.
func (p *pattern) cost(bytes int) int { return p.states / 64 * bytes }

func compilePattern(text string, escape rune) (*pattern, error) {
	var regex, run strings.Builder
	var runs []string // the text between wildcards
	singles, escaped := false, false
	for _, r := range text {
		switch wildcard := r == '%' || r == '_'; {
		case escaped && !wildcard && r != escape:
			return nil, errs.New(errs.ErrInvalid, "in the pattern %s, %q may only come before %%, _ or itself", literal.Quote(text), escape)
		case !escaped && r == escape:
			escaped = true
		case !escaped && wildcard:
			regex.WriteString(map[rune]string{'%': ".*", '_': "."}[r])
			runs, singles = append(runs, run.String()), singles || r == '_'
			run.Reset()
		default:
			regex.WriteString(regexp.QuoteMeta(string(r)))
			run.WriteRune(r)
			escaped = false
		}
	}
	if escaped {
		return nil, errs.New(errs.ErrInvalid, "the pattern %s ends with its escape character", literal.Quote(text))
	}
	runs = append(runs, run.String())
	p := &pattern{prefix: runs[0], matches: func(s string) bool { return matchRuns(s, runs) }}
	if singles {
		p.states = len(text)
		compiled, err := regexp.Compile("(?s)^" + regex.String() + "$")
		if err != nil {
			return nil, errs.New(errs.ErrInvalid, "the pattern %s is too complex", literal.Quote(text))
		}
		p.matches = compiled.MatchString
	}
	return p, nil
}

// matchRuns matches a pattern whose only wildcard is %.
func matchRuns(s string, runs []string) bool {
	s, ok := strings.CutPrefix(s, runs[0])
	if len(runs) == 1 {
		return ok && s == ""
	}
	for i := 1; ok && i < len(runs)-1; i++ {
		_, s, ok = strings.Cut(s, runs[i])
	}
	return ok && strings.HasSuffix(s, runs[len(runs)-1])
}

func bindLike(b *binder, args []*node) (*node, error) {
	args, err := b.expectAll(args, types.String)
	if err != nil {
		return nil, err
	}
	escape := '\\'
	if len(args) == 3 {
		if utf8.RuneCountInString(args[2].value.Text) != 1 {
			return nil, errors.New("ESCAPE takes one character")
		}
		escape, _ = utf8.DecodeRuneInString(args[2].value.Text)
	}
	if args[1].op != opConstant {
		compile := remembering(func(text string) (*pattern, error) { return compilePattern(text, escape) })
		return b.rowwise(boolean, args[:2], func(r row) (types.Value, error) {
			p, err := compile(r.text(1), r.allowance)
			if err != nil {
				return types.Value{}, err
			}
			if err := r.work(p.cost(len(r.text(0)))); err != nil {
				return types.Value{}, err
			}
			return okBool(p.matches(r.text(0)))
		}), nil
	}
	p, err := compilePattern(args[1].value.Text, escape)
	if err != nil {
		return nil, err
	}
	return strict(boolean, args[:2], func(o operands) (arrow.Array, error) {
		text, out, step := columnar.TextOf(o.args[0]), make([]bool, o.rows), stride(o.args[0].Len())
		if err := o.work(p.cost(int(columnar.SizeOf(o.args[0])))); err != nil {
			return nil, err
		}
		for i := range out {
			out[i] = p.matches(text.At(i & step))
		}
		return columnar.FromBools(out, o.valid), nil
	}).marked(opPrefix, func(n *node) { n.value = types.TextValue(p.prefix) }), nil
}

func bindILike(b *binder, args []*node) (_ *node, err error) {
	for i := range args[:2] {
		if args[i], err = lowerCase.bind(b, args[i:i+1]); err != nil {
			return nil, err
		}
	}
	return bindLike(b, args)
}

// likeEach makes LIKE ANY or LIKE ALL, in which a NOT applies to each pattern.
func likeEach(like bindFunc, which op, negated bool) function {
	return function{2, many, func(b *binder, args []*node) (_ *node, err error) {
		tests := make([]*node, len(args)-1)
		for i := range tests {
			if tests[i], err = like(b, []*node{args[0], args[i+1]}); err != nil {
				return nil, err
			}
			if negated {
				tests[i] = not(tests[i])
			}
		}
		return joined(which, tests), nil
	}}
}

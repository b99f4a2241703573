package syntax

import (
	"errors"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
)

// wholeQuery reads a query that runs to the end or to a closing bracket. One that is not Spark's is kept for the engine to try.
func (p *parser) wholeQuery() *Query {
	start := *p
	q := p.query()
	if t := p.Peek(0); t.Kind != expr.EndToken && !t.Is(")") {
		p.Unexpected("the end of the query")
	}
	if start.Err() != nil || !errors.Is(p.Err(), errs.ErrInvalid) || strings.Contains(p.Err().Error(), "it nests more than") { // which Spark's own may
		return q
	}
	failed := *p
	*p = start
	native := &Native{Err: failed.Err()}
	if fault, isPlaced := errors.AsType[*expr.Fault](native.Err); isPlaced {
		if native.Function = p.diagnose(fault.At); p.Err() != nil {
			return q
		}
	}
	// A pipeline must see all that a query reads.
	if native.Pieces = p.pieces(); p.Err() == nil && native.Pieces != nil && !p.inPipeline {
		return p.conclude(&Query{Script: q.Script, At: q.At, Body: native}, len(start.places))
	}
	*p = failed
	return q
}

var specialDates = strings.Fields("epoch now today tomorrow yesterday")

const noCollations = "collations are not supported"

// diagnose looks for Spark's own syntax at a fault, since DuckDB might give that another meaning.
// It refuses what it finds, except that for a lambda it returns the function.
func (p *parser) diagnose(at int) (function Name) {
	var calls []expr.Token
	ahead := 0
	for ; p.Peek(ahead).Kind != expr.EndToken && p.Peek(ahead).At < at; ahead++ {
		if p.Peek(ahead).Is("(") {
			calls = append(calls, p.Peek(ahead-1))
		} else if p.Peek(ahead).Is(")") && len(calls) > 0 {
			calls = calls[:len(calls)-1]
		}
	}
	switch t, before := p.Peek(ahead), p.Peek(ahead-1); {
	case t.Is("collate"):
		p.refuse(at, noCollations)
	case t.Is("interval") && before.Is("as", "::") || before.Is("interval") && p.Peek(ahead-2).Is("as", "::"):
		p.refuse(at, "casts to INTERVAL are not supported; multiply one instead, as in n * INTERVAL 1 DAY")
	case t.Is("without") && before.Is("timestamp"):
		p.refuse(at, "write this type as TIMESTAMP_NTZ")
	case t.Kind == expr.StringToken && slices.Contains(specialDates, strings.ToLower(strings.TrimSpace(t.Text))):
		p.refuse(at, "special dates are not supported; write the date, or use current_date")
	case t.Is("->") && len(calls) > 0 && calls[len(calls)-1].IsName():
		return Name{strings.ToLower(calls[len(calls)-1].Text), calls[len(calls)-1].At}
	}
	return Name{}
}

// pieces returns nil for text that the engine might cut into other tokens than we do.
func (p *parser) pieces() (pieces []Piece) {
	for depth := 0; p.Peek(0).Kind != expr.EndToken && (depth > 0 || !p.Peek(0).Is(")")); {
		t, before := p.Peek(0), p.Peek(-1)
		if before.End < t.At {
			pieces = append(pieces, Piece{Text: " "})
		}
		piece, text := Piece{}, p.Script()[t.At:t.End]
		_, isNamed := p.params.Named[p.Peek(1).Text]
		switch startsRelation := before.Is("from", "join", "summarize", "pivot", "unpivot"); {
		case t.Kind == expr.BrokenToken, t.Is("$"), t.Kind == expr.StringToken && (strings.Contains(text, `\`+text[len(text)-1:]) || text[0] > '\''), strings.Contains(text, "\x00"):
			return nil
		case t.Is("delta", "parquet") && p.Peek(1).Is(".") && p.Peek(2).Kind == expr.QuotedNameToken, startsRelation && text[0] == '\'' && !p.Peek(-2).Is("distinct"):
			piece.Relation = p.travel(p.table())
		case startsRelation && t.IsName() && p.Peek(1).Is(".") && p.Peek(3).Is(".") && !p.Peek(-2).Is("distinct") && !p.Peek(-4).Is("extract"):
			piece.Relation = p.travel(p.table())
		case t.Is("table_changes", "table_changes_by_path") && p.Peek(1).Is("("):
			piece.Relation = p.tableFunction()
		case t.Is("?") || t.Is(":") && isNamed:
			piece.Value = p.Operand()
		case t.Kind == expr.QuotedNameToken:
			piece.Text = QuoteName(p.Next().Text)
		default:
			depth += map[string]int{"(": 1, ")": -1}[text]
			piece.Text = text
			p.Next()
		}
		pieces = append(pieces, piece)
	}
	return pieces
}

// QuoteName spells a name in standard SQL.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

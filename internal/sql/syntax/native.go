package syntax

import (
	"errors"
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
	if start.Err() != nil || !errors.Is(p.Err(), errs.ErrInvalid) {
		return q
	}
	failed := *p
	*p = start
	if pieces := p.pieces(); p.Err() == nil && pieces != nil {
		return &Query{Script: q.Script, At: q.At, Body: &Native{Pieces: pieces, Err: failed.Err()}}
	}
	*p = failed
	return q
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
		case t.Is("table_changes", "table_changes_by_path") && p.Peek(1).Is("("):
			piece.Relation = &TableFunction{p.call()}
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

package flow

import (
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/sql/syntax"
)

// hideMetadata keeps the column that describes a file out of *. Only a query that mentions it has it at all.
func (f *Flow) hideMetadata() func(*syntax.Select) {
	if !mentions(f.text, input.MetadataColumn.Name) {
		return nil
	}
	return func(s *syntax.Select) {
		alias, found := filesIn(s.From)
		if found && f.CDC != nil && f.query.Body == any(s) && s.Items[0].Text == "" { // AUTO CDC's own clauses may read it
			if c := &f.CDC.Columns; (c.Except || c.Names == nil) && !namesMetadata(c.Names) {
				c.Except, c.Names = true, append(c.Names, syntax.Name{Text: input.MetadataColumn.Name, At: f.at})
			}
			return
		}
		for _, item := range s.Items {
			star, isStar := item.Expr.Extra().(*syntax.Star)
			if found && isStar && (star.Qualifier == nil || strings.EqualFold(strings.Join(star.Qualifier.Path(), "."), alias)) && !namesMetadata(star.Except) {
				place := syntax.Place{Span: syntax.Span{At: star.End, End: star.End}, Text: " EXCEPT (" + input.MetadataColumn.Name + ")"}
				if star.Except != nil {
					place = syntax.Place{Span: syntax.Span{At: star.Except[0].At, End: star.Except[0].At}, Text: input.MetadataColumn.Name + ", "}
				}
				f.query.Places = append(f.query.Places, place)
				star.Except = append(star.Except, syntax.Name{Text: input.MetadataColumn.Name, At: item.Expr.At()})
			}
		}
	}
}

func namesMetadata(names []syntax.Name) bool {
	return slices.ContainsFunc(names, func(name syntax.Name) bool { return strings.EqualFold(name.Text, input.MetadataColumn.Name) })
}

func filesIn(r syntax.Relation) (alias string, found bool) {
	switch r := r.(type) {
	case *syntax.Table:
		return "", r.Source != nil && (r.Source.Files || r.Source.Broker)
	case *syntax.Aliased:
		_, found = filesIn(r.Relation)
		return r.Name.Text, found
	case *syntax.LateralView:
		return filesIn(r.Relation)
	case *syntax.Join:
		if alias, found = filesIn(r.Left); !found {
			return filesIn(r.Right)
		}
	}
	return alias, found
}

package sql

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/output"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/sql/translate"
	"github.com/tarn/tarn/internal/types"
)

var keywords = strings.Fields(`AND AS BETWEEN BY CASE CAST CLONE CLUSTER COLUMN CONSTRAINT DETAIL DISTINCT ELSE END EXISTS GROUP HAVING HISTORY INTO JOIN
	LEFT LIKE LIMIT LOCATION MATCHED NOT NULL ON ORDER OVER OVERWRITE PARTITION PARTITIONED TBLPROPERTIES TEMPORARY THEN TIMESTAMP UNION USING VERSION VIEW WHEN WHERE ZORDER`)

// IsComplete reports whether a text ends with a statement's semicolon, or holds none.
func IsComplete(text string) bool {
	_, closed := expr.Statements(text)
	return closed
}

// Completions returns what has been typed of the word that ends at an offset, and the words that start so.
// Those are paths within quotes, and otherwise tables and the columns of those in the text or, failing them, keywords and functions.
func (s *Session) Completions(ctx context.Context, text string, at int) (typed string, words []string) {
	if before := expr.Tokens(text[:at]); len(before) > 0 {
		switch last := before[len(before)-1]; {
		case last.Kind == expr.BrokenToken && last.Text[0] != '/':
			return last.Text[1:], pathsFrom(last.Text[1:], last.Text[:1])
		case last.Kind == expr.WordToken && last.End == at:
			typed = last.Text
		}
	}
	names := s.columnsIn(ctx, expr.Tokens(text))
	for _, name := range s.Names() {
		names = append(names, types.QuotePath(strings.Split(name, ".")))
	}
	for _, table := range s.handles {
		names = append(names, "delta.`"+strings.ReplaceAll(table.Location(), "`", "``")+"`")
	}
	if words = startingWith(typed, names); len(words) == 0 && typed != "" {
		words = startingWith(typed, slices.Concat(strings.Fields(strings.ToUpper(strings.Join(syntax.Verbs, " "))), keywords, expr.FunctionNames(), translate.FunctionNames()))
	}
	return typed, words
}

// startingWith leaves out what could drive a terminal.
func startingWith(typed string, words []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(words, func(word string) bool {
		return !strings.HasPrefix(strings.ToLower(word), strings.ToLower(typed)) || output.Printable(word) != word
	}))))
}

// columnsIn looks at tables and views, but not at files, which it would have to read whole.
func (s *Session) columnsIn(ctx context.Context, tokens []expr.Token) (columns []string) {
	st := s.begin(ctx, &syntax.Statement{})
	defer st.close()
	for i, t := range tokens {
		name := &syntax.Table{Name: syntax.Name{Text: t.Text}}
		if i >= 2 && tokens[i-2].Is("delta") && tokens[i-1].Is(".") {
			name.Kind = syntax.Delta
		}
		// Only what stands in a table's place is worth asking a catalog about.
		isPlaced := i > 0 && tokens[i-1].Is("from", "join", "into", "update", "table", "using")
		for end := i; isPlaced && end+2 < len(tokens) && tokens[end+1].Is("."); end += 2 {
			name.Text += "." + tokens[end+2].Text
		}
		schema := types.StructOf()
		if view := s.View(t.Text); view != nil {
			schema = s.viewColumns[view]
		} else if t.IsName() && (isPlaced && !t.Is("delta") || !st.isListed(name)) {
			if _, snapshot, err := st.resolve(name, ""); err == nil {
				schema = schemaOf(snapshot)
			}
		}
		for _, column := range schema.Names() {
			columns = append(columns, types.QuoteName(column))
		}
	}
	return columns
}

// pathsFrom closes the quote after a table or file.
func pathsFrom(typed, quote string) (paths []string) {
	folder, _ := filepath.Split(typed)
	entries, _ := os.ReadDir(cmp.Or(folder, ".")) // without them there is nothing to offer
	for _, entry := range entries {
		switch path := folder + entry.Name(); {
		case strings.ContainsAny(entry.Name(), quote+`\`) || strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir() && !input.IsTable(path):
			paths = append(paths, path+"/")
		default:
			paths = append(paths, path+quote)
		}
	}
	return startingWith(typed, paths)
}

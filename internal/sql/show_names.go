package sql

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/sql/syntax"
)

type (
	catalogRow struct {
		Name string `tarn:"catalog"`
		Type string `tarn:"type"`
	}
	schemaRow struct {
		Name string `tarn:"namespace"`
	}
	nameRow struct {
		Name        string  `tarn:"tableName"`
		IsTemporary bool    `tarn:"isTemporary"`
		Location    *string `tarn:"location"`
	}
)

// unlike returns a test for the names that a pattern of SHOW leaves out. It has * for any text, and | between choices.
func unlike(pattern string) func(string) bool {
	var choices []string
	for choice := range strings.SplitSeq(strings.ToValidUTF8(cmp.Or(pattern, "*"), "?"), "|") {
		choices = append(choices, strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(choice)), `\*`, ".*"))
	}
	like, err := regexp.Compile("(?is)^(" + strings.Join(choices, "|") + ")$")
	return func(name string) bool { return err != nil || !like.MatchString(name) }
}

func (st *statement) showCatalogs(s *syntax.Show) (*Result, error) {
	config, err := st.Catalogs.Config()
	if err != nil {
		return nil, err
	}
	return listed(slices.DeleteFunc(config.Names(), unlike(s.Like)), func(name string) catalogRow { return catalogRow{name, config.Type(name)} })
}

func (st *statement) showSchemas(s *syntax.Show) (*Result, error) {
	name, err := st.Catalogs.SchemaName(strings.TrimPrefix(s.In+"."+catalog.DefaultSchema, "."), st.schema)
	var schemas []string
	if err == nil {
		schemas, err = st.Catalogs.Schemas(st.ctx, name.Catalog)
	}
	if err != nil {
		return nil, err
	}
	return listed(slices.DeleteFunc(schemas, unlike(s.Like)), func(name string) schemaRow { return schemaRow{name} })
}

// showTables lists a schema's, and unless one is named the session's own.
func (st *statement) showTables(s *syntax.Show) (*Result, error) {
	var rows []nameRow
	if s.What == "tables" {
		name, err := st.Catalogs.SchemaName(cmp.Or(s.In, st.schema.Schema, catalog.DefaultSchema), st.schema)
		var entries []catalog.Entry
		if err == nil {
			entries, err = st.Catalogs.Tables(st.ctx, name)
		}
		if err != nil && (s.In != "" || !errors.Is(err, catalog.ErrNoSchema)) {
			return nil, err
		}
		for _, e := range entries {
			rows = append(rows, nameRow{e.Table, false, orNull(env.Redact(e.Location))})
		}
	}
	for _, name := range st.Names() {
		if isView := st.View(name) != nil; s.In == "" && (isView || s.What == "tables") {
			rows = append(rows, nameRow{name, isView, orNull(st.names[name])})
		}
	}
	isLeftOut := unlike(s.Like)
	return listed(slices.DeleteFunc(rows, func(row nameRow) bool { return isLeftOut(row.Name) }), func(row nameRow) nameRow { return row })
}

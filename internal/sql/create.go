package sql

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/syntax"
)

func (st *statement) create(s *syntax.Create) (*Result, error) {
	table, inCatalog, err := st.tableFor(s)
	if err != nil {
		return nil, expr.Placed(err, st.Script, s.Table.At)
	}
	existing, err := st.current(table)
	if err != nil && (s.MustExist || !errors.Is(err, errs.ErrNotFound)) {
		return nil, expr.Placed(err, st.Script, s.Table.At)
	}
	// As in Spark, a new name for a table that is there only names it.
	isNewName := st.isListed(s.Table) && (inCatalog == nil || !inCatalog.Listed())
	onlyNames := existing != nil && isNewName && s.Location != "" && !s.Replace && s.Query == nil && s.Clone == nil
	var change *tarn.Result
	switch {
	case existing != nil && s.IfMissing:
	case onlyNames:
		err = st.checkSame(s, existing)
	case existing != nil && inCatalog != nil && inCatalog.Listed() && !s.Replace:
		err = st.fail(errs.ErrExists, s.Table.At, "%s exists already", inCatalog.Name)
	case s.Columns == "" && s.Query == nil && s.Clone == nil:
		err = st.fail(errs.ErrInvalid, s.Table.At, "a new table at %s needs columns or AS SELECT; CONVERT TO DELTA makes one of Parquet files", table.Location())
	default:
		change, err = st.define(s, table)
	}
	if errors.Is(err, errs.ErrExists) && s.IfMissing {
		existing, err = table.Latest(st.ctx)
	}
	if err == nil && inCatalog != nil {
		err = inCatalog.Adopt(st.ctx)
	}
	if err != nil {
		return nil, err
	}
	if s.Table.Kind == syntax.Named && inCatalog == nil {
		st.names[strings.ToLower(s.Table.Text)] = table.Location()
	}
	if change == nil && inCatalog != nil && isNewName {
		return catalogChange("Listed the table at %s as %s.", table.Location(), inCatalog.Name), nil
	}
	if change == nil {
		change = &tarn.Result{Version: existing.Version()}
	}
	return changed(table, change, nil)
}

// tableFor also returns the table as a catalog has it, unless its name is a path or lasts only for the session.
func (st *statement) tableFor(s *syntax.Create) (table *tarn.Table, inCatalog *catalog.Table, err error) {
	location, err := st.locationOf(s.Table)
	switch {
	case s.Table.Kind == syntax.Parquet:
		err = errs.New(errs.ErrUnsupported, "Tarn makes only Delta tables")
	case st.isListed(s.Table):
		var chosen bool
		if chosen, err = st.hasChosen(); err == nil && (chosen || s.Location == "" || strings.Contains(s.Table.Text, ".")) {
			if inCatalog, err = st.listedTarget(s); err == nil {
				return inCatalog.Table, inCatalog, nil
			}
		}
		location = s.Location
	case err == nil && s.Location != "" && env.Identity(s.Location) != env.Identity(location):
		err = errs.New(errs.ErrExists, "this table is at %s, and not at %s", env.Redact(location), env.Redact(s.Location))
	}
	if err == nil {
		table, err = st.open(location)
	}
	return table, nil, err
}

func (st *statement) define(s *syntax.Create, table *tarn.Table) (*tarn.Result, error) {
	if st.spark != nil && (s.Query != nil || s.Clone != nil && !s.Shallow) {
		return st.createOnSpark(s, table)
	}
	if s.Clone != nil {
		_, source, err := st.target(s.Clone)
		if err != nil {
			return nil, err
		}
		return source.Clone(st.ctx, table, &tarn.CloneOptions{Shallow: s.Shallow, Replace: s.Replace, Properties: s.Properties})
	}
	o := &tarn.CreateOptions{PartitionBy: s.PartitionBy, ClusterBy: s.ClusterBy, Properties: s.Properties, Comment: s.Comment, Replace: s.Replace}
	if st.repeatable = s.Replace; s.Query != nil {
		rows, err := st.source(s.Query, nil)
		if err != nil {
			return nil, err
		}
		if err := rows.Schema.CheckNames(); err != nil {
			return nil, expr.Placed(err, st.Script, s.Query.At)
		}
		o.Rows = st.reader(rows)
	}
	return st.writable(table).Create(st.ctx, s.Columns, o)
}

// checkSame refuses a definition that says anything other than what a table has.
func (st *statement) checkSame(s *syntax.Create, existing *tarn.Snapshot) error {
	d, err := existing.Describe(st.ctx)
	if err != nil {
		return err
	}
	differs := func(given, stored []string) bool {
		return given != nil && !slices.EqualFunc(given, stored, strings.EqualFold)
	}
	same := !differs(s.PartitionBy, d.PartitionBy) && !differs(s.ClusterBy, d.ClusterBy)
	for key, value := range maps.All(s.Properties) {
		same = same && d.Properties[key] == value
	}
	if s.Columns != "" {
		columns, err := expr.ParseSchema(s.Columns)
		same = same && err == nil && columns.Equal(schemaOf(existing))
	}
	if !same {
		return st.fail(errs.ErrExists, s.Table.At, "there is a table at %s already, with other columns, partitions or properties", s.Location)
	}
	return nil
}

func (st *statement) createView(s *syntax.CreateView) (*Result, error) {
	key := strings.ToLower(s.Name.Text)
	old := st.views[key]
	switch {
	case old != nil && s.IfMissing:
		return &Result{Message: fmt.Sprintf("The view %s exists already.", s.Name.Text)}, nil
	case old != nil && !s.Replace || st.names[key] != "":
		return nil, st.fail(errs.ErrExists, s.Name.At, "the name %s is taken; OR REPLACE replaces a view", s.Name.Text)
	}
	st.views[key] = &s.CommonTable
	prepared, err := st.prepare(syntax.SelectAll(st.Script, s.Name.At, &syntax.Table{Name: s.Name}))
	if err == nil {
		st.viewColumns[&s.CommonTable], err = prepared.Schema, expr.Placed(prepared.Schema.CheckNames(), st.Script, s.Query.At)
	}
	if err != nil {
		if st.views[key] = old; old == nil {
			delete(st.views, key)
		}
	}
	return &Result{Message: fmt.Sprintf("Created the view %s.", s.Name.Text)}, err
}

func (st *statement) drop(s *syntax.Drop) (*Result, error) {
	key, isNamed := strings.ToLower(s.Table.Text), s.Table.Kind == syntax.Named
	if location := st.names[key]; isNamed && !s.IsView && location != "" {
		delete(st.names, key)
		return &Result{Message: fmt.Sprintf("Dropped the name %s. The table stays at %s.", s.Table.Text, location)}, nil
	}
	if isNamed && st.views[key] != nil {
		delete(st.views, key)
		return &Result{Message: fmt.Sprintf("Dropped the view %s.", s.Table.Text)}, nil
	}
	if st.isListed(s.Table) && !s.IsView {
		return st.dropListed(s)
	}
	_, _, err := st.target(s.Table)
	switch {
	case err == nil && s.IsView:
		err = st.fail(errs.ErrInvalid, s.Table.At, "this is a table, not a view")
	case err == nil:
		err = st.fail(errs.ErrUnsupported, s.Table.At, "Tarn never deletes a table by its path; remove its folder, or use CREATE OR REPLACE TABLE")
	case s.IfExists && errors.Is(err, errs.ErrNotFound):
		err = nil
	}
	return &Result{Message: "Nothing to drop."}, err
}

package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/sql/syntax"
)

// isListed reports whether a name is left to a catalog, since the session has none such.
func (s *Session) isListed(name *syntax.Table) bool {
	return name.Kind == syntax.Named && s.View(name.Text) == nil && s.names[strings.ToLower(name.Text)] == ""
}

// hasChosen reports whether the user has said where names of one part belong.
func (s *Session) hasChosen() (bool, error) {
	config, err := s.Catalogs.Config()
	return err == nil && (config.Default != "" || s.schema.Catalog != ""), err
}

func (st *statement) makesView() bool {
	_, is := st.Body.(*syntax.CreateView)
	return is
}

// nameOf returns "" for a table that was not opened through a catalog.
func nameOf(table *tarn.Table) string { return inside.Table(table).Env.Label("") }

func labelOf(table *tarn.Table) string { return inside.Table(table).Env.Label(table.Location()) }

// identityOf is the same for a table's handles by name and by location.
func identityOf(table *tarn.Table) string { return env.Identity(table.Location()) }

// listedTable asks the catalog once in a statement. Within a new view it
// makes the name whole, so that neither USE nor a later view changes its meaning.
func (st *statement) listedTable(written *syntax.Table) (*tarn.Table, error) {
	text := written.Text
	name, err := st.Catalogs.TableName(text, st.schema)
	if err == nil && st.named[name] == nil {
		open := st.Catalogs.Open
		if _, converts := st.Body.(*syntax.Convert); converts {
			open = st.Catalogs.TargetWithFiles
		}
		st.named[name], err = open(st.ctx, name, st.tableOptions())
	}
	if err == nil && st.makesView() {
		written.Text = name.String()
	}
	switch near := errs.Nearest(text, st.Names()); {
	case err == nil:
		return st.named[name].Table, nil
	case !errors.Is(err, errs.ErrNotFound):
		return nil, err
	case near != "":
		return nil, errs.New(errs.ErrNotFound, "unknown table %q; did you mean %q?", text, near)
	case name.Catalog != catalog.BuiltIn || errors.Is(err, catalog.ErrMisspelt):
		return nil, err
	}
	return nil, fmt.Errorf("%w; write delta.`path` for a table by its path, and 'path' for a file", err)
}

// listedTarget returns the table that CREATE names, which need not exist.
func (st *statement) listedTarget(s *syntax.Create) (*catalog.Table, error) {
	name, err := st.Catalogs.TableName(s.Table.Text, st.schema)
	if err != nil {
		return nil, err
	}
	t, err := st.Catalogs.Target(st.ctx, name, s.Location, st.tableOptions())
	if s.IfMissing && errors.Is(err, errs.ErrExists) { // it is elsewhere
		return st.Catalogs.Open(st.ctx, name, st.tableOptions())
	}
	return t, err
}

func catalogChange(format string, args ...any) *Result {
	return &Result{Message: fmt.Sprintf(format, args...), InCatalog: true}
}

func (st *statement) dropListed(s *syntax.Drop) (*Result, error) {
	name, err := st.Catalogs.TableName(s.Table.Text, st.schema)
	var e catalog.Entry
	if err == nil {
		e, err = st.Catalogs.DropTable(st.ctx, name)
	}
	switch {
	case s.IfExists && errors.Is(err, errs.ErrNotFound) && name.Catalog != "":
		return &Result{Message: "Nothing to drop."}, nil
	case err != nil:
		return nil, err
	}
	result := catalogChange("Dropped %s. Its files stay at %s.", name, env.Redact(e.Location))
	if e.Purged {
		result = catalogChange("Dropped %s, and deleted its files, which any shallow clone of it needs.", name)
	} else if e.Managed {
		result = catalogChange("Dropped %s. The catalog deletes its files, which any shallow clone of it needs.", name)
	}
	for _, companion := range st.Catalogs.Companions(st.ctx, name) {
		result.Warnings = append(result.Warnings, fmt.Sprintf("%s stays, and would go with a new %s; DROP TABLE removes it", companion, name))
	}
	return result, nil
}

func (st *statement) changeSchema(s *syntax.Schema) (*Result, error) {
	name, err := st.Catalogs.SchemaName(s.Text, st.schema)
	if err != nil {
		return nil, err
	}
	if s.Drop {
		if err = st.Catalogs.DropSchema(st.ctx, name, s.Cascade); s.IfNeeded && errors.Is(err, catalog.ErrNoSchema) {
			return &Result{Message: "Nothing to drop."}, nil
		}
		return catalogChange("Dropped the schema %s.", name), err
	}
	if err = st.Catalogs.CreateSchema(st.ctx, name, s.Location, s.Comment); s.IfNeeded && errors.Is(err, errs.ErrExists) {
		return &Result{Message: fmt.Sprintf("The schema %s exists already.", name)}, nil
	}
	return catalogChange("Created the schema %s.", name), err
}

// use takes a name of one part for a catalog's if there is one such, as Spark does.
func (st *statement) use(s *syntax.Use) (*Result, error) {
	config, err := st.Catalogs.Config()
	if err != nil {
		return nil, err
	}
	text, isCatalog := s.Text, s.What == "catalog" || s.What == "" && config.Has(s.Text)
	if isCatalog {
		text += "." + catalog.DefaultSchema
	}
	name, err := st.Catalogs.SchemaName(text, st.schema)
	if err == nil && !isCatalog {
		name.Schema, err = st.spelling(name)
	}
	if err == nil {
		st.schema = name
	}
	return &Result{Message: fmt.Sprintf("Using %s.", name)}, err
}

// spelling returns a schema's name in its catalog's letter case, since a server may take no other.
func (st *statement) spelling(name catalog.Name) (string, error) {
	schemas, err := st.Catalogs.Schemas(st.ctx, name.Catalog)
	if err != nil || slices.Contains(schemas, name.Schema) {
		return name.Schema, err
	}
	if i := slices.IndexFunc(schemas, func(other string) bool { return strings.EqualFold(other, name.Schema) }); i >= 0 {
		return schemas[i], nil
	}
	return "", errs.New(errs.ErrNotFound, "there is no schema %s%s", name, errs.Suggest(name.Schema, schemas))
}

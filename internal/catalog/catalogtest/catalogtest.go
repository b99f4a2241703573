// Package catalogtest is the suite that every catalog passes.
package catalogtest

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

// Lake is a config file that declares the catalog c. Each of its calls is as if by a new process.
type Lake struct {
	T    *testing.T
	File string
}

// Declare takes the settings of c, as YAML on one line.
func Declare(t *testing.T, settings string) Lake {
	file := filepath.Join(t.TempDir(), "tarn.yml")
	Check(os.WriteFile(file, []byte("catalogs: {c: {"+settings+"}}"), 0o666))
	return Lake{t, file}
}

// Catalogs returns new ones.
func (l Lake) Catalogs() *catalog.Catalogs { return catalog.New(l.File) }

// Name completes one like schema.table.
func (l Lake) Name(text string) catalog.Name {
	return Must(l.Catalogs().TableName("c."+text, catalog.Name{}))
}

// Target opens a table that need not exist.
func (l Lake) Target(name, location string) (*catalog.Table, error) {
	return l.Catalogs().Target(l.T.Context(), l.Name(name), location, &tarn.Options{})
}

// Open opens one that must.
func (l Lake) Open(name string) (*catalog.Table, error) {
	return l.Catalogs().Open(l.T.Context(), l.Name(name), &tarn.Options{})
}

// Append adds a row with an id to a table, which it may create.
func (l Lake) Append(table *catalog.Table, id int64) (*tarn.Result, error) {
	type row struct {
		ID int64 `tarn:"id"`
	}
	return table.Write(l.T.Context(), tarn.FromStructs([]row{{id}}), &tarn.WriteOptions{Mode: tarn.Append})
}

// Has checks a table's rows.
func (l Lake) Has(name string, want ...string) {
	l.T.Helper()
	SameSet(l.T, l.Rows(Must(l.Open(name)).Table), want)
}

// Rows reads a table.
func (l Lake) Rows(table *tarn.Table) []string {
	return Must(ReadLines(Must(Must(table.Latest(l.T.Context())).Scan(l.T.Context(), nil))))
}

// Run checks a catalog that has no schema named suite. External tables go under a location.
func Run(l Lake, external string) {
	t, ctx, c, schema := l.T, l.T.Context(), l.Catalogs(), catalog.Name{Catalog: "c", Schema: "suite"}
	names := func() (names []string) {
		for _, e := range Must(c.Tables(ctx, schema)) {
			names = append(names, e.Table)
		}
		return names
	}
	_, err := c.Tables(ctx, schema)
	WantError(t, err, catalog.ErrNoSchema)
	WantError(t, c.DropSchema(ctx, schema, true), catalog.ErrNoSchema)
	Check(c.CreateSchema(ctx, schema, "", "for tests"))
	WantError(t, c.CreateSchema(ctx, schema, "", ""), errs.ErrExists)
	Equal(t, slices.Contains(Must(c.Schemas(ctx, "c")), "suite"), true)
	_, err = l.Open("suite.own")
	WantError(t, err, errs.ErrNotFound, "c.suite.own")

	own := Must(l.Target("suite.own", ""))
	Equal(t, len(names()), 0)
	Must(l.Append(own, 1))
	Equal(t, len(Must(own.Alter(ctx, tarn.AddColumn("s", "STRUCT<`a-b`: ARRAY<INT>>"), tarn.AddColumn("d", "DECIMAL(5,2)"))).Warnings), 0)
	Must(l.Append(Must(l.Open("suite.own")), 2))
	l.Has("suite.own", "1|null|null", "2|null|null")

	// Of several that create a table at once, each gets its row in or hears that it lost.
	var writers sync.WaitGroup
	for id := range int64(3) {
		table := Must(l.Target("suite.raced", ""))
		writers.Go(func() {
			if _, err := l.Append(table, id); err != nil {
				WantError(t, err, errs.ErrConflict)
				Must(l.Append(Must(l.Target("suite.raced", "")), id))
			}
		})
	}
	writers.Wait()
	l.Has("suite.raced", "0", "1", "2")

	here, there := Must(l.Target("suite.outer", external+"/a b%20c")), Must(l.Target("suite.outer", external+"/other"))
	Must(l.Append(here, 3))
	_, err = l.Append(there, 4)
	WantError(t, err, errs.ErrExists)
	_, err = there.Latest(ctx)
	WantError(t, err, errs.ErrNotFound)
	Equal(t, Must(l.Open("suite.outer")).Entry.Location, external+"/a b%20c")
	Equal(t, names(), []string{"outer", "own", "raced"})

	Must(c.DropTable(ctx, l.Name("suite.outer")))
	_, err = c.DropTable(ctx, l.Name("suite.outer"))
	WantError(t, err, errs.ErrNotFound)
	Check(Must(l.Target("suite.again", external+"/a b%20c")).Adopt(ctx))
	l.Has("suite.again", "3")

	if dropped := Must(c.DropTable(ctx, l.Name("suite.own"))); !dropped.Managed {
		Check(Must(catalog.OpenStore(dropped.Location)).Walk(ctx, func(file storage.Info) error {
			t.Errorf("%s is left", file.Name)
			return nil
		}))
	}
	Must(l.Append(Must(l.Target("suite.own", "")), 5))
	l.Has("suite.own", "5")

	WantError(t, c.DropSchema(ctx, schema, false), errs.ErrInvalid, "CASCADE")
	Check(c.DropSchema(ctx, schema, true))
	Equal(t, slices.Contains(Must(c.Schemas(ctx, "c")), "suite"), false)
	Equal(t, l.Rows(Must(tarn.Open(ctx, external+"/a b%20c", nil))), []string{"3"})
}

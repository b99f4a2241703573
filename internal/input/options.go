package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/input/cell"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// Settings are what a user may say about files. Whatever is zero is detected.
type Settings struct {
	// Format is one of Formats.
	Format string
	// Encoding is a name that CheckEncoding takes.
	Encoding           string
	Delimiter, Decimal byte
	DateOrder          cell.Order
	// HeaderRow is the header's line.
	HeaderRow int64
	NoHeader  bool
	// Nulls are the bare fields that mean NULL in any column.
	Nulls []string
	// KeepBlankRows takes a row of bare separators for one of NULLs.
	KeepBlankRows bool
	Sheet         string
}

// Options say how to read.
type Options struct {
	Settings
	// Declared gives the types of columns that the user has named, and Table those
	// of the destination. Text is parsed as these, and inferred otherwise. Either may be nil.
	Declared, Table *types.Type
	// Tables has the inputs that are names in a catalog.
	Tables map[string]*tarn.Table
	// Supplied names the destination's columns that have defaults or generated values.
	Supplied []string
	// Updates says that the rows will replace stored values, so that a column which
	// is NULL only because some rows lack it would wipe them.
	Updates bool
	// Metadata adds a column that describes each row's file.
	Metadata bool
	// Hopeful judges a large CSV file by its start, which saves a pass. The rows then fail with
	// ErrMisjudged if the rest would have changed the judgement, and must be opened again without it.
	Hopeful bool
	// SampleAbove, if set, is the size beyond which text is judged by a sample, since another engine is to read it.
	SampleAbove int64
	// OnBadRow, if set, takes the rows of text that cannot be read, which otherwise fail the input.
	// Warn, if set, hears of what may be a mistake. Neither is called twice at once.
	OnBadRow func(BadRow) error
	Warn     func(string)

	Zone    *time.Location
	Threads int
	Memory  int64
	Stdin   io.Reader

	sampling bool
}

// ErrMisjudged ends the rows of a Hopeful input.
var ErrMisjudged = errors.New("the input's start is unlike its rest")

// BadRow is a row of text that cannot be read.
type BadRow struct {
	File string
	Line int64
	Raw  string
	Err  error
}

// reject hands bad rows over, or fails on the first.
func (o *Options) reject(rows []BadRow) error {
	for _, row := range rows {
		if o.OnBadRow == nil {
			if misfit, inCell := row.Err.(*errs.ColumnError); inCell { //nolint:errorlint // only its own text starts with the column
				return fmt.Errorf("line %d, %w", row.Line, misfit)
			}
			return fmt.Errorf("line %d: %w", row.Line, row.Err)
		}
		if err := o.OnBadRow(row); err != nil {
			return err
		}
	}
	return nil
}

// complete fills in the defaults.
func (o *Options) complete() {
	o.Declared, o.Table = cmp.Or(o.Declared, types.StructOf()), cmp.Or(o.Table, types.StructOf())
	o.Threads, o.Memory = parallel.NewPool(o.Threads).Size(), cmp.Or(o.Memory, env.DefaultMemory)
	var mu sync.Mutex
	warn, onBadRow, warned := o.Warn, o.OnBadRow, map[string]bool{}
	o.Warn = func(message string) {
		mu.Lock()
		defer mu.Unlock()
		if warn != nil && !warned[message] {
			warned[message] = true
			warn(message)
		}
	}
	if onBadRow != nil {
		o.OnBadRow = func(row BadRow) error {
			mu.Lock()
			defer mu.Unlock()
			return onBadRow(row)
		}
	}
}

// known returns the columns whose types are not to be inferred, in the order of a file that has no header.
func (o *Options) known() *types.Type { return protocol.MergeSchemas(o.Declared, o.Table) }

// knownType returns nil for a column whose type is to be inferred.
func knownType(known *types.Type, name string) *types.Type {
	if i := known.Index(name); i >= 0 && known.Fields[i].Type.Kind != types.Void {
		return known.Fields[i].Type
	}
	return nil
}

// requiredColumns returns the positions in a schema of the columns that the user or the table has declared NOT NULL.
func (o *Options) requiredColumns(schema *types.Type) (required []int) {
	for _, f := range slices.Concat(o.Declared.Fields, o.Table.Fields) {
		if !f.Nullable && schema.Index(f.Name) >= 0 {
			required = append(required, schema.Index(f.Name))
		}
	}
	return required
}

func errRequired(name string) error {
	return errs.New(errs.ErrConstraint, "column %q is NOT NULL, but this row has no value for it", name)
}

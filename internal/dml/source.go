package dml

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// sourceRow is a row of the source: its batch, and its place there.
type sourceRow struct{ batch, row int32 }

// source is an upsert's input, in the table's schema and indexed by key.
type source struct {
	schema  *types.Type
	given   *types.Type // the fields that the input really has
	key     []int
	batches []columnar.Batch
	index   map[string]sourceRow
}

// eachKey visits the encoded key of every row of a batch. NULL equals NULL.
func (s *source) eachKey(b columnar.Batch, visit func(row int, key []byte) error) error {
	view := b.Select(s.key).View(s.schema.Select(s.key))
	var key []byte
	for row := range b.Rows {
		key = view.AppendKey(key[:0], row, columnar.SQLEqual)
		if err := visit(row, key); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) add(b columnar.Batch) error {
	s.batches = append(s.batches, b)
	return s.eachKey(b, func(row int, key []byte) error {
		this := sourceRow{int32(len(s.batches) - 1), int32(row)}
		if first, taken := s.index[string(key)]; taken {
			return errs.New(errs.ErrConstraint, "rows %d and %d of the input have the same key (%s), so it is unclear which should win",
				s.number(first), s.number(this), write.DescribeRow(s.schema, b, s.key, row))
		}
		s.index[string(key)] = this
		return nil
	})
}

// number counts rows from 1.
func (s *source) number(r sourceRow) int {
	n := int(r.row) + 1
	for _, b := range s.batches[:r.batch] {
		n += b.Rows
	}
	return n
}

// keys returns the key columns of all the rows.
func (s *source) keys() (columnar.Batch, error) {
	batches := make([]columnar.Batch, len(s.batches))
	for i, b := range s.batches {
		batches[i] = b.Select(s.key)
	}
	return columnar.Concat(s.schema.Select(s.key), batches)
}

// givenColumns returns the positions of the columns that the input has.
func (s *source) givenColumns() []int {
	return slices.DeleteFunc(s.schema.All(), func(c int) bool { return s.given.Index(s.schema.Fields[c].Name) < 0 })
}

// overlay returns target's rows, one for each match, updated. Columns that the input lacks stay as they are.
func (s *source) overlay(target columnar.Batch, matches []match) (_ columnar.Batch, err error) {
	var runs columnar.Runs
	for _, m := range matches {
		runs = runs.Add(1+int(m.source.batch), int(m.source.row), 1)
	}
	out := columnar.Batch{Rows: target.Rows, Columns: slices.Clone(target.Columns)}
	for _, c := range s.givenColumns() {
		f := s.schema.Fields[c]
		arrays := append([]arrow.Array{target.Columns[c]}, columnar.ColumnOf(s.batches, c)...)
		if out.Columns[c], err = overlayField(f.Type, s.given.Fields[s.given.Index(f.Name)].Type, arrays, runs); err != nil {
			return out, err
		}
	}
	return out, nil
}

// overlayField gathers from the target, which is first, and the source. A
// struct's fields that the input lacks keep their values. So, as in Spark, such a
// struct becomes NULL only if it was already.
func overlayField(t, given *types.Type, arrays []arrow.Array, runs columnar.Runs) (arrow.Array, error) {
	gathered, err := columnar.Gather(t, arrays, runs)
	if err != nil || !lacksFields(given, t) {
		return gathered, err
	}
	children := columnar.Children(gathered)
	for i, f := range t.Fields {
		parts := make([]arrow.Array, len(arrays))
		for j, a := range arrays {
			parts[j] = columnar.Field(t, a, i)
		}
		if j := given.Index(f.Name); j < 0 {
			children[i] = parts[0]
		} else if children[i], err = overlayField(f.Type, given.Fields[j].Type, parts, runs); err != nil {
			return nil, err
		}
	}
	valid, before := columnar.ValidityOf(gathered), columnar.ValidityOf(arrays[0])
	for row := range valid {
		valid[row] = valid[row] || before.At(row)
	}
	return columnar.FromChildren(t, gathered.Len(), nil, children, valid), nil
}

// lacksFields reports whether a struct has a field, within nothing but structs, that the given one lacks.
func lacksFields(given, t *types.Type) bool {
	return t.Kind == types.Struct && given.Kind == types.Struct && slices.ContainsFunc(t.Fields, func(f types.Field) bool {
		i := given.Index(f.Name)
		return i < 0 || lacksFields(given.Fields[i].Type, f.Type)
	})
}

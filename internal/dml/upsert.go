package dml

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/types"
)

// match pairs a row of a row group with the source row that has its key.
type match struct {
	row    int64
	source sourceRow
}

// matchSet holds each row group's matches, in row order.
type matchSet map[scan.Place][]match

// pieceMatches is part of a matchSet.
type pieceMatches struct {
	at      scan.Place
	matches []match
}

func collectMatches(pieces iter.Seq2[pieceMatches, error]) (matchSet, error) {
	set := matchSet{}
	for p, err := range pieces {
		if err != nil {
			return nil, err
		}
		if len(p.matches) > 0 {
			set[p.at] = append(set[p.at], p.matches...)
		}
	}
	return set, nil
}

func (s matchSet) places() []scan.Place { return slices.Collect(maps.Keys(s)) }

func (s matchSet) within(p scan.Piece) []match {
	all := s[p.Place]
	find := func(row int64) int {
		i, _ := slices.BinarySearchFunc(all, row, func(m match, row int64) int { return cmp.Compare(m.row, row) })
		return i
	}
	return all[find(p.FirstRow):find(p.FirstRow+int64(p.Rows))]
}

// Upsert updates the rows whose key is in the input, and inserts the input's other rows.
func (t Table) Upsert(ctx context.Context, in Input, key []string) (Result, error) {
	if len(key) == 0 {
		return Result{}, errs.New(errs.ErrInvalid, "an upsert needs a key")
	}
	return t.run(ctx, in.Once, func(op *operation) error {
		src, err := op.readSource(ctx, in, key)
		if err != nil {
			return err
		}
		keys, err := src.keys()
		if err != nil {
			return err
		}
		filter := expr.ColumnsAmong(src.schema, src.key, keys)
		files, err := op.readMatching(ctx, filter)
		if err != nil {
			return err
		}
		matched, err := op.probe(ctx, src, files, filter)
		if err != nil {
			return err
		}
		if err := op.update(ctx, src, files, matched); err != nil {
			return err
		}
		if err := op.insertUnmatched(src, matched); err != nil {
			return err
		}
		if err := op.closeFiles(); err != nil {
			return err
		}
		return op.commitUpsert(ctx, src)
	})
}

func (op *operation) readSource(ctx context.Context, in Input, key []string) (*source, error) {
	_, keyErr := in.Rows.Schema.FindAll(key)
	if keyErr != nil {
		keyErr = fmt.Errorf("the key must be in the input: %w", keyErr)
		if len(in.Rows.Schema.Fields) > 0 { // an input without rows, such as [], has no columns either
			return nil, keyErr
		}
	}
	rows, err := op.begin(ctx, in, rewritesFiles)
	if err != nil {
		return nil, err
	}
	if op.txn.Read != nil && op.txn.Definition.ChangeFeed() {
		return nil, errs.New(errs.ErrUnsupported, "Tarn cannot merge into a table with the feature changeDataFeed turned on, because it writes no change files for that")
	}
	src := &source{schema: rows.Schema, given: in.Rows.Schema, index: map[string]sourceRow{}}
	if src.key, err = src.schema.FindAll(key); err != nil {
		return nil, err
	}
	if keys := src.schema.Select(src.key); keys.Contains(types.Map) || keys.Contains(types.Variant) {
		return nil, errs.New(errs.ErrInvalid, "a key cannot hold a map or a variant, because those cannot be compared")
	}
	return src, rows.Each(func(b columnar.Batch) error {
		if err := cmp.Or(ctx.Err(), keyErr); err != nil {
			return err
		}
		return src.add(b)
	})
}

// probe reads only the key columns, and finds the rows whose key is in the source.
func (op *operation) probe(ctx context.Context, src *source, files []*protocol.Add, filter *expr.Expr) (matchSet, error) {
	request := scan.Request{Files: files, Columns: src.key, Prune: filter}
	return collectMatches(scan.Each(ctx, op.scanner, request, func(p scan.Piece) (pieceMatches, error) {
		found := pieceMatches{at: p.Place}
		err := src.eachKey(p.Batch, func(row int, key []byte) error {
			if partner, ok := src.index[string(key)]; ok {
				found.matches = append(found.matches, match{p.FirstRow + int64(row), partner})
			}
			return nil
		})
		return found, err
	}))
}

func (op *operation) update(ctx context.Context, src *source, files []*protocol.Add, matched matchSet) error {
	changed, err := op.dropUnchanged(ctx, src, files, matched)
	if err != nil {
		return err
	}
	for _, matches := range changed {
		op.result.RowsUpdated += int64(len(matches))
	}
	return op.rewrite(ctx, files, changed.places(), func(p scan.Piece) (e edit, err error) {
		e.kept, err = op.updateRows(src, p, changed.within(p))
		return e, err
	})
}

// updateRows returns a piece with its matched rows updated, and held to the table's rules.
func (op *operation) updateRows(src *source, p scan.Piece, matches []match) (columnar.Batch, error) {
	schema := op.scanner.Table.Schema
	stored, updated, err := src.beforeAndAfter(schema, p, matches, schema.All())
	if err != nil {
		return updated, err
	}
	for _, c := range op.rules.Identities() {
		before, after := columnar.ViewOf(schema.Fields[c].Type, stored.Columns[c]), columnar.ViewOf(schema.Fields[c].Type, updated.Columns[c])
		for row := range matches {
			if before.Compare(row, after, row) != 0 {
				return updated, errs.New(errs.ErrConstraint, "the identity column %q cannot be updated; leave it out", schema.Fields[c].Name)
			}
		}
	}
	for _, c := range op.rules.Generated() {
		if !slices.Contains(src.givenColumns(), c) {
			updated.Columns[c] = nil
		}
	}
	if _, version := op.scanner.Table.RowTrackingColumns(); version >= 0 { // it becomes that of the new file
		updated.Columns[version] = columnar.Nulls(schema.Fields[version].Type, len(matches))
	}
	if updated, err = op.rules.Recheck(updated); err != nil {
		return updated, err
	}
	var runs columnar.Runs
	next := 0
	for i, m := range matches {
		row := int(m.row - p.FirstRow)
		runs, next = runs.Add(0, next, row-next).Add(1, i, 1), row+1
	}
	return columnar.GatherBatch(schema, []columnar.Batch{p.Batch, updated}, runs.Add(0, next, p.Rows-next))
}

// dropUnchanged keeps the matches whose source row differs from the stored one.
func (op *operation) dropUnchanged(ctx context.Context, src *source, files []*protocol.Add, matched matchSet) (matchSet, error) {
	wanted := subsetOf(files, matched.places())
	request := scan.Request{Files: wanted.files, Columns: src.givenColumns(), Treat: func(at scan.Place, _ *parquetio.File) scan.Treatment {
		if _, ok := wanted.locate(at); ok {
			return scan.Decode
		}
		return scan.Skip
	}}
	return collectMatches(scan.Each(ctx, op.scanner, request, func(p scan.Piece) (pieceMatches, error) {
		p.Place, _ = wanted.locate(p.Place)
		differing, err := src.differing(p, matched.within(p), request.Columns)
		return pieceMatches{p.Place, differing}, err
	}))
}

// beforeAndAfter returns some columns of a piece's matched rows, as they are and as the source would have them.
func (s *source) beforeAndAfter(schema *types.Type, p scan.Piece, matches []match, columns []int) (stored, updated columnar.Batch, err error) {
	var runs columnar.Runs
	for _, m := range matches {
		runs = runs.Add(0, int(m.row-p.FirstRow), 1)
	}
	stored = columnar.Batch{Rows: len(matches), Columns: slices.Clone(p.Columns)}
	for _, c := range columns {
		if stored.Columns[c], err = columnar.Gather(schema.Fields[c].Type, p.Columns[c:c+1], runs); err != nil {
			return stored, updated, err
		}
	}
	updated, err = s.overlay(stored, matches)
	return stored, updated, err
}

func (s *source) differing(p scan.Piece, matches []match, columns []int) (differing []match, err error) {
	stored, updated, err := s.beforeAndAfter(s.schema, p, matches, columns)
	if err != nil {
		return nil, err
	}
	schema := s.schema.Select(columns)
	before, after := stored.Select(columns).View(schema), updated.Select(columns).View(schema)
	var a, b []byte
	for i, m := range matches {
		if a, b = before.AppendKey(a[:0], i, columnar.Identical), after.AppendKey(b[:0], i, columnar.Identical); !bytes.Equal(a, b) {
			differing = append(differing, m)
		}
	}
	return differing, nil
}

func (op *operation) insertUnmatched(src *source, matched matchSet) error {
	used := make([][]bool, len(src.batches))
	for i, b := range src.batches {
		used[i] = make([]bool, b.Rows)
	}
	for _, matches := range matched {
		for _, m := range matches {
			used[m.source.batch][m.source.row] = true
		}
	}
	for i, b := range src.batches {
		fresh, err := b.Filter(src.schema, used[i], false)
		if err == nil {
			fresh, err = op.rules.Complete(fresh)
		}
		if err == nil {
			err = op.writer.Write(fresh)
		}
		if err != nil {
			return err
		}
		op.result.RowsInserted += int64(fresh.Rows)
	}
	return nil
}

func (op *operation) commitUpsert(ctx context.Context, src *source) error {
	terms := make([]string, len(src.key))
	for i, c := range src.key {
		terms[i] = fmt.Sprintf("target.%s <=> source.%[1]s", types.QuoteName(src.schema.Fields[c].Name))
	}
	r := &op.result
	return op.commit(ctx, "MERGE", map[string]string{
		"predicate":            strings.Join(terms, " AND "),
		"matchedPredicates":    `[{"actionType":"update"}]`,
		"notMatchedPredicates": `[{"actionType":"insert"}]`,
	}, map[string]int64{
		"numSourceRows": int64(len(src.index)), "numTargetRowsInserted": r.RowsInserted, "numTargetRowsUpdated": r.RowsUpdated,
		"numTargetRowsDeleted": 0, "numTargetFilesAdded": int64(r.FilesAdded), "numTargetFilesRemoved": int64(r.FilesRemoved),
		"numTargetBytesAdded": r.BytesWritten,
	})
}

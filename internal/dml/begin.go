package dml

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// reach is what an operation may do to the rows that a table has.
type reach uint8

const (
	addsOrDropsFiles reach = iota
	rewritesFiles
	replacesRows
	replacesSchema
)

// current returns the definition of the table, or nil if there is none yet.
func (op *operation) current() (*protocol.Definition, error) {
	if op.txn.Read == nil {
		return nil, nil
	}
	return op.txn.Read.Definition, op.txn.Read.CheckWrite()
}

// beginEdit is begin for an operation that needs a table. The schema counts only if it is to be merged.
func (op *operation) beginEdit(ctx context.Context, in Input, schema *types.Type) error {
	current, err := op.current()
	switch {
	case err != nil:
		return err
	case current == nil:
		return deltalog.ErrNoTable
	}
	return op.begin(ctx, in, schema, rewritesFiles)
}

// begin settles the definition of a table that is to take rows of a schema, and gets ready to write them.
func (op *operation) begin(ctx context.Context, in Input, schema *types.Type, r reach) error {
	current, err := op.current()
	if err != nil {
		return err
	}
	if current == nil && !op.dryRun {
		if in.Properties, err = op.Env.NewProperties(ctx, in.Properties); err != nil {
			return err
		}
	}
	table, err := op.define(in, schema, current, r)
	if err != nil {
		return err
	}
	if current == nil {
		err = op.checkFolder(ctx, in.Creation != nil, in.Once != nil)
	}
	if err == nil && in.Creation != nil {
		err = op.cluster(table, in.Creation.ClusterBy)
	}
	clustering, clusteringErr := op.clustering()
	if err = cmp.Or(err, clusteringErr); err == nil && (!current.Same(table) || in.Creation != nil) {
		err = table.CheckClustering(clustering)
	}
	if err == nil {
		op.rules, err = write.NewRules(table, op.Env.Zone, op.warn)
	}
	if err != nil {
		return err
	}
	if op.txn.Definition = table; r == rewritesFiles && current != nil {
		table = table.WithRowTracking()
	}
	op.scanner = scan.Scanner{Env: op.Env, Table: table}
	op.writer, err = op.newWriter(ctx)
	return err
}

func (op *operation) newWriter(ctx context.Context) (*write.Writer, error) {
	clustering, err := op.clustering()
	if err != nil {
		return nil, err
	}
	w, err := write.New(ctx, op.Env, op.scanner.Table, clustering)
	if err == nil {
		op.undo = append(op.undo, w.Discard)
	}
	return w, err
}

// define returns the table that is to take rows of a schema.
func (op *operation) define(in Input, schema *types.Type, current *protocol.Definition, r reach) (table *protocol.Definition, err error) {
	change := protocol.Change{Schema: schema, PartitionBy: in.PartitionBy, Properties: in.Properties, Replaces: r == replacesSchema}
	kept := current
	switch {
	case in.Creation != nil:
		change, kept = in.Creation.complete(change, current), nil
	case current == nil:
	case change.Replaces:
		change.Schema, kept = protocol.Inherit(schema, current.Schema), nil
	default:
		if change.Schema, change.PartitionBy = current.Schema, current.Metadata.PartitionColumns; in.MergeSchema {
			change.Schema = current.Evolve(schema)
		}
		if len(in.PartitionBy) > 0 && !slices.EqualFunc(in.PartitionBy, change.PartitionBy, strings.EqualFold) {
			return nil, errs.New(errs.ErrSchema, "the table is partitioned by %q, not by %q; only overwriting its schema changes that", change.PartitionBy, in.PartitionBy)
		}
	}
	if table, op.result.Warnings, err = current.Apply(change); err != nil || current.Same(table) {
		return table, err
	}
	if err := write.CheckChange(kept, table, op.Env.Zone); err != nil || current == nil || r >= replacesRows {
		return table, err
	}
	if added, _ := write.AddedConstraints(current, table); len(added) > 0 || table.TracksRows() && !current.TracksRows() {
		return nil, errs.New(errs.ErrInvalid, "a constraint or row tracking concerns the rows that the table has already, so add it by altering the table, or together with an overwrite")
	}
	return table, nil
}

// declare applies the input's DDL. As in Spark, a column is nullable unless that says otherwise.
func (op *operation) declare(in Input, replaces bool) (columnar.Stream, error) {
	current, err := op.current()
	if err != nil {
		return columnar.Stream{}, err
	}
	if in.TableID != "" && (current == nil || current.Metadata.ID != in.TableID) {
		return columnar.Stream{}, errs.New(errs.ErrNotFound, "the table has been deleted")
	}
	schema, kept := in.Rows.Schema.Bare().AsNullable(), types.StructOf()
	if current != nil && !replaces {
		kept = current.Schema
	} else {
		schema = protocol.StorableType(schema)
	}
	if strings.TrimSpace(in.Declared) == "" {
		return write.Convert(in.Rows, schema, op.Env.Zone)
	}
	declared, err := expr.ParseSchema(in.Declared)
	if err != nil {
		return columnar.Stream{}, err
	}
	given := len(schema.Fields)
	for _, f := range declared.Fields {
		i, err := schema.Find(f.Name)
		switch j := kept.Index(f.Name); {
		case j >= 0 && protocol.SuppliesValues(f) && !protocol.SupplySameValues(f, kept.Fields[j]):
			return columnar.Stream{}, errs.New(errs.ErrSchema, "column %q is declared with another default or generation than it has in the table", f.Name)
		case err == nil:
			schema.Fields[i] = f
		case j >= 0: // no misspelling, but a column that this input lacks
		case protocol.SuppliesValues(f):
			schema.Fields = append(schema.Fields, f)
		case current == nil || current.Schema.Index(f.Name) < 0:
			return columnar.Stream{}, fmt.Errorf("the declared schema does not fit the input: %w", err)
		}
	}
	if len(schema.Fields) > given && len(schema.Fields) == len(declared.Fields) { // only the declaration has an order for them all
		schema = declared
	}
	return write.Convert(in.Rows, schema, op.Env.Zone)
}

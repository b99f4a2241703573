package flow

import (
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/cdc"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/stream"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// columnsFor returns those that the batch's rows have in the target: the table's, the declared ones, and any that are new.
// Those that the table supplies are left out, unless a query gives them.
func (b *batch) columnsFor(feeds []*feed) (*types.Type, error) {
	declared, given := types.StructOf(), types.StructOf()
	if b.Columns != "" {
		var err error
		if declared, err = expr.ParseSchema(b.Columns); err != nil {
			return nil, b.Locate(err, b.At)
		}
	}
	for _, f := range feeds {
		given, _ = input.Roomier(given, f.own()) // types that do not fit fail as each is converted
	}
	all := protocol.MergeSchemas(protocol.MergeSchemas(b.Kept(""), declared), given)
	if _, err := all.FindAll(slices.Concat(b.Key, b.PartitionBy)); err != nil && len(feeds) > 0 {
		return nil, b.Locate(err, b.At)
	}
	for _, f := range declared.Fields { // a stream may bring the column later, and a view would only ever have NULL in it
		if b.Kind == syntax.MaterializedView && given.Index(f.Name) < 0 && (!protocol.SuppliesValues(f) || containsName(b.Key, f.Name)) {
			return nil, b.fail(b.At, "its query has no column %s; declared columns are matched by name, so give one that name with AS", types.QuoteName(f.Name))
		}
	}
	all = types.StructOf(slices.DeleteFunc(slices.Clone(all.Fields), func(f types.Field) bool {
		isHistory := b.Flows[0].CDC != nil && b.Flows[0].CDC.History && (strings.EqualFold(f.Name, cdc.StartColumn) || strings.EqualFold(f.Name, cdc.EndColumn))
		return (protocol.SuppliesValues(f) || isHistory) && given.Index(f.Name) < 0
	})...)
	for i, f := range all.Fields { // so that a NULL fails the first batch too before it is recorded
		if j := declared.Index(f.Name); j >= 0 && len(b.Kept("").Fields) == 0 {
			all.Fields[i].Nullable = declared.Fields[j].Nullable
		}
	}
	for _, f := range protocol.ChangeColumns {
		if all.Index(f.Name) >= 0 {
			return nil, b.fail(b.At, "%s belongs to the change feed of %s itself; give that column another name, or leave it out", f.Name, b.Text)
		}
	}
	return protocol.StorableType(all), nil
}

func (b *batch) properties(suffix string) map[string]string {
	properties := map[string]string{}
	if suffix != stream.StateSuffix {
		properties["delta.enableChangeDataFeed"] = "true"
	}
	if b.graph.DeletionVectors {
		properties["delta.enableDeletionVectors"] = "true"
	}
	for key, value := range b.Properties {
		if suffix == "" || strings.EqualFold(key, "delta.enableDeletionVectors") || strings.HasSuffix(key, "RetentionDuration") {
			properties[key] = value
		}
	}
	return properties
}

// change starts the one of a table, with its definition.
func (b *batch) change(suffix string, schema *types.Type, key []string) *stream.Change {
	c := b.Change(suffix, schema, key)
	c.Properties = b.properties(suffix)
	if suffix == "" {
		c.Declared, c.PartitionBy, c.Comment, c.ClusterBy = b.Columns, b.PartitionBy, b.Comment, b.ClusterBy
	}
	return c
}

// into converts rows to a change's columns, refuses NULLs that the table would, and adds them.
func (b *batch) into(c *stream.Change, from, to *types.Type) (func(columnar.Batch) error, error) {
	var next columnar.Batch
	rows, err := write.Convert(columnar.Produce(from, func(emit func(columnar.Batch) error) error { return emit(next) }), to.Bare().AsNullable(), b.graph.Options.TimeZone)
	if err != nil && len(b.Kept("").Fields) > 0 {
		err = stream.Broken("its rows no longer fit its table: %s", err.Error())
	}
	return func(some columnar.Batch) error {
		next = some
		return rows.Each(func(some columnar.Batch) error {
			for i, f := range to.Fields {
				if !f.Nullable && columnar.NullCount(some.Columns[i]) > 0 {
					return errs.New(errs.ErrConstraint, "the column %s is NOT NULL, but a row has no value for it", types.QuoteName(f.Name))
				}
			}
			if c.Key != nil {
				some = stream.Flagged(some, false)
			}
			return c.Add(some)
		})
	}, err
}

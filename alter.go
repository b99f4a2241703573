package tarn

import (
	"context"

	"github.com/tarn/tarn/internal/alter"
	"github.com/tarn/tarn/internal/dml"
)

// Alteration is one change to a table's definition, for [Table.Alter].
//
// A column is named as in SQL: "city", "address.city", or with backticks around a
// name that has dots or commas. The parts of arrays and maps are called element,
// key and value, as in "items.element.price".
type Alteration struct{ step alter.Step }

// Alter makes changes, in order, and commits all or none. No data file is
// written. If another writer commits first, it starts again by itself.
func (t *Table) Alter(ctx context.Context, changes ...Alteration) (*Result, error) {
	steps := make([]alter.Step, len(changes))
	for i, change := range changes {
		steps[i] = change.step
	}
	outcome, err := alter.Table(t.maintain).Alter(ctx, steps)
	return t.result("alter", dml.Result{Outcome: outcome}, err)
}

// AddColumn adds a column or field, last in its struct and NULL in the rows that
// are there. The definition is a type in Spark's DDL, and may end with COMMENT 'text'.
func AddColumn(column, definition string) Alteration {
	return Alteration{alter.AddColumn(column, definition)}
}

// RenameColumn gives a column or field a new name. The table needs column
// mapping: set the property delta.columnMapping.mode to name.
func RenameColumn(column, name string) Alteration {
	return Alteration{alter.RenameColumn(column, name)}
}

// DropColumn removes a column or field, whose values stay in the old files. The table needs column mapping.
func DropColumn(column string) Alteration { return Alteration{alter.DropColumn(column)} }

// MoveColumn puts a column or field behind another of the same struct, or first if after is "".
func MoveColumn(column, after string) Alteration { return Alteration{alter.MoveColumn(column, after)} }

// WidenColumn changes a type to one that holds all its values, such as INT to
// BIGINT. The table needs the property delta.enableTypeWidening.
func WidenColumn(column, newType string) Alteration {
	return Alteration{alter.WidenColumn(column, newType)}
}

// CommentColumn sets the comment of a column or field. An empty one is none.
func CommentColumn(column, comment string) Alteration {
	return Alteration{alter.CommentColumn(column, comment)}
}

// CommentTable sets the table's comment. An empty one is none.
func CommentTable(comment string) Alteration { return Alteration{alter.CommentTable(comment)} }

// SetDefault sets the SQL expression that gives a column's value to new rows that lack it. An empty one is none.
func SetDefault(column, expression string) Alteration {
	return Alteration{alter.SetDefault(column, expression)}
}

// DropNotNull lets a column or field be NULL.
func DropNotNull(column string) Alteration { return Alteration{alter.DropNotNull(column)} }

// SetProperty sets a table property. One that starts with "delta." is checked, and adds the feature that it needs.
func SetProperty(key, value string) Alteration { return Alteration{alter.SetProperty(key, value)} }

// UnsetProperty removes a table property.
func UnsetProperty(key string) Alteration { return Alteration{alter.UnsetProperty(key)} }

// AddConstraint adds a SQL condition that must be true, and not NULL, of every
// row. It reads the rows that are there, and fails with [ErrConstraint] if one breaks it.
func AddConstraint(name, condition string) Alteration {
	return Alteration{alter.AddConstraint(name, condition)}
}

// DropConstraint removes a constraint.
func DropConstraint(name string) Alteration { return Alteration{alter.DropConstraint(name)} }

// EnableFeature adds a feature to the table's protocol, such as "timestampNtz".
// That cannot be undone, and shuts out the engines that lack it. A feature that
// has a property, such as the change feed, is turned on with [SetProperty] instead.
func EnableFeature(name string) Alteration { return Alteration{alter.EnableFeature(name)} }

// ClusterBy records up to four columns by which engines should cluster a table that has no partitions. It moves no rows.
func ClusterBy(columns ...string) Alteration { return Alteration{alter.ClusterBy(columns)} }

// SetDomainMetadata stores an application's own text in the table, for
// [Snapshot.DomainMetadata]. The table needs the feature domainMetadata.
func SetDomainMetadata(domain, configuration string) Alteration {
	return Alteration{alter.SetDomain(domain, &configuration)}
}

// RemoveDomainMetadata removes what [SetDomainMetadata] has stored.
func RemoveDomainMetadata(domain string) Alteration { return Alteration{alter.SetDomain(domain, nil)} }

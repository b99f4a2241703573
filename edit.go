package tarn

import (
	"context"

	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/errs"
)

// Assignment gives a value to a column. Make one with [Set].
type Assignment struct{ dml dml.Assignment }

// Set assigns a Spark SQL expression, or DEFAULT, to a column or to a field within structs, such as
// address.city. The args are the values of its ? markers. The result is cast to the column's type
// as by CAST, except that the fields of structs match by name.
func Set(column, expression string, args ...any) Assignment {
	return Assignment{dml.Assignment{Column: column, Value: dml.SQL{Text: expression, Args: args}}}
}

func clause(action dml.Action, condition string, set []Assignment, args []any) dml.Clause {
	c := dml.Clause{Action: action, Condition: dml.SQL{Text: condition, Args: args}}
	for _, a := range set {
		c.Set = append(c.Set, a.dml)
	}
	return c
}

// UpdateOptions control [Table.Update].
type UpdateOptions struct {
	// Where is a Spark SQL condition. The default is every row.
	Where string
	// Args are the values of the ? markers in Where.
	Args []any
	// These mean what they do in [WriteOptions].
	Txn    *Txn
	DryRun bool
}

// Update sets columns of the rows that match, in one commit. Every expression sees the row as it was.
// Generated columns are computed again. It costs and conflicts as [MergeBuilder.Run] does.
func (t *Table) Update(ctx context.Context, set []Assignment, options *UpdateOptions) (*Result, error) {
	o := orDefault(options)
	result, err := t.dml.Edit(ctx, dml.Edit{Clause: clause(dml.Update, o.Where, set, o.Args), Once: o.Txn.action(), DryRun: o.DryRun})
	return t.result("update", result, err)
}

// DeleteOptions control [Table.Delete].
type DeleteOptions struct {
	// Args are the values of the ? markers in the condition.
	Args []any
	// These mean what they do in [WriteOptions].
	Txn    *Txn
	DryRun bool
}

// Delete removes the rows for which a Spark SQL condition is true, in one commit. To remove all, pass "true".
// A condition on partition columns alone reads no data. Otherwise it costs and conflicts as [MergeBuilder.Run] does.
func (t *Table) Delete(ctx context.Context, where string, options *DeleteOptions) (*Result, error) {
	if where == "" {
		return nil, t.fail("delete", errs.New(errs.ErrInvalid, `the condition is empty; "true" deletes every row`))
	}
	o := orDefault(options)
	result, err := t.dml.Edit(ctx, dml.Edit{Clause: clause(dml.Delete, where, nil, o.Args), Once: o.Txn.action(), DryRun: o.DryRun})
	return t.result("delete", result, err)
}

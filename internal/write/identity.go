package write

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// identityColumn numbers the rows of one change.
type identityColumn struct {
	protocol.Identity
	column int
	name   string
	used   bool
}

// supply returns the given values, or the next ones if they are nil.
func (id *identityColumn) supply(given arrow.Array, rows int) (arrow.Array, error) {
	if given != nil && rows > 0 && !id.AllowsGiven {
		return nil, errs.New(errs.ErrConstraint, "column %s is GENERATED ALWAYS AS IDENTITY, so new rows cannot bring values for it; leave it out", types.QuoteName(id.name))
	}
	if given != nil || rows == 0 {
		return cmp.Or(given, columnar.Nulls(types.Of(types.Long), 0)), nil
	}
	// The last value need not lie on the column's steps, since engines can set it from values that rows brought.
	first, step := big.NewInt(id.Start), big.NewInt(id.Step)
	if id.Last != nil && cmp.Compare(*id.Last, id.Start)*step.Sign() >= 0 {
		steps := new(big.Int).Sub(big.NewInt(*id.Last), first)
		steps.Quo(steps, step)
		first.Add(first, steps.Mul(steps.Add(steps, big.NewInt(1)), step))
	}
	last := new(big.Int).Mul(step, big.NewInt(int64(rows-1)))
	if !last.Add(last, first).IsInt64() {
		return nil, errs.New(errs.ErrConstraint, "the identity column %s has run out of values", types.QuoteName(id.name))
	}
	values := make([]int64, rows)
	for i := range values {
		values[i] = first.Int64() + int64(i)*id.Step
	}
	id.Last, id.used = new(last.Int64()), true
	return columnar.FromInts(types.Of(types.Long), values, nil), nil
}

// Identities returns the positions of the identity columns.
func (r *Rules) Identities() (columns []int) {
	for _, id := range r.identities {
		columns = append(columns, id.column)
	}
	return columns
}

// Numbered returns the table's definition with the identity values that have been used. The commit must record it.
func (r *Rules) Numbered() (*protocol.Definition, error) {
	if !slices.ContainsFunc(r.identities, func(id *identityColumn) bool { return id.used }) {
		return r.table, nil
	}
	change, fields := r.table.Unchanged(), slices.Clone(r.table.Schema.Fields)
	for _, id := range r.identities {
		fields[id.column] = id.Record(fields[id.column])
	}
	change.Schema = types.StructOf(fields...)
	table, _, err := r.table.Apply(change)
	return table, err
}

// Rehearsal returns rules that generate the same values as r would now, and leave r as it is.
// Its defaults are evaluated anew, since they may tell the time.
func (r *Rules) Rehearsal() *Rules {
	rehearsal := *r
	rehearsal.identities, rehearsal.defaults = nil, defaultsOf(r.table.Schema, r.zone)
	for _, id := range r.identities {
		rehearsal.identities = append(rehearsal.identities, new(*id))
	}
	return &rehearsal
}

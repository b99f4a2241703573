package expr

import (
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// operands are the evaluated arguments of a function.
type operands struct {
	rows  int
	args  []arrow.Array
	valid columnar.Validity // no argument that must have a value is null
	live  columnar.Validity // valid, and the result matters
	*allowance
}

type kernel = func(operands) (arrow.Array, error)

// strict makes a node that is NULL wherever an argument is. As in Spark, a later
// argument is not evaluated for rows where an earlier one is NULL.
func strict(t *types.Type, args []*node, compute kernel) *node {
	return strictIn(len(args), t, args, compute)
}

// manyArguments is how many may be held at once without counting their memory.
const manyArguments = 16

// strictIn is strict in only the first few arguments. The kernel sees the nulls of the others.
func strictIn(required int, t *types.Type, args []*node, compute kernel) *node {
	if slices.ContainsFunc(args[:required], (*node).isNullConstant) {
		return nullConstant(t)
	}
	args = slices.Clone(args) // binders reuse theirs
	return fold(&node{typ: t, args: args, eval: func(s scope) (_ arrow.Array, err error) {
		o := operands{rows: 1, args: make([]arrow.Array, len(args)), allowance: s.allowance}
		for i, arg := range args {
			if o.args[i], err = arg.eval(s); err != nil {
				return nil, err
			}
			if o.rows = max(o.rows, o.args[i].Len()); i < required {
				valid := validityOf(o.args[i], s.Rows)
				o.valid, s = o.valid.And(valid), s.only(valid)
			}
			if i >= manyArguments && s.spend(8*o.args[i].Len()) != nil {
				return nil, errTooCostly
			}
		}
		if o.live = s.live; o.rows < s.Rows { // one value, which matters if any row does
			o.valid, o.live = columnar.Validity{o.valid.At(0)}, columnar.Validity{s.anyLive()}
		}
		return compute(o)
	}})
}

// cell is one value of any type.
type cell struct {
	*columnar.View
	at int
}

func (c cell) isNull() bool           { return !c.Valid.At(c.at) }
func (c cell) value() types.Value     { return c.Value(c.at) }
func (c cell) size() int              { return c.SizeOfRows(c.at, c.at+1) }
func (c cell) compare(other cell) int { return c.Compare(c.at, other.View, other.at) }

// length counts the elements of an array or the entries of a map.
func (c cell) length() int {
	from, to := c.Span(c.at)
	return to - from
}

// part returns an array's element (child 0), a map's key or value (child 0 or 1), or a struct's field (i is 0).
func (c cell) part(child, i int) cell {
	from, _ := c.Span(c.at)
	return cell{c.Children[child], from + i}
}

// parts returns all of an array's elements, or all of a map's keys or values.
func (c cell) parts(child int) []cell {
	parts := make([]cell, c.length())
	for i := range parts {
		parts[i] = c.part(child, i)
	}
	return parts
}

// output receives the results of a function.
type output struct {
	*columnar.Builder
	*allowance
}

func (o output) child(i int) output { return output{o.Children[i], o.allowance} }

func (o output) put(v types.Value) error {
	o.Append(v)
	return o.spend(len(v.Text))
}

func (o output) null() error {
	o.AppendNull()
	return nil
}

func (o output) copy(cells ...cell) error {
	for _, c := range cells {
		if err := o.spend(c.size()); err != nil {
			return err
		}
		o.AppendFrom(c.View, c.at)
	}
	return nil
}

// array adds an array of these elements.
func (o output) array(elements []cell) error {
	defer o.EndNested()
	return o.child(0).copy(elements...)
}

// collect makes an array of some values, among which a zero cell is NULL.
func collect(t *types.Type, cells []cell, a *allowance) (arrow.Array, error) {
	out := output{columnar.NewBuilder(t), a}
	for _, c := range cells {
		if c.View == nil {
			out.AppendNull()
		} else if err := out.copy(c); err != nil {
			return nil, err
		}
	}
	return out.Finish()
}

// cellFunc adds exactly one value to out.
type cellFunc func(args []cell, out output) error

// perCell is strictIn for a function of one row's values, of any types.
func perCell(required int, t *types.Type, args []*node, f cellFunc) *node {
	args = slices.Clone(args)
	return strictIn(required, t, args, func(o operands) (arrow.Array, error) {
		cells, strides := make([]cell, len(args)), make([]int, len(args))
		for i, arg := range args {
			cells[i].View, strides[i] = columnar.ViewOf(arg.typ, o.args[i]), stride(o.args[i].Len())
		}
		// A large constant is searched again for every row, without being part of the batch.
		repeated := 0
		for i, c := range cells {
			if strides[i] == 0 && c.size() > foldAllowance {
				repeated += c.size() / 64
			}
		}
		out := output{columnar.NewBuilder(t), o.allowance}
		for row := range o.rows {
			if !o.live.At(row) {
				out.AppendNull()
				continue
			}
			for i := range cells {
				cells[i].at = row & strides[i]
			}
			if err := f(cells, out); err != nil {
				return nil, err
			}
			if err := o.work(repeated); err != nil {
				return nil, err
			}
		}
		return out.Finish()
	})
}

// row is the arguments of one call, none of them nested or NULL.
type row struct {
	cells []cell
	zone  *time.Location
	*allowance
}

func (r row) text(i int) string   { return r.cells[i].value().Text }
func (r row) int(i int) int       { return int(r.long(i)) }
func (r row) long(i int) int64    { return r.cells[i].value().Int }
func (r row) float(i int) float64 { return r.cells[i].value().Float }

type rowFunc func(r row) (types.Value, error)

// rowwise is strict for a function of single values.
func (b *binder) rowwise(t *types.Type, args []*node, f rowFunc) *node {
	zone := b.zone()
	return perCell(len(args), t, args, func(args []cell, out output) error {
		result, err := f(row{args, zone, out.allowance})
		if err != nil {
			return err
		}
		return out.put(result)
	})
}

// perValue is strict for a function of one value that is not nested.
func perValue(t *types.Type, arg *node, f valueFunc) *node {
	convert := eachValue(arg.typ, t, f)
	return strict(t, []*node{arg}, func(o operands) (arrow.Array, error) { return convert(o.args[0], o.live) })
}

func okText(s string) (types.Value, error)          { return types.TextValue(s), nil }
func okInt[T int | int64](v T) (types.Value, error) { return types.IntValue(int64(v)), nil }
func okFloat(v float64) (types.Value, error)        { return types.FloatValue(v), nil }
func okBool(v bool) (types.Value, error)            { return types.BoolValue(v), nil }
func okNull() (types.Value, error)                  { return types.Value{}, nil }

// Package syntax parses scripts of delta-spark's statements.
package syntax

import (
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/expr"
)

// Expr is an expression. Its extras are *Call, *Subquery and *Star.
type Expr = *expr.Syntax

// Name is a name and its offset.
type Name struct {
	Text string
	At   int
}

// Query is a body with the clauses that any may have.
type Query struct {
	// Script is the text that offsets are in.
	Script  string
	At, End int
	// Places are those between At and End.
	Places    []Place
	With      []CommonTable
	Recursive bool
	// Body is a *Select, *SetOperation, *Values, *Query or *Native.
	Body          any
	OrderBy       []Order
	Limit, Offset Expr
}

// CommonTable is one entry of WITH.
type CommonTable struct {
	Name    Name
	Columns []Name
	Query   *Query
}

// Order is one key of ORDER BY. Without an expression it is ALL.
type Order struct {
	Expr                   Expr
	Descending, NullsFirst bool
}

// Select is one block.
type Select struct {
	Distinct bool
	Items    []Item
	From     Relation
	Where    Expr
	// WhereText is as the user wrote it.
	WhereText string
	GroupAll  bool
	GroupBy   []Grouping
	Having    Expr
	Windows   map[string]*Window
	Qualify   Expr
}

// Item is one entry of a SELECT list.
type Item struct {
	Expr    Expr
	Aliases []Name
	// Text is as the user wrote it.
	Text string
}

// Grouping is one expression or, if Kind is set, a list: "(", "ROLLUP", "CUBE" or "GROUPING SETS".
type Grouping struct {
	Expr  Expr
	Text  string
	Kind  string
	Parts []Grouping
	// Keys are those that GROUP BY lists before GROUPING SETS.
	Keys []Grouping
}

// SetOperation is UNION, INTERSECT or EXCEPT of two bodies.
type SetOperation struct {
	Operator    string
	All         bool
	Left, Right any
	At          int
}

// Values is an inline table.
type Values struct{ Rows [][]Expr }

// Native is a query that is not Spark's, and may be the engine's own.
type Native struct {
	Pieces []Piece
	// Err is why it is not Spark's.
	Err error
	// Function is set if that was a lambda given to this function.
	Function Name
}

// Piece is some text of a native query, or else a relation or value within it.
type Piece struct {
	Text     string
	Relation Relation
	Value    Expr
}

// Relation is a *Table, *TableFunction, *Derived, *Aliased, *Join, *LateralView, *Sample, *Pivot or *Unpivot.
type Relation any

// TableKind is how a table is spelt.
type TableKind uint8

// The spellings.
const (
	Named   TableKind = iota // orders
	Delta                    // delta.`path`
	Parquet                  // parquet.`path`
	Quoted                   // 'path'
)

// Table names a table, view or file, and perhaps an earlier version.
type Table struct {
	Kind TableKind
	Name
	Version, Time Expr
	// Source is set in a pipeline, for STREAM, read_files and LIVE.name, none of which is a common table.
	Source *Source
	// Span includes a version or STREAM, and no alias.
	Span Span
	// IsCommon says that a common table has its name, and LacksAlias that it could have one there.
	IsCommon, LacksAlias bool
}

// Qualifier returns the last part of a name, which stands for the table unless it has an alias. A path has none.
func (t *Table) Qualifier() string {
	if t.Kind != Named {
		return ""
	}
	return t.Text[strings.LastIndexByte(t.Text, '.')+1:]
}

// TableFunction is a call that gives rows.
type TableFunction struct{ *Call }

// Derived is a query within FROM.
type Derived struct{ *Query }

// Aliased renames a relation, and perhaps its columns.
type Aliased struct {
	Relation Relation
	Name     Name
	Columns  []Name
}

// Join is of the kind INNER, LEFT, RIGHT, FULL, SEMI or ANTI.
type Join struct {
	Kind             string
	Natural, Lateral bool
	Left, Right      Relation
	On               Expr
	Using            []Name
	At               int
}

// LateralView adds a generator's columns to a relation.
type LateralView struct {
	// Relation is nil without FROM.
	Relation  Relation
	Generator *Call
	Outer     bool
	Name      Name
	Columns   []Name
}

// Sample is TABLESAMPLE.
type Sample struct {
	Relation     Relation
	Amount, Seed Expr
	Percent      bool
}

// Pivot makes a column of each aggregate for each value.
type Pivot struct {
	Relation           Relation
	Aggregates, Values []Item
	Column             Expr
}

// Unpivot makes a row of each of some columns.
type Unpivot struct {
	Relation    Relation
	KeepNulls   bool
	Value, Name Name
	Columns     []Item
}

// Call is that of any function that row expressions lack: an aggregate, a window function, a generator, or the engine's own.
type Call struct {
	Name Name // in lower case
	Args []Expr
	// Labels has the name of each argument that has one.
	Labels                []string
	Distinct, IgnoreNulls bool
	// OrderBy is within the brackets, or that of WITHIN GROUP.
	OrderBy []Order
	Filter  Expr
	Over    *Window
}

// Generators are the functions that make several rows of one.
var Generators = strings.Fields("explode explode_outer posexplode posexplode_outer inline inline_outer stack unnest")

// IsGenerator reports whether the function is among those.
func (c *Call) IsGenerator() bool { return slices.Contains(Generators, c.Name.Text) }

// Window is what follows OVER.
type Window struct {
	// Base names one of the block's.
	Base        Name
	PartitionBy []Expr
	OrderBy     []Order
	// Unit is ROWS or RANGE, if there is a frame.
	Unit     string
	From, To Bound
}

// Bound is one end of a frame: keywords, which may follow an amount.
type Bound struct {
	Amount Expr
	Words  string
}

// Subquery is a scalar one, unless it follows EXISTS, or some values and IN.
type Subquery struct {
	Query  *Query
	Exists bool
	In     []Expr
}

// Star is * or qualifier.*.
type Star struct {
	Qualifier Expr
	Except    []Name
	// End is the offset after the *.
	End int
}

// SelectAll returns the query for all of a relation.
func SelectAll(script string, at int, from Relation) *Query {
	return &Query{Script: script, At: at, Body: &Select{Items: []Item{{Expr: expr.NewExtra(&Star{}, at)}}, From: from}}
}

// IsAll reports whether a block gives just the rows of its FROM.
func (s *Select) IsAll() bool {
	star, isStar := s.Items[0].Expr.Extra().(*Star)
	return isStar && star.Qualifier == nil && star.Except == nil && len(s.Items) == 1 && s.Items[0].Aliases == nil &&
		!s.Distinct && s.Where == nil && !s.GroupAll && s.GroupBy == nil && s.Having == nil && s.Qualify == nil
}

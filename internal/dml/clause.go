package dml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// SQL is an expression, and the values of its ? markers.
type SQL struct {
	Text string
	Args []any
}

// Assignment gives a value to a column, or to a field within structs.
type Assignment struct {
	Column string
	Value  SQL
}

// Action is what becomes of a row.
type Action string

// The actions, in the words of a table's history.
const (
	Update Action = "update"
	Delete Action = "delete"
	Insert Action = "insert"
	ignore Action = ""
)

// Clause is an action on the rows that meet a condition, or on all if that is empty.
type Clause struct {
	Action    Action
	Condition SQL
	Set       []Assignment
	// All gives each column the value of the source's column of the same name.
	All bool
}

// scope is what an operation's expressions can read. Its schema is the scanner's and then the source's.
type scope struct {
	schema         *types.Type
	target, source expr.Relation
	env            expr.Env
	// evolves says that the table may have fields that the source lacks.
	evolves bool
}

func (op *operation) newScope(source *types.Type) *scope {
	stored := op.scanner.Table.Schema
	return &scope{
		schema: types.StructOf(slices.Concat(stored.Fields, source.Fields)...),
		target: expr.Relation{Schema: op.txn.Definition.Schema},
		source: expr.Relation{Schema: source, First: len(stored.Fields)},
		env:    expr.Env{Zone: op.Env.Zone, Now: op.now},
	}
}

func (s *scope) envFor(sql SQL) expr.Env {
	env := s.env
	env.Args, env.Relations = sql.Args, []expr.Relation{s.target, s.source}
	return env
}

// condition returns nil for an empty one.
func (s *scope) condition(sql SQL) (*expr.Expr, error) {
	if sql.Text == "" && len(sql.Args) == 0 {
		return nil, nil
	}
	return expr.Condition(sql.Text, s.schema, s.envFor(sql))
}

// sides returns the target's and the source's among some columns, each once.
func (s *scope) sides(columns ...[]int) (target, source []int) {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(columns...))))
	first, _ := slices.BinarySearch(all, s.source.First)
	return all[:first:first], all[first:]
}

// step is a compiled clause.
type step struct {
	action    Action
	condition *expr.Expr
	// set has a setter or nil for each of the table's columns.
	set []*setter
}

func (op *operation) compileAll(s scope, clauses []Clause, kind string) (steps []*step, err error) {
	for i, c := range clauses {
		st, err := op.compile(&s, c)
		if err == nil && st.condition == nil && i < len(clauses)-1 {
			err = errs.New(errs.ErrInvalid, "only the last one may lack a condition")
		}
		if err != nil {
			return nil, fmt.Errorf("%s clause %d: %w", kind, i+1, err)
		}
		steps = append(steps, st)
	}
	return steps, nil
}

func (op *operation) compile(s *scope, c Clause) (st *step, err error) {
	st = &step{action: c.Action, set: make([]*setter, len(s.target.Schema.Fields))}
	if st.condition, err = s.condition(c.Condition); err != nil || c.Action == Delete {
		return st, err
	}
	if c.All {
		st.set, err = s.setAll(write.Conversion{Zone: op.Env.Zone, Casts: true, NeedsAllFields: !s.evolves})
		return st, err
	}
	if len(c.Set) == 0 {
		return nil, errs.New(errs.ErrInvalid, "no column is set")
	}
	for _, a := range c.Set {
		if err := op.assign(s, st, a); err != nil {
			return nil, fmt.Errorf("setting %s: %w", a.Column, err)
		}
	}
	return st, nil
}

// setAll returns the setters that take the source's columns.
func (s *scope) setAll(how write.Conversion) (set []*setter, err error) {
	set = make([]*setter, len(s.target.Schema.Fields))
	for c, f := range s.target.Schema.Fields {
		i := s.source.Schema.Index(f.Name)
		if i < 0 && how.NeedsAllFields && !protocol.SuppliesValues(f) {
			return nil, errs.New(errs.ErrSchema, "the source has no column %s; set the columns one by one, or merge the schema", types.QuoteName(f.Name))
		}
		if i < 0 {
			continue
		}
		given := s.source.Schema.Fields[i].Type
		convert, err := how.Plan(given, f.Type, []string{f.Name})
		if err != nil {
			return nil, err
		}
		set[c] = &setter{typ: f.Type, given: given, value: expr.Column(s.schema, s.source.First+i).Then(f.Type, convert)}
	}
	return set, nil
}

// pathOf returns the names that lead to what an assignment sets.
func pathOf(a Assignment, target expr.Relation) ([]string, error) {
	paths, err := types.ParsePaths(a.Column)
	if err != nil {
		return nil, err
	}
	if len(paths) > 1 {
		return nil, errs.New(errs.ErrInvalid, "that is several columns; a name with a comma goes in `backticks`")
	}
	if path := paths[0]; len(path) > 1 && target.IsCalled(path[0]) && (target.Schema.Index(path[1]) >= 0 || target.Schema.Index(path[0]) < 0) {
		return path[1:], nil
	}
	return paths[0], nil
}

func (op *operation) assign(s *scope, st *step, a Assignment) error {
	path, err := pathOf(a, s.target)
	if err != nil {
		return err
	}
	fields, err := s.target.Schema.Along(path)
	if err != nil {
		return err
	}
	at := &setter{typ: s.target.Schema, fields: st.set}
	for i, f := range fields {
		if at.typ.Kind != types.Struct {
			return errs.New(errs.ErrSchema, "a part of an array or map cannot be set alone")
		}
		next := &at.fields[at.typ.Index(f.Name)]
		if *next != nil && (i == len(fields)-1 || (*next).value != nil) {
			return errs.New(errs.ErrInvalid, "it is set twice")
		}
		if *next == nil {
			*next = &setter{typ: f.Type, fields: make([]*setter, len(f.Type.Fields))}
		}
		at = *next
	}
	column := s.target.Schema.Index(path[0])
	if st.action == Update && slices.Contains(op.rules.Identities(), column) {
		return errs.New(errs.ErrConstraint, "an identity column cannot be updated")
	}
	var value *expr.Expr
	if len(path) == 1 && strings.EqualFold(strings.TrimSpace(a.Value.Text), "default") && s.schema.Index("default") < 0 {
		if value, err = op.rules.Default(column); err == nil && value == nil && protocol.SuppliesValues(fields[0]) {
			st.set[column] = nil
			return nil
		}
		a.Value.Text = "NULL"
	}
	if err == nil && value == nil {
		value, err = expr.Compile(a.Value.Text, s.schema, s.envFor(a.Value))
	}
	if err != nil {
		return err
	}
	convert, err := write.Conversion{Zone: op.Env.Zone, Casts: true, Rounds: true, NeedsAllFields: !s.evolves}.Plan(value.Type(), at.typ, path)
	at.value = value.Then(at.typ, convert)
	return err
}

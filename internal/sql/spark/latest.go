package spark

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/types"
)

// stored returns a query for the table's rows within the bounds, with the columns that it is to have.
func (u *upsert) stored() string {
	if u.read == nil && !u.isDefined {
		return sparksql.Nothing(u.schema)
	}
	from := u.schema
	if !u.isDefined {
		from = u.read.Schema
	}
	return fmt.Sprintf("SELECT * FROM (SELECT %s FROM %s) t WHERE %s", sparksql.As(sparksql.StoreRow("", from, u.schema), u.schema.Names()), NameOf(u.table.Env), sparksql.All(u.bounds...))
}

// overlay is a column of a newer row, with the older one's fields for any that the source lacks.
func (u *upsert) overlay(older, newer string, f types.Field) string {
	return sparksql.Overlay(sparksql.Field(older, f.Name), sparksql.Field(newer, f.Name), f.Type, u.columns([]string{f.Name}).Fields[0].Type)
}

// keeps is true if a newer row leaves some of the given columns as an older one has them.
func (u *upsert) keeps(older, newer string, given []types.Field) string {
	var same []string
	for _, f := range given {
		same = append(same, sparksql.Identical(sparksql.Field(older, f.Name), u.overlay(older, newer, f), u.columns([]string{f.Name}).Fields[0].Type))
	}
	return sparksql.All(same...)
}

// sequenceOf is one value for all of the sequence's columns.
func (u *upsert) sequenceOf(row string) string {
	fields := sparksql.Fields(row, u.SequenceBy)
	if len(fields) == 1 {
		return fields[0]
	}
	return sparksql.Struct(fields, u.SequenceBy)
}

// latest is the MERGE that keeps each key's newest row.
func (u *upsert) latest() merging {
	differs, deletes, updates := "NOT "+u.keeps("t", "s", u.given.Fields), "s."+deleteColumn, "NOT s."+deleteColumn+" AND "
	if len(u.SequenceBy) == 0 {
		updates += differs
	} else {
		given, stored := u.sequenceOf("s"), u.sequenceOf("t")
		tie := sparksql.Fail("a row of the input differs from the stored one that has the same key and sequence, so it is unclear which is newer: ", sparksql.Fields("s", slices.Concat(u.Key, u.SequenceBy))...)
		deletes += fmt.Sprintf(" AND (%s >= %s) IS NOT FALSE", given, stored)
		updates = fmt.Sprintf("CASE WHEN s.%s THEN false WHEN %s <=> %s THEN IF(%s, %s, false) ELSE (%[2]s > %[3]s) IS NOT FALSE END", deleteColumn, given, stored, differs, tie)
	}
	var set []string
	for _, f := range u.given.Fields {
		set = append(set, sparksql.Field("t", f.Name)+" = "+u.overlay("t", "s", f))
	}
	names, same := u.given.Names(), u.sameKey("s")
	m := merging{source: u.source, on: strings.Join(append([]string{same}, u.bounds...), " AND "), clauses: []string{
		"MATCHED AND " + deletes + " THEN DELETE",
		"MATCHED AND " + updates + " THEN UPDATE SET " + sparksql.List(set),
		fmt.Sprintf("NOT MATCHED AND NOT s.%s THEN INSERT (%s) VALUES (%s)", deleteColumn, sparksql.Names(names), sparksql.List(sparksql.Fields("s", names))),
	}}
	join, isMissing := "LEFT", "s."+deleteColumn+" IS NULL"
	if u.DeleteMissing {
		join, m.clauses = "FULL", append(m.clauses, "NOT MATCHED BY SOURCE THEN DELETE")
	}
	m.countFrom = fmt.Sprintf("%s s %s JOIN (SELECT *, true AS %s FROM (%s)) t ON %s", u.source, join, storedColumn, u.stored(), same)
	matched := func(condition string) string {
		return fmt.Sprintf("count_if(IF(t.%s AND NOT %s, %s, false))", storedColumn, isMissing, condition)
	}
	m.counts = []string{fmt.Sprintf("count_if(t.%s IS NULL AND NOT s.%s)", storedColumn, deleteColumn), matched(updates), matched(deletes) + " + count_if(" + isMissing + ")"}
	return m
}

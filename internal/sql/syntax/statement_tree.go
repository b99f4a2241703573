package syntax

import "github.com/tarn/tarn"

// Statement is one of a script's.
type Statement struct {
	Script string
	// Number counts from 1, and is 0 if the script has no other.
	Number, At, End int
	// Body is a *Query or one of the types below.
	Body any
	// Fragments are all that the body holds.
	Fragments []*Fragment
	Places    []Place
}

// Fragment is an expression that the library takes as text. Its markers are all ?, and each character is where it was.
type Fragment struct {
	Expr Expr
	Text string
	Args []any
	At   int
	// Subquery is the offset of its first, or 0.
	Subquery int
}

// Create is CREATE TABLE or REPLACE TABLE.
type Create struct {
	Table                         *Table
	IfMissing, Replace, MustExist bool
	Columns                       string // in DDL
	PartitionBy, ClusterBy        []string
	Properties                    map[string]string
	Location, Comment             string
	Query                         *Query
	// Clone, if set, is the source.
	Clone   *Table
	Shallow bool
}

// CreateView is for a temporary one.
type CreateView struct {
	CommonTable
	IfMissing, Replace bool
}

// Drop is DROP TABLE or DROP VIEW.
type Drop struct {
	Table            *Table
	IsView, IfExists bool
}

// Schema is CREATE SCHEMA or DROP SCHEMA. IfNeeded stands for IF NOT EXISTS, or IF EXISTS.
type Schema struct {
	Name
	Drop, IfNeeded, Cascade bool
	Location, Comment       string
}

// Use is USE. What is the word before the name, if any.
type Use struct {
	Name
	What string
}

// Insert is INSERT INTO or INSERT OVERWRITE.
type Insert struct {
	Table             *Table
	Overwrite, ByName bool
	// Named are all the columns in PARTITION, and Partition those that are given one value.
	Named        []Name
	Partition    []Assignment
	Columns      []Name
	ReplaceWhere *Fragment
	Query        *Query
}

// Assignment gives a value to a column or field.
type Assignment struct {
	Path  []string
	At    int
	Value *Fragment
}

// Edit is UPDATE or, without assignments, DELETE or TRUNCATE.
type Edit struct {
	Table *Table
	Alias string
	Set   []Assignment
	Where *Fragment
	With  []CommonTable
}

// Merge is MERGE INTO.
type Merge struct {
	Table              *Table
	Alias, SourceAlias string
	Evolve             bool
	Source             *Query
	On                 *Fragment
	Clauses            []Clause
}

// Clause is one WHEN of a merge. With neither Delete nor Set it stores all columns.
type Clause struct {
	Matched, BySource, Delete bool
	Condition                 *Fragment
	Set                       []Assignment
}

// Alter is ALTER TABLE or COMMENT ON.
type Alter struct {
	Table       *Table
	Changes     []Change
	DropFeature string
	// ReadsRows says that the rows must be checked against a constraint.
	ReadsRows bool
}

// Change is left out if the table lacks the column or property that it names.
type Change struct {
	tarn.Alteration
	IfColumn   []string
	IfProperty string
}

// Optimize is OPTIMIZE or REORG.
type Optimize struct {
	Table       *Table
	Where       *Fragment
	ZOrderBy    []string
	Full, Purge bool
}

// Vacuum is VACUUM.
type Vacuum struct {
	Table  *Table
	Hours  Expr
	DryRun bool
}

// Restore is to the table's version or time.
type Restore struct{ Table *Table }

// Convert is CONVERT TO DELTA.
type Convert struct {
	Table       *Table
	PartitionBy string // in DDL
}

// Show is DESCRIBE or SHOW. What is "table", "query", "history", "detail", or the word after SHOW.
type Show struct {
	What  string
	Table *Table
	Query *Query
	Limit Expr
	Key   string
	// In and Like narrow a list of names.
	In, Like string
}

// Explain is EXPLAIN.
type Explain struct{ Body any }

// Set changes a setting of the session.
type Set struct{ Key, Value Name }

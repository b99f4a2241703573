// Package flow checks a pipeline's graph, and brings its datasets up to date.
package flow

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/storage"
)

// Definition is a pipeline as it was declared.
type Definition struct {
	Name string
	// Storage is a path or a URL. Relative paths start at Dir.
	Storage, Dir string
	// Schema is where the tables are listed in Catalogs, if anywhere.
	Schema          string
	Catalogs        *catalog.Catalogs
	DeletionVectors bool
	// Engine is the address of a Spark Connect server, or "".
	Engine   string
	Datasets []Declared[syntax.Dataset]
	Flows    []Declared[syntax.Flow]
	Options  tarn.Options
}

// Step is a Go function that a query's rows pass through.
type Step = func(context.Context, arrow.RecordBatch) (arrow.RecordBatch, error)

// Declared is a declaration and where it is.
type Declared[T any] struct {
	Syntax *T
	Origin
	Step Step
}

// Origin is a file and its text or, without text, a description of something declared in Go.
type Origin struct{ File, Script string }

// Locate gives an error the file and line of its own place, or else of an offset.
func (o Origin) Locate(err error, at int) error {
	if _, isLocated := errors.AsType[*placedError](err); isLocated || err == nil {
		return err
	}
	if o.Script == "" {
		return &placedError{o.File, err.Error(), err}
	}
	message := err.Error()
	if fault, isPlaced := errors.AsType[*expr.Fault](err); isPlaced && fault.Text == o.Script {
		at, message = fault.At, fault.Err.Error()
	}
	line, column := expr.Position(o.Script, at)
	return &placedError{fmt.Sprintf("%s:%d:%d", o.File, line, column), message, err}
}

// within is Locate for an error of a fragment.
func (o Origin) within(f *syntax.Fragment, err error) error {
	if fault, isPlaced := errors.AsType[*expr.Fault](err); isPlaced && fault.Text == f.Text && o.Script != "" {
		return o.Locate(fault.Err, f.At+fault.At)
	}
	return o.Locate(err, f.At)
}

func (o Origin) fail(at int, format string, args ...any) error {
	return o.Locate(errs.New(errs.ErrInvalid, format, args...), at)
}

type placedError struct {
	place, message string
	cause          error
}

func (e *placedError) Error() string { return e.place + ": " + e.message }
func (e *placedError) Unwrap() error { return e.cause }

// Parse adds the declarations of a script.
func (d *Definition) Parse(file, script string, variables map[string]string) error {
	o := Origin{file, script}
	script, at, err := substitute(script, variables)
	if err != nil {
		return o.Locate(err, at)
	}
	o.Script = script
	declarations, err := syntax.ParsePipeline(script, d.Options.TimeZone)
	for _, declaration := range declarations {
		switch declaration := declaration.(type) {
		case *syntax.Dataset:
			d.Datasets = append(d.Datasets, Declared[syntax.Dataset]{Syntax: declaration, Origin: o})
		case *syntax.Flow:
			d.Flows = append(d.Flows, Declared[syntax.Flow]{Syntax: declaration, Origin: o})
		}
	}
	return o.Locate(err, 0)
}

// resolve returns a path or URL that does not depend on the working directory.
func (d *Definition) resolve(location string) (string, error) {
	if storage.IsRemote(location) {
		return strings.TrimRight(location, "/"), nil
	}
	path, err := env.LocalPath(location)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	return filepath.Abs(filepath.Join(d.Dir, path))
}

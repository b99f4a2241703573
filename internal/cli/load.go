package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/output"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

const inputHelp = `INPUT is a CSV, JSON, JSON Lines, Parquet or Arrow file, a folder or pattern of
them, a Delta table, or - for standard input. Columns match the table's by name,
in any letter case. Text is parsed as the table's types, or as --schema says;
the types of other columns are inferred from all their values.`

// loader is what the commands that store input files share.
type loader struct {
	printer
	input input.Options
	tarn.UpsertOptions
}

func (a *app) newLoader(command *cobra.Command) *loader {
	l := &loader{printer: printer{app: a}}
	flags := command.Flags()
	flags.Var(columnsFlag(&l.PartitionBy), "partition-by", "partition a new table by these columns")
	flags.Var(propertyFlag(&l.Properties), "property", "set a table property (repeatable)")
	l.propertySwitch(command, "deletion-vectors", "delta.enableDeletionVectors")
	l.propertySwitch(command, "change-feed", "delta.enableChangeDataFeed")
	flags.BoolVar(&l.MergeSchema, "merge-schema", false, "add the columns and nested fields that the table lacks")
	flags.Var(txnFlag(&l.Txn), "txn", "do nothing if the table has recorded this version of APP, or a later one")
	flags.Var(textFlag(&l.Schema, "DDL"), "schema", "types of some or all input columns, like 'id BIGINT NOT NULL, amount DECIMAL(12,2)'")
	flags.Var(choiceFlag(&l.input.Format, input.Formats...), "input-format", "the input's format (default by its name and content)")
	flags.Var(delimiterFlag(&l.input.Delimiter), "delimiter", "the CSV separator (default whichever of , ; | and tab the header has most of)")
	flags.Var(choiceFlag(&l.format, "table", "json", "csv"), "format", "print the result as a line for people, or for programs")
	return l
}

// propertySwitch adds a flag that is short for a property.
func (l *loader) propertySwitch(command *cobra.Command, name, key string) {
	command.Flags().BoolFunc(name, "short for --property "+key+"=true", func(value string) error {
		return propertyFlag(&l.Properties).Set(key + "=" + value)
	})
}

// loadPlan is what differs between the commands.
type loadPlan struct {
	// newSchema keeps the table's types from being used to parse the input.
	newSchema bool
	// onlyCreates means that the input is not needed if the table exists.
	onlyCreates bool
	store       func(*tarn.Table, array.RecordReader) (*tarn.Result, error)
}

func (l *loader) load(ctx context.Context, args []string, plan loadPlan) error {
	o := l.input
	o.Zone, o.Threads, o.Memory, o.Stdin = l.options.TimeZone, l.options.Threads, l.options.MemoryLimit, l.stdin
	o.Warn = l.warn
	table, err := tarn.NewTable(args[0], &l.options)
	if err != nil {
		return err
	}
	if l.Schema != "" {
		if o.Declared, err = expr.ParseSchema(l.Schema); err != nil {
			return usageError("--schema: " + err.Error())
		}
	}
	existing, err := table.Latest(ctx)
	if err == nil && !plan.newSchema {
		o.Table, err = types.FromArrowSchema(existing.Schema())
		for _, c := range existing.Columns() {
			if c.Default != "" || c.Generated != "" || c.Identity {
				o.Supplied = append(o.Supplied, c.Name)
			}
		}
	}
	if err != nil && !errors.Is(err, tarn.ErrNotFound) {
		return err
	}
	var rows array.RecordReader
	if existing != nil && (plan.onlyCreates || l.alreadyApplied(existing)) {
		// The library only reports why it stores nothing, so the input may be gone by now.
		rows = columnar.NewReader(columnar.Produce(types.StructOf(), func(func(columnar.Batch) error) error {
			return errors.New("the table changed while this command started; run it again")
		}))
	} else {
		in, err := input.Open(ctx, args[1:], o)
		if err != nil {
			return err
		}
		defer in.Close()
		rows = columnar.NewReader(in.Stream)
	}
	defer rows.Release()
	result, err := plan.store(table, rows)
	if err != nil {
		return withRemedy(err)
	}
	// The commit stands, so neither Ctrl-C nor a failure to print may suggest otherwise.
	if err := l.summarise(context.WithoutCancel(ctx), args[0], result); err != nil {
		l.printError(fmt.Sprintf("warning: the table is at version %d, but printing that failed: %v", result.Version, err))
	}
	return nil
}

func (l *loader) alreadyApplied(s *tarn.Snapshot) bool {
	if l.Txn == nil {
		return false
	}
	recorded, ok := s.TxnVersion(l.Txn.App)
	return ok && recorded >= l.Txn.Version
}

// withRemedy names the flag that gets past an error.
func withRemedy(err error) error {
	switch {
	case errors.Is(err, tarn.ErrExists):
		return fmt.Errorf("%w; choose --mode append, overwrite or ignore", err)
	case errors.Is(err, write.ErrNewColumn):
		return fmt.Errorf("%w (--merge-schema adds new columns)", err)
	case errors.Is(err, dml.ErrEmptyInput):
		return fmt.Errorf("%w; add --force if that is meant", err)
	}
	return err
}

type commitRow struct {
	Version      int64 `tarn:"version"`
	Committed    bool  `tarn:"committed"`
	RowsInserted int64 `tarn:"rows_inserted"`
	RowsUpdated  int64 `tarn:"rows_updated"`
	RowsDeleted  int64 `tarn:"rows_deleted"`
	FilesAdded   int   `tarn:"files_added"`
	FilesRemoved int   `tarn:"files_removed"`
	BytesWritten int64 `tarn:"bytes_written"`
}

func (l *loader) summarise(ctx context.Context, table string, r *tarn.Result) error {
	for _, warning := range r.Warnings {
		l.warn(warning)
	}
	row := commitRow{r.Version, r.Committed, r.RowsInserted, r.RowsUpdated, r.RowsDeleted, r.FilesAdded, r.FilesRemoved, r.BytesWritten}
	return printReport(ctx, &l.printer, row, func(out io.Writer) error {
		if l.quiet {
			return nil
		}
		line := fmt.Sprintf("Nothing to commit: %s stays at version %d.", table, r.Version)
		if r.Committed {
			line = fmt.Sprintf("Committed version %d of %s: %s.", r.Version, table, describeChange(r))
		}
		_, err := fmt.Fprintln(out, output.Printable(line))
		return err
	})
}

func describeChange(r *tarn.Result) string {
	rows := []string{count(r.RowsInserted, "row") + " inserted"}
	if r.RowsUpdated > 0 {
		rows = append(rows, count(r.RowsUpdated, "row")+" updated")
	}
	if r.RowsDeleted > 0 {
		rows = append(rows, count(r.RowsDeleted, "row")+" deleted")
	}
	files := fmt.Sprintf("%s added (%s)", count(r.FilesAdded, "file"), byteSize(r.BytesWritten))
	if r.FilesRemoved > 0 {
		files += ", " + count(r.FilesRemoved, "file") + " removed"
	}
	return strings.Join(rows, ", ") + "; " + files
}

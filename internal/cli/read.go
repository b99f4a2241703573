package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/output"
)

// traveller opens the version that a command's flags name.
type traveller struct {
	*app
	version int64
	moment  *literal.Moment
}

func (a *app) newTraveller(command *cobra.Command) *traveller {
	t := &traveller{app: a, version: -1}
	command.Flags().Var(countFlag(&t.version, 0), "version", "use this version (default the latest)")
	command.Flags().Var(momentFlag(&t.moment), "timestamp", "use the version that was the latest at this time")
	command.MarkFlagsMutuallyExclusive("version", "timestamp")
	return t
}

func (t *traveller) open(ctx context.Context, argument string) (*tarn.Snapshot, error) {
	table, err := t.table(ctx, argument)
	if err != nil {
		return nil, err
	}
	return t.versionOf(ctx, table)
}

func (t *traveller) versionOf(ctx context.Context, table *tarn.Table) (*tarn.Snapshot, error) {
	switch {
	case t.version >= 0:
		return table.AtVersion(ctx, t.version)
	case t.moment != nil:
		return table.AtTime(ctx, t.instant(t.moment))
	}
	return table.Latest(ctx)
}

// selection is the rows and columns that a command's flags ask for.
type selection struct{ tarn.ScanOptions }

func newSelection(command *cobra.Command) *selection {
	s, flags := &selection{tarn.ScanOptions{Limit: -1}}, command.Flags()
	flags.Var(columnsFlag(&s.Columns), "columns", "print only these columns")
	flags.Var(textFlag(&s.Where, "EXPR"), "where", "print only the rows that match")
	flags.Var(countFlag(&s.Limit, 0), "limit", "print at most this many rows")
	return s
}

func (s *selection) options() *tarn.ScanOptions {
	o := s.ScanOptions
	o.Limit = max(0, o.Limit)
	return &o
}

// print releases the batches.
func (s *selection) print(ctx context.Context, p *printer, batches array.RecordReader) error {
	defer batches.Release()
	rows, err := columnar.FromReader(batches, p.pool())
	if err != nil {
		return err
	}
	if s.Limit >= 0 { // to the library 0 is no limit
		rows = rows.Limit(s.Limit)
	}
	if p.live {
		rows = untilInterrupted(rows)
	}
	return p.stream(ctx, rows)
}

func untilInterrupted(rows columnar.Stream) columnar.Stream {
	return columnar.Produce(rows.Schema, func(emit func(columnar.Batch) error) error {
		if err := rows.Each(emit); !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	})
}

func (a *app) readCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "read TABLE",
		Short: "Print a table's rows, now or at an earlier version",
		Long: `Read prints a table's rows. --where is Spark SQL: text goes in 'quotes', and a
column name with spaces in ` + "`backticks`.",
		Example: `  tarn read lake/sales --where "amount > 100 AND day >= '2024-07-01'" --limit 10
  tarn read lake/sales --version 3 --columns id,amount -o before.parquet`,
		Args: arguments(false, "TABLE"),
	}
	var explain bool
	t, p, s := a.newTraveller(command), a.newPrinter(command), newSelection(command)
	command.Flags().BoolVar(&explain, "explain", false, "print what would be read and skipped, instead of rows")
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		snapshot, err := t.open(ctx, args[0])
		if err != nil {
			return err
		}
		if explain {
			return printExplanation(ctx, p, snapshot, s.options())
		}
		batches, err := snapshot.Scan(ctx, s.options())
		if err != nil {
			return err
		}
		return s.print(ctx, p, batches)
	})
	return command
}

type explanationRow struct {
	Version                 int64 `tarn:"version"`
	Files                   int   `tarn:"files"`
	FilesSkippedByPartition int   `tarn:"files_skipped_by_partition"`
	FilesSkippedByStats     int   `tarn:"files_skipped_by_stats"`
	FilesRead               int   `tarn:"files_read"`
	RowGroups               int   `tarn:"row_groups"`
	RowGroupsSkipped        int   `tarn:"row_groups_skipped"`
	Rows                    int64 `tarn:"rows_read"`
	Bytes                   int64 `tarn:"bytes_read"`
}

func printExplanation(ctx context.Context, p *printer, snapshot *tarn.Snapshot, o *tarn.ScanOptions) error {
	e, err := snapshot.Explain(ctx, o)
	if err != nil {
		return err
	}
	read := e.Files - e.FilesSkippedByPartition - e.FilesSkippedByStats
	row := explanationRow{snapshot.Version(), e.Files, e.FilesSkippedByPartition, e.FilesSkippedByStats, read, e.RowGroups, e.RowGroupsSkipped, e.Rows, e.Bytes}
	return printReport(ctx, p, row, func(out io.Writer) error {
		var grid output.Grid
		grid.Add("Version", fmt.Sprint(row.Version))
		grid.Add("Files", fmt.Sprintf("%d of %d read; %d skipped by partition, %d by statistics", read, e.Files, e.FilesSkippedByPartition, e.FilesSkippedByStats))
		grid.Add("Row groups", fmt.Sprintf("%d of %d read; %d skipped by statistics", e.RowGroups-e.RowGroupsSkipped, e.RowGroups, e.RowGroupsSkipped))
		grid.Add("To scan", fmt.Sprintf("%s, at most %s", literal.Count(e.Rows, "row"), literal.ByteSize(e.Bytes)))
		return grid.Flush(out, false)
	})
}

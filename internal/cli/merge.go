package cli

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
)

func (a *app) mergeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "merge TABLE INPUT... --key A,B",
		Short: "Update the rows that have the input's keys, and insert the others",
		Long: `Merge upserts the input in one commit, and creates the table if it is missing.

NULL keys equal each other, and two input rows with one key are an error. Columns
that the input lacks keep their values, but a key that only some JSON rows lack is
NULL in those. If no row differs, nothing is committed.

` + inputHelp,
		Example: "  tarn merge lake/customers changes.csv --key id",
		Args:    arguments(true, "TABLE", "INPUT"),
	}
	var key []string
	l := a.newLoader(command)
	l.input.Updates = true
	command.Flags().Var(columnsFlag(&key), "key", "the columns that identify a row")
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		if len(key) == 0 {
			return usageError("--key is missing")
		}
		return l.load(ctx, args, loadPlan{store: func(table *tarn.Table, rows array.RecordReader) (*tarn.Result, error) {
			return table.Upsert(ctx, rows, key, &l.UpsertOptions)
		}})
	})
	return command
}

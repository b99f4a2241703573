package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
)

var modes = map[string]tarn.Mode{"error": tarn.ErrorIfExists, "append": tarn.Append, "overwrite": tarn.Overwrite, "ignore": tarn.Ignore}

func (a *app) writeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "write TABLE INPUT...",
		Short: "Create a table, append to it or overwrite it",
		Long:  "Write stores the input's rows in one commit, and creates the table if it is missing.\n\n" + inputHelp,
		Example: `  tarn write lake/sales sales.csv --partition-by region
  tarn write lake/sales july.parquet --mode append --txn monthly:7
  tarn write lake/sales north.csv --replace-where "region = 'north'"`,
		Args: arguments(true, "TABLE", "INPUT"),
	}
	var (
		o    tarn.WriteOptions
		mode string
	)
	l, flags := a.newLoader(command), command.Flags()
	flags.Var(choiceFlag(&mode, "error", "append", "overwrite", "ignore"), "mode", "what to do if the table exists (default error)")
	flags.BoolVar(&o.OverwriteSchema, "overwrite-schema", false, "with --mode overwrite, replace the schema and partitioning too")
	flags.Var(textFlag(&o.ReplaceWhere, "EXPR"), "replace-where", "overwrite only the rows that match; every input row must match too")
	flags.BoolVar(&o.DynamicPartitions, "dynamic-partitions", false, "overwrite only the partitions that the input has rows for")
	flags.BoolVar(&o.Force, "force", false, "let an empty input replace rows")
	command.MarkFlagsMutuallyExclusive("merge-schema", "overwrite-schema")
	command.MarkFlagsMutuallyExclusive("replace-where", "dynamic-partitions", "overwrite-schema")
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		partial := o.ReplaceWhere != "" || o.DynamicPartitions
		if o.Mode = modes[mode]; partial && mode == "" {
			o.Mode = tarn.Overwrite
		}
		if (partial || o.OverwriteSchema) && o.Mode != tarn.Overwrite {
			return usageError("--replace-where, --dynamic-partitions and --overwrite-schema go with --mode overwrite")
		}
		o.PartitionBy, o.Schema, o.Properties, o.MergeSchema, o.Txn, o.DryRun = l.PartitionBy, l.Schema, l.Properties, l.MergeSchema, l.Txn, l.dryRun
		return l.load(ctx, args, loadPlan{
			newSchema: o.OverwriteSchema, onlyCreates: o.Mode == tarn.ErrorIfExists || o.Mode == tarn.Ignore,
			store: func(table *tarn.Table, rows array.RecordReader) (*tarn.Result, error) {
				result, err := table.Write(ctx, rows, &o)
				if errors.Is(err, tarn.ErrExists) {
					err = fmt.Errorf("%w; choose --mode append, overwrite or ignore", err)
				}
				return result, err
			},
		})
	})
	return command
}

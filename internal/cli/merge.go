package cli

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sql/spark"
)

func (a *app) mergeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "merge TABLE INPUT... --key A,B",
		Short: "Update the rows that have the input's keys, and insert the others",
		Long: `Merge upserts the input in one commit, and creates the table if it is missing.

NULL keys equal each other. Two input rows with one key are an error, unless
--sequence-by tells which is newer. Columns that the input lacks keep their values,
but a key that only some JSON rows lack is NULL in those. If no row differs,
nothing is committed.

` + inputHelp,
		Example: `  tarn merge lake/customers changes.csv --key id
  tarn merge lake/customers export.parquet --key id --delete-missing
  tarn merge lake/orders log.jsonl --key id --sequence-by lsn --delete-when "op = 'D'"
  tarn merge lake/prices today.csv --key sku --scd2`,
		Args: arguments(true, "TABLE", "INPUT"),
	}
	var key []string
	l := a.newLoader(command)
	l.input.Updates = true
	flags := command.Flags()
	flags.Var(columnsFlag(&key), "key", "the columns that identify a row")
	flags.Var(columnsFlag(&l.SequenceBy), "sequence-by", "the columns that order a key's rows; the newest wins, also against the table's")
	flags.Var(textFlag(&l.DeleteWhen, "EXPR"), "delete-when", "input rows that match delete their key")
	flags.BoolVar(&l.DeleteMissing, "delete-missing", false, "delete the rows whose key is not in the input")
	flags.BoolVar(&l.SCD2, "scd2", false, "keep every version of a row, with __START_AT and __END_AT")
	flags.BoolVar(&l.Force, "force", false, "let --delete-missing with an empty input empty the table")
	a.addEngineFlag(command)
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		if l.DryRun = l.dryRun; len(key) == 0 {
			return usageError("--key is missing")
		}
		return l.load(ctx, args, loadPlan{key: key, store: func(table *tarn.Table, rows array.RecordReader) (*tarn.Result, error) {
			return table.Upsert(ctx, rows, key, &l.UpsertOptions)
		}})
	})
	return command
}

func (l *loader) mergeOnSpark(ctx context.Context, table *tarn.Table, in *input.Input, key []string) (*tarn.Result, error) {
	on, t := l.cluster.NewSession(l.options.TimeZone), inside.Table(table)
	defer on.Close()
	on.Warn, on.Scratch = l.warn, t.Env
	rows, err := on.Input(ctx, in)
	if err == nil {
		err = l.keepBadRows(ctx)
	}
	if err != nil {
		return nil, err
	}
	spec := dml.Upsert{
		Input: dml.Input{Declared: l.Schema, PartitionBy: l.PartitionBy, Properties: l.Properties, MergeSchema: l.MergeSchema, DryRun: l.DryRun},
		Key:   key, SequenceBy: l.SequenceBy, DeleteWhen: dml.SQL{Text: l.DeleteWhen}, DeleteMissing: l.DeleteMissing, KeepHistory: l.SCD2, Force: l.Force,
	}
	if l.Txn != nil {
		spec.Once = &protocol.Txn{AppID: l.Txn.App, Version: l.Txn.Version}
	}
	return spark.Public(on.Upsert(ctx, t, spec, rows))
}

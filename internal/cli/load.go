package cli

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/types"
)

const inputHelp = `INPUT is a CSV, JSON, JSON Lines, Parquet or Arrow file, a folder or pattern of
them, a Delta table, or - for standard input. Columns match the table's by name,
in any letter case. Text is parsed as the table's types, or as --schema says;
the types of other columns are inferred from all their values.`

// loader is what the commands that store input files share.
type loader struct {
	*reporter
	input input.Options
	tarn.UpsertOptions
}

func (a *app) newLoader(command *cobra.Command) *loader {
	l := &loader{reporter: a.newRehearser(command)}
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
	return l.conclude(ctx, args[0], result, err)
}

func (l *loader) alreadyApplied(s *tarn.Snapshot) bool {
	if l.Txn == nil {
		return false
	}
	recorded, ok := s.TxnVersion(l.Txn.App)
	return ok && recorded >= l.Txn.Version
}

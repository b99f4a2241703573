package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/stream"
	"github.com/tarn/tarn/internal/types"
)

const inputHelp = `TABLE is a folder, a URL, or a name in a catalog, like local.shop.sales.

INPUT is a CSV, JSON, Excel, Parquet or Arrow file, which may be compressed; a
folder or pattern of them; a Delta table; or - for standard input. Columns match
the table's by name, in any letter case. Text is parsed as the table's types, or
as --schema says; the types of other columns are inferred from all their values.`

// loader is what the commands that store input files share.
type loader struct {
	*reporter
	given      catalog.Given
	input      input.Options
	onBadRow   string
	quarantine input.Quarantine
	// preview has the first rows, for a dry run.
	preview []columnar.Batch
	tarn.UpsertOptions
}

func (a *app) newLoader(command *cobra.Command) *loader {
	l := &loader{reporter: a.newRehearser(command)}
	flags := command.Flags()
	addTableFlags(command, &l.PartitionBy, &l.Properties)
	flags.BoolVar(&l.MergeSchema, "merge-schema", false, "add the columns and nested fields that the table lacks")
	flags.Var(txnFlag(&l.Txn), "txn", "do nothing if the table has recorded this version of APP, or a later one")
	flags.Var(textFlag(&l.Schema, "DDL"), "schema", "types of some or all input columns, like 'id BIGINT NOT NULL, amount DECIMAL(12,2)'")
	flags.Var(choiceFlag(&l.onBadRow, "fail", "quarantine"), "on-bad-row", "quarantine puts rows that cannot be read in the table TABLE_quarantine (default fail)")
	addInputFlags(command, &l.input.Settings)
	return l
}

// addTableFlags adds those that define a table.
func addTableFlags(command *cobra.Command, partitionBy *[]string, properties *map[string]string) {
	flags := command.Flags()
	flags.Var(columnsFlag(partitionBy), "partition-by", "partition a new table by these columns")
	flags.Var(propertyFlag(properties), "property", "set a table property (repeatable)")
	for name, key := range map[string]string{"deletion-vectors": "delta.enableDeletionVectors", "change-feed": "delta.enableChangeDataFeed"} {
		flags.BoolFunc(name, "short for --property "+key+"=true", func(value string) error { return propertyFlag(properties).Set(key + "=" + value) })
	}
}

// loadPlan is what differs between the commands.
type loadPlan struct {
	// newSchema keeps the table's types from being used to parse the input.
	newSchema bool
	// onlyCreates means that the input is not needed if the table exists.
	onlyCreates bool
	// key is that of a merge.
	key   []string
	store func(*tarn.Table, array.RecordReader) (*tarn.Result, error)
}

func (l *loader) load(ctx context.Context, args []string, plan loadPlan) (err error) {
	o := l.input
	o.Zone, o.Threads, o.Memory, o.Stdin = l.options.TimeZone, l.options.Threads, l.options.MemoryLimit, l.stdin
	warned := map[string]bool{} // the input may be opened twice
	o.Warn, o.Hopeful = func(message string) {
		if !warned[message] {
			l.warn(message)
		}
		warned[message] = true
	}, true
	if l.onBadRow == "quarantine" {
		if o.OnBadRow = l.quarantine.Add; l.DeleteMissing {
			return usageError("--delete-missing would delete the rows that are quarantined, so it does not go with --on-bad-row quarantine")
		}
		defer l.quarantine.Close()
	}
	if l.given, err = l.catalogs().Creatable(ctx, args[0], &l.options); err != nil {
		return err
	}
	table, readsItself := l.given.Table, false
	o.Tables = map[string]*tarn.Table{}
	for _, name := range args[1:] {
		if o.Tables[name], err = l.namedInput(ctx, name); err != nil {
			return err
		}
		if o.Tables[name] != nil {
			name = o.Tables[name].Location()
		}
		readsItself = readsItself || catalog.SamePlace(name, table.Location())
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
	if existing != nil && (plan.onlyCreates || l.alreadyApplied(existing)) {
		// The library only reports why it stores nothing, so the input may be gone by now.
		rows := columnar.NewReader(columnar.Produce(types.StructOf(), func(func(columnar.Batch) error) error {
			return errors.New("the table changed while this command started; run it again")
		}))
		defer rows.Release()
		result, err := plan.store(table, rows)
		return l.conclude(ctx, args[0], result, err)
	}
	if existing != nil && readsItself {
		table = existing.Pinned() // or what others add while it is read would be overwritten
	}
	if l.cluster != nil {
		if o.Hopeful, o.SampleAbove = false, l.cluster.UploadLimit; readsItself {
			return usageError("Spark cannot merge a table into itself")
		}
	}
	first, err := input.Open(ctx, args[1:], o)
	if err != nil {
		return l.withMeantName(ctx, err, args[1:], o.Tables)
	}
	defer first.Close()
	in := first
	result, err := l.store(ctx, table, in, plan)
	if o.Hopeful = false; errors.Is(err, input.ErrMisjudged) {
		l.quarantine.Close()
		if in, err = first.Again(ctx, o); err != nil {
			return err
		}
		result, err = l.store(ctx, table, in, plan)
	}
	if misfit, ok := errors.AsType[*errs.ColumnError](err); ok && existing != nil && !plan.newSchema {
		return withMigration(ctx, err, existing, args[0], misfit.Column, first, o)
	}
	if err == nil {
		l.describe(ctx, in, args[0])
	}
	return l.conclude(ctx, args[0], result, err)
}

// store commits the bad rows first, so that no failure can lose them.
func (l *loader) store(ctx context.Context, table *tarn.Table, in *input.Input, plan loadPlan) (*tarn.Result, error) {
	if l.preview = nil; l.cluster != nil {
		return l.mergeOnSpark(ctx, table, in, plan.key)
	}
	rows := columnar.NewReader(columnar.Produce(in.Schema, func(emit func(columnar.Batch) error) error {
		wanted := previewRows
		err := in.Each(func(b columnar.Batch) error {
			if l.dryRun && wanted > 0 {
				b.Lease = nil
				l.preview, wanted = append(l.preview, b.Slice(0, min(wanted, b.Rows))), wanted-b.Rows
			}
			return emit(b)
		})
		if err != nil {
			return err
		}
		return l.keepBadRows(ctx)
	}))
	defer rows.Release()
	return plan.store(table, rows)
}

func (l *loader) keepBadRows(ctx context.Context) error {
	if l.dryRun || l.quarantine.Rows == 0 {
		return nil
	}
	quarantine, err := l.catalogs().Beside(ctx, l.given, stream.QuarantineSuffix, &l.options)
	if err == nil {
		err = l.quarantine.Store(ctx, quarantine, l.Txn)
	}
	if err != nil {
		return fmt.Errorf("the bad rows could not be kept, so nothing was committed: %s", err.Error())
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

package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
)

func (a *app) diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff TABLE FROM TO",
		Short: "Print the rows that differ between two versions",
		Long: `Diff compares the content of two versions, each a number or a time. It needs no
change feed. _change_type is delete for a row that only FROM has, and insert for
one that only TO has. With --key, a changed row is an update_preimage and an
update_postimage instead.`,
		Example: "  tarn diff lake/customers 3 7 --key id",
		Args:    arguments(false, "TABLE", "FROM", "TO"),
	}
	var key []string
	p, s := a.newPrinter(command), newSelection(command)
	command.Flags().Var(columnsFlag(&key), "key", "the columns that identify a row")
	command.Flags().Lookup("columns").Usage = "compare only these columns, and the key"
	command.Flags().Lookup("where").Usage = "compare only the rows that match"
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		var points [2]point
		for i := range points {
			if err := pointFlag(&points[i]).Set(args[1+i]); err != nil {
				return usageError(err.Error())
			}
		}
		table, err := a.table(ctx, args[0])
		var versions [2]*tarn.Snapshot
		for i := 0; err == nil && i < len(versions); i++ {
			if points[i].version != nil {
				versions[i], err = table.AtVersion(ctx, *points[i].version)
			} else {
				versions[i], err = table.AtTime(ctx, a.instant(points[i].moment))
			}
		}
		if err != nil {
			return err
		}
		batches, err := versions[0].Diff(ctx, versions[1], &tarn.DiffOptions{Key: key, Columns: s.Columns, Where: s.Where})
		if err != nil {
			return err
		}
		return s.print(ctx, p, batches)
	})
	return command
}

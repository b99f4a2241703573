package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
)

func (a *app) deleteCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "delete TABLE (--where EXPR | --all)",
		Short: "Delete the rows that match",
		Long: `Delete removes rows in one commit. Older versions keep them. A condition on
partition columns alone reads no data.`,
		Example: `  tarn delete lake/sales --where "day < '2020-01-01'" --dry-run`,
		Args:    arguments(false, "TABLE"),
	}
	var (
		where string
		all   bool
	)
	r := a.newReporter(command)
	command.Flags().Var(textFlag(&where, "EXPR"), "where", "delete the rows that match")
	command.Flags().BoolVar(&all, "all", false, "delete every row")
	command.MarkFlagsMutuallyExclusive("where", "all")
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		if where == "" && !all {
			return usageError("--where or --all is missing")
		}
		table, err := tarn.NewTable(args[0], &a.options)
		if err != nil {
			return err
		}
		result, err := table.Delete(ctx, cmp.Or(where, "true"), &tarn.DeleteOptions{DryRun: r.dryRun})
		return r.conclude(ctx, args[0], result, err)
	})
	return command
}

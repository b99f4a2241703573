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
	r := a.newRehearser(command)
	command.Flags().Var(textFlag(&where, "EXPR"), "where", "delete the rows that match")
	command.Flags().BoolVar(&all, "all", false, "delete every row")
	command.MarkFlagsMutuallyExclusive("where", "all")
	command.RunE = r.change(func(ctx context.Context, table *tarn.Table) (*tarn.Result, error) {
		if where == "" && !all {
			return nil, usageError("--where or --all is missing")
		}
		return table.Delete(ctx, cmp.Or(where, "true"), &tarn.DeleteOptions{DryRun: r.dryRun})
	})
	return command
}

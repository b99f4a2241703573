package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
)

func (a *app) restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore TABLE (--version N | --timestamp T)",
		Short: "Bring back an earlier version",
		Long: `Restore commits a new version with the rows, columns and properties of an earlier
one. The versions in between stay in the history, so a restore can be undone too.`,
		Example: "  tarn restore lake/sales --version 3",
		Args:    arguments(false, "TABLE"),
	}
	t, r := a.newTraveller(command), a.newReporter(command)
	command.Flags().Lookup("version").Usage = "bring back this version"
	command.MarkFlagsOneRequired("version", "timestamp")
	command.RunE = r.change(func(ctx context.Context, table *tarn.Table) (*tarn.Result, error) {
		earlier, err := t.versionOf(ctx, table)
		if err != nil {
			return nil, err
		}
		return table.Restore(ctx, earlier.Version())
	})
	return command
}

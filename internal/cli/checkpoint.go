package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

type checkpointRow struct {
	Version int64 `tarn:"version"`
}

func (a *app) checkpointCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "checkpoint TABLE",
		Short: "Write a checkpoint, so that the table opens quickly",
		Long: `Checkpoint sums up the log in one file, and deletes the part of the log that has
expired. Tarn's own commits do that by themselves.`,
		Example: "  tarn checkpoint lake/sales",
		Args:    arguments(false, "TABLE"),
	}
	r := a.newReporter(command)
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		table, err := a.table(ctx, args[0])
		if err != nil {
			return err
		}
		version, err := table.Checkpoint(ctx)
		if err != nil {
			return err
		}
		return printSummary(ctx, r, checkpointRow{version}, fmt.Sprintf("Version %d of %s has a checkpoint.", version, args[0]))
	})
	return command
}

package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/literal"
)

// vacuumRow starts as the result of any commit does.
type vacuumRow struct {
	commitRow
	FilesDeleted    int      `tarn:"files_deleted"`
	LogFilesDeleted int      `tarn:"log_files_deleted"`
	BytesDeleted    int64    `tarn:"bytes_deleted"`
	Files           []string `tarn:"files"`
}

func (a *app) vacuumCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "vacuum TABLE",
		Short: "Delete the files that only old versions need",
		Long: `Vacuum deletes the files that no version within the retention needs, and those of
failed writes that are as old. Older versions can then no longer be read or
restored. It also deletes the part of the log that has expired.`,
		Example: "  tarn vacuum lake/sales --dry-run\n  tarn vacuum lake/sales --retain 30d",
		Args:    arguments(false, "TABLE"),
	}
	var o tarn.VacuumOptions
	r := a.newRehearser(command)
	command.Flags().Var(durationFlag(&o.Retain), "retain", "keep what the versions of this long need (default the table's, or 7d)")
	command.Flags().BoolVar(&o.Force, "force", false, "allow a retention below the table's")
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		table, err := a.table(ctx, args[0])
		if o.DryRun = r.dryRun; err != nil {
			return err
		}
		v, err := table.Vacuum(ctx, &o)
		if err != nil {
			return withRemedy(err)
		}
		for _, warning := range v.Warnings {
			a.warn(warning)
		}
		what := fmt.Sprintf("%s and %s of %s (%s).", literal.Count(len(v.Files), "file"), literal.Count(len(v.LogFiles), "log file"), args[0], literal.ByteSize(v.Bytes))
		lines := []string{"Deleted " + what}
		if o.DryRun {
			lines = append(slices.Clone(v.Files), "Dry run: would delete "+what)
		}
		row := vacuumRow{commitRow{Version: v.Version, Committed: v.Committed}, len(v.Files), len(v.LogFiles), v.Bytes, append([]string{}, v.Files...)}
		return printSummary(ctx, r, row, lines...)
	})
	return command
}

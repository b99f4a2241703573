package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
)

func (a *app) convertCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "convert FOLDER",
		Short: "Make a table of a folder of Parquet files, in place",
		Long: `Convert writes a log beside the files, and reads only their footers. From then on
the files are the table's: change them only through it.`,
		Example: "  tarn convert lake/events --partition-by 'year INT, region STRING'",
		Args:    arguments(false, "FOLDER"),
	}
	var o tarn.ConvertOptions
	command.Flags().Var(textFlag(&o.PartitionBy, "DDL"), "partition-by", "the columns that name the folders, with their types")
	command.Flags().Var(propertyFlag(&o.Properties), "property", "set a table property (repeatable)")
	r := a.newReporter(command)
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		given, err := a.catalogs().Convertible(ctx, args[0], &a.options)
		if err != nil {
			return err
		}
		result, err := given.Convert(ctx, &o)
		return r.conclude(ctx, args[0], result, err)
	})
	return command
}

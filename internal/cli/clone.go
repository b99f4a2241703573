package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
)

func (a *app) cloneCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "clone SOURCE TARGET",
		Short: "Copy a version of a table to a new one",
		Long: `Clone makes a table with the source's rows, columns and properties, and a history
of its own. A shallow clone copies no data, so a vacuum of the source can break it,
and so does a DROP TABLE that deletes the source's files.`,
		Example: "  tarn clone lake/sales backup/sales\n  tarn clone lake/sales scratch/sales --shallow --version 3",
		Args:    arguments(false, "SOURCE", "TARGET"),
	}
	var o tarn.CloneOptions
	t, r := a.newTraveller(command), a.newReporter(command)
	command.Flags().BoolVar(&o.Shallow, "shallow", false, "name the source's files rather than copy them")
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		source, err := t.open(ctx, args[0])
		if err != nil {
			return err
		}
		target, err := a.target(ctx, args[1])
		if err != nil {
			return err
		}
		result, err := source.Clone(ctx, target, &o)
		return r.conclude(ctx, args[1], result, err)
	})
	return command
}

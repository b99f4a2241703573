package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/sql/spark"
)

func (a *app) optimizeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "optimize TABLE",
		Short: "Merge small files, purge deleted rows, and order rows for skipping",
		Long: `Optimize rewrites files without changing a row. A clustered table is ordered by
its clustering columns. Long work is committed in steps, and a second run does
nothing. The old files stay until tarn vacuum deletes them.`,
		Example: `  tarn optimize lake/sales
  tarn optimize lake/sales --where "day >= '2024-07-01'" --zorder-by customer,product
  tarn optimize lake/sales --drop-feature deletionVectors`,
		Args: arguments(false, "TABLE"),
	}
	var (
		o       tarn.OptimizeOptions
		feature string
	)
	r, flags := a.newReporter(command), command.Flags()
	flags.Var(textFlag(&o.Where, "EXPR"), "where", "optimize only the partitions that match")
	flags.Var(columnsFlag(&o.ZOrderBy), "zorder-by", "order rows so that conditions on these columns skip most files")
	flags.Var(sizeFlag(&o.TargetSize), "target-size", "the size of new files (default the table's, or 128MiB)")
	flags.BoolVar(&o.Full, "full", false, "order all the rows again, and not only the new ones")
	flags.Var(textFlag(&feature, "NAME"), "drop-feature", "instead purge deletionVectors and take them out of the protocol, for readers that lack them")
	for _, other := range []string{"where", "zorder-by", "target-size", "full"} {
		command.MarkFlagsMutuallyExclusive("drop-feature", other)
	}
	a.addEngineFlag(command)
	command.RunE = r.change(func(ctx context.Context, table *tarn.Table) (*tarn.Result, error) {
		if a.cluster != nil {
			on := a.cluster.NewSession(a.options.TimeZone)
			defer on.Close()
			if feature != "" {
				return on.DropFeature(ctx, table, feature)
			}
			return spark.Public(on.Optimize(ctx, inside.Table(table), o))
		}
		if feature != "" {
			return table.DropFeature(ctx, feature)
		}
		return table.Optimize(ctx, &o)
	})
	return command
}

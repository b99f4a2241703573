package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
)

func (a *app) changesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "changes TABLE --from VERSION|TIME",
		Short: "Print the rows that were inserted, updated and deleted",
		Long: `Changes prints a table's change data feed, oldest version first. Each row has
_change_type, _commit_version and _commit_timestamp. Both ends of the range are
included. The table must have had the feed on; see --change-feed of tarn write.

--follow goes on to print each new version until it is interrupted. Without
--from it starts with the next one.`,
		Example: `  tarn changes lake/sales --from 3
  tarn changes lake/sales --from 2024-07-01 --to 12 --where "_change_type = 'delete'"
  tarn changes lake/sales --follow --format json`,
		Args: arguments(false, "TABLE"),
	}
	var from, to point
	p, s := a.newPrinter(command), newSelection(command)
	command.Flags().Var(pointFlag(&from), "from", "the first version, or the first committed at or after a time")
	command.Flags().Var(pointFlag(&to), "to", "the last version, or the last committed by a time (default the latest)")
	command.Flags().BoolVar(&p.live, "follow", false, "wait for new versions, and print them too")
	command.MarkFlagsMutuallyExclusive("to", "follow")
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		table, err := a.table(ctx, args[0])
		if err != nil {
			return err
		}
		o := tarn.ChangesOptions{ToVersion: to.version, Follow: p.live, ScanOptions: *s.options()}
		switch {
		case from.version != nil:
			o.FromVersion = *from.version
		case from.moment != nil:
			o.FromTime = a.instant(from.moment)
		case !o.Follow:
			return usageError("--from is missing")
		default:
			latest, err := table.Latest(ctx)
			if err != nil {
				return err
			}
			o.FromVersion = latest.Version() + 1
		}
		if to.moment != nil {
			o.ToTime = a.instant(to.moment)
		}
		batches, err := table.Changes(ctx, &o)
		if err != nil {
			return err
		}
		if o.Follow { // an interrupt is how it ends, and the binary formats then need their endings
			ctx = context.WithoutCancel(ctx)
		}
		return s.print(ctx, p, batches)
	})
	return command
}

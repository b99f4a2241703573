package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/iceberg"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/literal"
)

func (a *app) icebergCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "iceberg",
		Short: "Make a table an Iceberg table too",
		Example: `  tarn iceberg sync lake/sales
  tarn iceberg verify lake/sales`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usageError("sync or verify is missing") },
	}
	command.AddCommand(a.syncCommand(), a.verifyCommand())
	return command
}

func (a *app) icebergPair(ctx context.Context, argument, copyTo string) (p iceberg.Pair, err error) {
	table, err := a.table(ctx, argument)
	if err != nil {
		return p, err
	}
	if p.Env, p.Log = inside.Table(table).Env, inside.Table(table).Log; copyTo != "" {
		if table, err = tarn.NewTable(copyTo, &a.options); err != nil {
			return p, err
		}
		p.CopyTo = inside.Table(table).Env
	}
	return p, nil
}

type syncRow struct {
	Version       int64  `tarn:"version"`
	Committed     bool   `tarn:"committed"`
	SnapshotID    int64  `tarn:"snapshot_id"`
	FormatVersion int    `tarn:"format_version"`
	Metadata      string `tarn:"metadata_location"`
	FilesAdded    int    `tarn:"files_added"`
	FilesRemoved  int    `tarn:"files_removed"`
	BytesWritten  int64  `tarn:"bytes_written"`
}

func (a *app) syncCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sync TABLE",
		Short: "Write Iceberg's metadata for the table's newest version",
		Long: `Sync describes the table's files to Iceberg, in its folder metadata, and copies no
data. Each run adds one snapshot with what has changed. To have that after each
commit, set the table's property delta.universalFormat.enabledFormats=iceberg.`,
		Example: `  tarn iceberg sync lake/sales --register polaris.shop.sales
  tarn iceberg sync lake/sales --copy-to s3://iceberg/sales`,
		Args: arguments(false, "TABLE"),
	}
	var copyTo, register string
	r := a.newReporter(command)
	command.Flags().Var(textFlag(&copyTo, "URL"), "copy-to", "make an independent Iceberg table there instead, or bring it up to date")
	command.Flags().Var(textFlag(&register, "NAME"), "register", "commit it to a catalog of the config file, as catalog.schema.table")
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		var names []string
		if register != "" {
			name, _, err := a.icebergCatalog(register)
			if names = append(names, name.String()); err != nil {
				return err
			}
		}
		pair, err := a.icebergPair(ctx, args[0], copyTo)
		if err != nil {
			return err
		}
		s, err := pair.Sync(ctx)
		if err != nil {
			return fmt.Errorf("syncing %s: %w", env.Redact(args[0]), err)
		}
		if s.Restarted {
			a.warn("Iceberg cannot follow how the table has changed, so its earlier snapshots are dropped")
		}
		if err := pair.Folder().UpdateCatalogs(ctx, s.Version, names...); err != nil {
			return fmt.Errorf("%s is written, but: %w", s.URL(), err)
		}
		line := fmt.Sprintf("Nothing to sync: Iceberg has version %d of %s.", s.DeltaVersion(), args[0])
		if s.Changed {
			line = fmt.Sprintf("Synced version %d of %s to Iceberg v%d: %s added, %d removed.", s.DeltaVersion(), args[0], s.FormatVersion, literal.Count(int64(s.FilesAdded), "file"), s.FilesRemoved)
		}
		row := syncRow{s.DeltaVersion(), s.Changed, s.SnapshotID, s.FormatVersion, s.URL(), s.FilesAdded, s.FilesRemoved, s.BytesWritten}
		return printSummary(ctx, r, row, line, "Its metadata is "+s.URL())
	})
	return command
}

type verifyRow struct {
	Version    int64  `tarn:"version"`
	SnapshotID int64  `tarn:"snapshot_id"`
	Rows       int64  `tarn:"rows"`
	Checksum   string `tarn:"checksum"`
}

func (a *app) verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify TABLE",
		Short: "Check that Iceberg has the same columns and rows",
		Long: `Verify reads the table by its Delta log and by Iceberg's metadata, and compares the
columns, the number of rows and a checksum of them all. If they differ it exits
with 1, and prints the rows: _change_type is delete for one that only Delta has,
and insert for one that only Iceberg has.`,
		Example: "  tarn iceberg verify lake/sales --copy-to s3://iceberg/sales",
		Args:    arguments(false, "TABLE"),
	}
	var copyTo string
	version, limit := int64(-1), int64(100)
	p := a.newPrinter(command)
	command.Flags().Var(textFlag(&copyTo, "URL"), "copy-to", "compare with the copy there")
	command.Flags().Var(countFlag(&version, 0), "version", "compare this Delta version (default the newest)")
	command.Flags().Var(countFlag(&limit, 1), "limit", "print at most so many rows (default 100)")
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		pair, err := a.icebergPair(ctx, args[0], copyTo)
		if err != nil {
			return err
		}
		c, err := pair.Verify(ctx, version)
		if err != nil {
			return fmt.Errorf("verifying %s: %w", env.Redact(args[0]), err)
		}
		if c.Same() {
			row := verifyRow{c.Compared, c.SnapshotID, c.Delta.Rows, fmt.Sprintf("%016x", c.Delta.Checksum)}
			line := fmt.Sprintf("Version %d of %s and Iceberg agree: %s, with the checksum %s.", c.Compared, args[0], literal.Count(row.Rows, "row"), row.Checksum)
			return printSummary(ctx, &reporter{printer: *p}, row, line)
		}
		if c.SchemaDifferences == nil {
			err = p.stream(ctx, c.Differing.Limit(limit))
		}
		return cmp.Or(err, errors.New(describeDifference(c)))
	})
	return command
}

func describeDifference(c *iceberg.Comparison) string {
	text := fmt.Sprintf("Delta has %s with the checksum %016x, and Iceberg %d with %016x", literal.Count(c.Delta.Rows, "row"), c.Delta.Checksum, c.Iceberg.Rows, c.Iceberg.Checksum)
	if c.SchemaDifferences != nil {
		text = strings.Join(c.SchemaDifferences, "; ")
	}
	if synced := c.DeltaVersion(); synced >= 0 && synced != c.Compared {
		text += fmt.Sprintf("; Iceberg shows version %d and not %d, so sync again, or add --version %[1]d", synced, c.Compared)
	}
	return "they differ: " + text
}

package cli

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
)

// briefCommit is what fits on a terminal.
type briefCommit struct {
	Version      int64     `tarn:"version"`
	Timestamp    time.Time `tarn:"timestamp"`
	Operation    string    `tarn:"operation"`
	RowsInserted *int64    `tarn:"rows_inserted"`
	RowsUpdated  *int64    `tarn:"rows_updated"`
	RowsDeleted  *int64    `tarn:"rows_deleted"`
}

type commitForPeople struct {
	briefCommit
	Details string `tarn:"details"`
}

type commitForPrograms struct {
	briefCommit
	Parameters map[string]string `tarn:"parameters"`
	Metrics    map[string]string `tarn:"metrics"`
	Engine     string            `tarn:"engine"`
}

func (a *app) historyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "history TABLE",
		Short:   "List a table's commits, newest first",
		Long:    "History lists the commits that are still in the log. A count is NULL if its writer recorded none.",
		Example: "  tarn history lake/sales --limit 10",
		Args:    arguments(false, "TABLE"),
	}
	var limit int
	p := a.newPrinter(command)
	command.Flags().Var(countFlag(&limit, 1), "limit", "list at most this many commits")
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		table, err := a.table(ctx, args[0])
		if err != nil {
			return err
		}
		commits, err := table.History(ctx, limit)
		if err != nil {
			return err
		}
		if p.rowFormat() == "table" {
			return printEach(ctx, p, commits, func(c tarn.Commit) commitForPeople { return commitForPeople{brief(c), details(c)} })
		}
		return printEach(ctx, p, commits, func(c tarn.Commit) commitForPrograms {
			return commitForPrograms{brief(c), c.Parameters, c.Metrics, c.Engine}
		})
	})
	return command
}

// brief finds the row counts under the names that Spark, delta-rs and Tarn give them.
func brief(c tarn.Commit) briefCommit {
	metric := func(names ...string) *int64 {
		for _, name := range names {
			if n, err := strconv.ParseInt(c.Metrics[name], 10, 64); err == nil {
				return &n
			}
		}
		return nil
	}
	b := briefCommit{
		Version: c.Version, Timestamp: c.Time, Operation: c.Operation,
		RowsInserted: metric("numTargetRowsInserted", "num_target_rows_inserted", "numOutputRows", "num_added_rows"),
		RowsUpdated:  metric("numTargetRowsUpdated", "num_target_rows_updated", "numUpdatedRows", "num_updated_rows"),
		RowsDeleted:  metric("numTargetRowsDeleted", "num_target_rows_deleted", "numDeletedRows", "num_deleted_rows"),
	}
	if c.Operation == "WRITE" && b.RowsInserted != nil {
		if b.RowsUpdated = new(int64); c.Parameters["mode"] != "Overwrite" {
			b.RowsDeleted = new(int64)
		}
	}
	return b
}

func details(c tarn.Commit) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(c.Parameters)) {
		if value := c.Parameters[name]; value != "[]" && !strings.HasSuffix(name, "Predicates") {
			parts = append(parts, name+"="+value)
		}
	}
	return strings.Join(parts, ", ")
}

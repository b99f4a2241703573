package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/protocol"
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
			return printEach(ctx, p, commits, func(c tarn.Commit) commitForPeople { return commitForPeople{brief(c), infoOf(c).Details()} })
		}
		return printEach(ctx, p, commits, func(c tarn.Commit) commitForPrograms {
			return commitForPrograms{brief(c), c.Parameters, c.Metrics, c.Engine}
		})
	})
	return command
}

func infoOf(c tarn.Commit) *protocol.CommitInfo {
	return &protocol.CommitInfo{Operation: c.Operation, OperationParameters: c.Parameters, OperationMetrics: c.Metrics}
}

func brief(c tarn.Commit) briefCommit {
	b := briefCommit{Version: c.Version, Timestamp: c.Time, Operation: c.Operation}
	b.RowsInserted, b.RowsUpdated, b.RowsDeleted = infoOf(c).Rows()
	return b
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/maintain"
	"github.com/tarn/tarn/internal/output"
	"github.com/tarn/tarn/internal/write"
)

// reporter is what the commands that commit share.
type reporter struct {
	printer
	dryRun bool
	// summary, if set, replaces the usual line for people.
	summary string
}

func (a *app) newReporter(command *cobra.Command) *reporter {
	r := &reporter{printer: printer{app: a}}
	command.Flags().Var(choiceFlag(&r.format, "table", "json", "csv"), "format", "print the result as a line for people, or for programs")
	return r
}

// newRehearser is newReporter for a command that has a dry run.
func (a *app) newRehearser(command *cobra.Command) *reporter {
	r := a.newReporter(command)
	command.Flags().BoolVar(&r.dryRun, "dry-run", false, "report what would change, and change nothing")
	return r
}

// change makes the body of a command that changes the table that is its first argument.
func (p *reporter) change(do func(context.Context, *tarn.Table) (*tarn.Result, error)) func(*cobra.Command, []string) error {
	return p.action(func(ctx context.Context, args []string) error {
		table, err := p.table(ctx, args[0])
		if err != nil {
			return err
		}
		result, err := do(ctx, table)
		return p.conclude(ctx, args[0], result, err)
	})
}

// conclude ends a command with the outcome of its change.
func (p *reporter) conclude(ctx context.Context, table string, result *tarn.Result, err error) error {
	if err != nil {
		return withRemedy(err)
	}
	// The commit stands, so neither Ctrl-C nor a failure to print may suggest otherwise.
	if err := p.summarise(context.WithoutCancel(ctx), table, result); err != nil {
		p.printError(fmt.Sprintf("warning: the table is at version %d, but printing that failed: %v", result.Version, err))
	}
	return nil
}

// withRemedy names the flag that gets past an error.
func withRemedy(err error) error {
	switch {
	case errors.Is(err, write.ErrNewColumn):
		return fmt.Errorf("%w (--merge-schema adds new columns)", err)
	case errors.Is(err, dml.ErrSameKey):
		return fmt.Errorf("%w; --sequence-by names the columns that tell", err)
	case errors.Is(err, dml.ErrKeepsHistory):
		return fmt.Errorf("%w; add --scd2", err)
	case errors.Is(err, maintain.ErrUndeclaredPartitions):
		return fmt.Errorf("%w; give their types like --partition-by 'year INT, region STRING'", err)
	case errors.Is(err, dml.ErrEmptyInput), errors.Is(err, maintain.ErrShortRetention):
		return fmt.Errorf("%w; add --force if that is meant", err)
	}
	return err
}

type commitRow struct {
	Version      int64 `tarn:"version"`
	Committed    bool  `tarn:"committed"`
	RowsInserted int64 `tarn:"rows_inserted"`
	RowsUpdated  int64 `tarn:"rows_updated"`
	RowsDeleted  int64 `tarn:"rows_deleted"`
	FilesAdded   int   `tarn:"files_added"`
	FilesRemoved int   `tarn:"files_removed"`
	BytesWritten int64 `tarn:"bytes_written"`
}

func (p *reporter) summarise(ctx context.Context, table string, r *tarn.Result) error {
	for _, warning := range r.Warnings {
		p.warn(warning)
	}
	row := commitRow{r.Version, r.Committed, r.RowsInserted, r.RowsUpdated, r.RowsDeleted, r.FilesAdded, r.FilesRemoved, r.BytesWritten}
	line := fmt.Sprintf("Nothing to commit: %s stays at version %d.", table, r.Version)
	if r.Committed {
		line = fmt.Sprintf("Committed version %d of %s: %s.", r.Version, table, describeChange(r))
	} else if p.dryRun {
		line = fmt.Sprintf("Dry run on %s, with nothing stored: %s.", table, describeChange(r))
	}
	return printSummary(ctx, p, row, cmp.Or(p.summary, line))
}

// printSummary prints a row for programs, or else lines for people who have not asked for quiet.
func printSummary[T any](ctx context.Context, p *reporter, row T, lines ...string) error {
	return printReport(ctx, &p.printer, row, func(out io.Writer) (err error) {
		for i := 0; err == nil && i < len(lines) && (!p.quiet || p.dryRun); i++ {
			_, err = fmt.Fprintln(out, output.Printable(lines[i]))
		}
		return err
	})
}

func describeChange(r *tarn.Result) string {
	var rows, files []string
	add := func(list *[]string, n int64, noun, verb string) {
		if n > 0 {
			*list = append(*list, literal.Count(n, noun)+" "+verb)
		}
	}
	add(&rows, r.RowsInserted, "row", "inserted")
	add(&rows, r.RowsUpdated, "row", "updated")
	add(&rows, r.RowsDeleted, "row", "deleted")
	if add(&rows, r.RowsCopied, "row", "copied"); rows == nil {
		rows = []string{"0 rows changed"}
	}
	add(&files, int64(r.FilesAdded), "file", "added")
	add(&files, int64(r.FilesMarked), "deletion vector", "written")
	if files == nil {
		files = []string{"0 files added"}
	}
	if r.BytesWritten > 0 {
		files[len(files)-1] += " (" + literal.ByteSize(r.BytesWritten) + ")"
	}
	add(&files, int64(r.FilesRemoved), "file", "removed")
	return strings.Join(rows, ", ") + "; " + strings.Join(files, ", ")
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/output"
	"github.com/tarn/tarn/internal/write"
)

// reporter is what the commands that commit share.
type reporter struct {
	printer
	dryRun bool
}

func (a *app) newReporter(command *cobra.Command) *reporter {
	r := &reporter{printer: printer{app: a}}
	command.Flags().Var(choiceFlag(&r.format, "table", "json", "csv"), "format", "print the result as a line for people, or for programs")
	command.Flags().BoolVar(&r.dryRun, "dry-run", false, "report the rows and bytes that would change, and store nothing")
	return r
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
	case errors.Is(err, tarn.ErrExists):
		return fmt.Errorf("%w; choose --mode append, overwrite or ignore", err)
	case errors.Is(err, write.ErrNewColumn):
		return fmt.Errorf("%w (--merge-schema adds new columns)", err)
	case errors.Is(err, dml.ErrSameKey):
		return fmt.Errorf("%w; --sequence-by names the columns that tell", err)
	case errors.Is(err, dml.ErrKeepsHistory):
		return fmt.Errorf("%w; add --scd2", err)
	case errors.Is(err, dml.ErrEmptyInput):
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
	return printReport(ctx, &p.printer, row, func(out io.Writer) error {
		if p.quiet && !p.dryRun {
			return nil
		}
		line := fmt.Sprintf("Nothing to commit: %s stays at version %d.", table, r.Version)
		if r.Committed {
			line = fmt.Sprintf("Committed version %d of %s: %s.", r.Version, table, describeChange(r))
		} else if p.dryRun {
			line = fmt.Sprintf("Dry run on %s, with nothing stored: %s.", table, describeChange(r))
		}
		_, err := fmt.Fprintln(out, output.Printable(line))
		return err
	})
}

func describeChange(r *tarn.Result) string {
	var rows, files []string
	add := func(list *[]string, n int64, noun, verb string) {
		if n > 0 {
			*list = append(*list, count(n, noun)+" "+verb)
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
	files[len(files)-1] += " (" + byteSize(r.BytesWritten) + ")"
	add(&files, int64(r.FilesRemoved), "file", "removed")
	return strings.Join(rows, ", ") + "; " + strings.Join(files, ", ")
}

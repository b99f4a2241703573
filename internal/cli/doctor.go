package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/maintain"
	"github.com/tarn/tarn/internal/output"
)

type sizeRow struct {
	Below *int64 `tarn:"below"`
	Files int    `tarn:"files"`
	Bytes int64  `tarn:"bytes"`
}

type findingRow struct {
	Check    string `tarn:"check"`
	Severity string `tarn:"severity"`
	Detail   string `tarn:"detail"`
	Fix      string `tarn:"fix"`
}

type healthRow struct {
	Version          int64        `tarn:"version"`
	Damaged          bool         `tarn:"damaged"`
	Files            int          `tarn:"files"`
	Bytes            int64        `tarn:"bytes"`
	Sizes            []sizeRow    `tarn:"sizes"`
	ReclaimableBytes int64        `tarn:"reclaimable_bytes"`
	EarliestVersion  int64        `tarn:"earliest_version"`
	EarliestChanges  *int64       `tarn:"earliest_changes"`
	Findings         []findingRow `tarn:"findings"`
}

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor TABLE",
		Short: "Find what makes a table slow, large or unreadable",
		Long: `Doctor reports on a table's files, log and features, each finding with the command
that mends it. It changes nothing, and exits with 1 if it finds damage.`,
		Example: "  tarn doctor lake/sales\n  tarn doctor lake/sales --deep --format json",
		Args:    arguments(false, "TABLE"),
	}
	var o tarn.DoctorOptions
	p := a.newPrinter(command)
	command.Flags().BoolVar(&o.Deep, "deep", false, "read every file, and check its size, rows, statistics and deletion vector")
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		table, err := a.table(ctx, args[0])
		if err != nil {
			return err
		}
		health, err := table.Doctor(ctx, &o)
		if err != nil {
			return err
		}
		row := healthRowOf(health)
		if err := printReport(ctx, p, row, func(out io.Writer) error { return row.print(out, args[0]) }); err != nil || !row.Damaged {
			return err
		}
		return fmt.Errorf("%s is damaged: %s", args[0], health.Findings[0].Detail)
	})
	return command
}

func healthRowOf(h *tarn.Health) healthRow {
	row := healthRow{Version: h.Version, Damaged: h.Damaged(), ReclaimableBytes: h.ReclaimableBytes, EarliestVersion: h.EarliestVersion}
	if h.EarliestChanges >= 0 {
		row.EarliestChanges = &h.EarliestChanges
	}
	for _, class := range h.Sizes {
		row.Sizes, row.Files, row.Bytes = append(row.Sizes, sizeRow{&class.Below, class.Files, class.Bytes}), row.Files+class.Files, row.Bytes+class.Bytes
	}
	row.Sizes[len(row.Sizes)-1].Below = nil
	for _, finding := range h.Findings {
		row.Findings = append(row.Findings, findingRow(finding))
	}
	return row
}

func (h healthRow) print(out io.Writer, table string) error {
	const barWidth = 30
	title := fmt.Sprintf("Version %d of %s has %s (%s).", h.Version, table, literal.Count(h.Files, "file"), literal.ByteSize(h.Bytes))
	histogram, findings := output.Grid{Right: []bool{false, true, true}}, output.Grid{}
	for _, class := range h.Sizes {
		name := maintain.SizeClass{Below: *cmp.Or(class.Below, new(int64(math.MaxInt64)))}.Label()
		if class.Files > 0 {
			histogram.Add("  "+name, literal.Count(class.Files, "file"), literal.ByteSize(class.Bytes), strings.Repeat("#", max(1, barWidth*class.Files/h.Files)))
		}
	}
	if h.Findings[0].Severity == maintain.Note {
		findings.Add("ok", "nothing needs mending")
	}
	for _, f := range h.Findings {
		if findings.Add(f.Severity, f.Detail); f.Fix != "" {
			findings.Add("", "fix: "+f.Fix)
		}
	}
	_, err := fmt.Fprintln(out, output.Printable(title))
	if err = cmp.Or(err, histogram.Flush(out, false)); err == nil {
		_, err = fmt.Fprintln(out)
	}
	return cmp.Or(err, findings.Flush(out, false))
}

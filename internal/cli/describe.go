package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/output"
)

type fileRow struct {
	Path        string            `tarn:"path"`
	Bytes       int64             `tarn:"bytes"`
	Rows        *int64            `tarn:"rows"`
	DeletedRows int64             `tarn:"deleted_rows"`
	Modified    time.Time         `tarn:"modified"`
	Partition   map[string]string `tarn:"partition"`
}

type columnRow struct {
	Name      string `tarn:"name"`
	Type      string `tarn:"type"`
	Nullable  bool   `tarn:"nullable"`
	Comment   string `tarn:"comment"`
	Default   string `tarn:"default"`
	Generated string `tarn:"generated"`
	Identity  bool   `tarn:"identity"`
}

type descriptionRow struct {
	Location      string            `tarn:"location"`
	Version       int64             `tarn:"version"`
	ID            string            `tarn:"id"`
	Name          string            `tarn:"name"`
	Comment       string            `tarn:"comment"`
	Created       *time.Time        `tarn:"created"`
	Rows          int64             `tarn:"rows"`
	Files         int               `tarn:"files"`
	Bytes         int64             `tarn:"bytes"`
	Columns       []columnRow       `tarn:"columns"`
	PartitionBy   []string          `tarn:"partition_by"`
	ClusterBy     []string          `tarn:"cluster_by"`
	Properties    map[string]string `tarn:"properties"`
	ReaderVersion int               `tarn:"reader_version"`
	WriterVersion int               `tarn:"writer_version"`
	Features      []string          `tarn:"features"`
}

func (a *app) describeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "describe TABLE",
		Short:   "Show a table's columns, size, properties and protocol",
		Example: "  tarn describe lake/sales\n  tarn describe lake/sales --version 3 --files",
		Args:    arguments(false, "TABLE"),
	}
	var listFiles bool
	t, p := a.newTraveller(command), a.newPrinter(command)
	command.Flags().BoolVar(&listFiles, "files", false, "list the data files instead")
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		snapshot, err := t.open(ctx, args[0])
		if err != nil {
			return err
		}
		if listFiles {
			return printFiles(ctx, p, snapshot)
		}
		row, err := describe(ctx, args[0], snapshot)
		if err != nil {
			return err
		}
		return printReport(ctx, p, row, func(out io.Writer) error { return row.print(out, a.options.TimeZone) })
	})
	return command
}

func printFiles(ctx context.Context, p *printer, snapshot *tarn.Snapshot) error {
	files, err := snapshot.Files(ctx)
	if err != nil {
		return err
	}
	return printEach(ctx, p, files, func(f tarn.File) fileRow {
		row := fileRow{Path: f.Path, Bytes: f.Bytes, DeletedRows: f.DeletedRows, Modified: f.Modified, Partition: f.Partition}
		if f.Rows >= 0 {
			row.Rows = &f.Rows
		}
		return row
	})
}

func describe(ctx context.Context, location string, snapshot *tarn.Snapshot) (*descriptionRow, error) {
	d, err := snapshot.Describe(ctx)
	if err != nil {
		return nil, err
	}
	row := &descriptionRow{
		Location: location, Version: snapshot.Version(), ID: d.ID, Name: d.Name, Comment: d.Comment,
		Rows: d.Rows, Files: d.Files, Bytes: d.Bytes, PartitionBy: d.PartitionBy, ClusterBy: append([]string{}, d.ClusterBy...), Properties: d.Properties,
		ReaderVersion: d.ReaderVersion, WriterVersion: d.WriterVersion, Features: append([]string{}, d.Features...),
	}
	if !d.Created.IsZero() {
		row.Created = &d.Created
	}
	for _, c := range snapshot.Columns() {
		row.Columns = append(row.Columns, columnRow(c))
	}
	return row, nil
}

func (d *descriptionRow) print(out io.Writer, zone *time.Location) error {
	var facts output.Grid
	add := func(label, value string) {
		if value != "" {
			facts.Add(label, value)
		}
	}
	add("Table", d.Location)
	add("Name", d.Name)
	add("Comment", d.Comment)
	add("Version", fmt.Sprint(d.Version))
	add("Size", fmt.Sprintf("%s in %s, %s", literal.Count(d.Rows, "row"), literal.Count(d.Files, "file"), literal.ByteSize(d.Bytes)))
	add("Partitioned by", strings.Join(d.PartitionBy, ", "))
	add("Clustered by", strings.Join(d.ClusterBy, ", "))
	add("Protocol", fmt.Sprintf("reader %d, writer %d (%s)", d.ReaderVersion, d.WriterVersion, cmp.Or(strings.Join(d.Features, ", "), "no features")))
	for _, key := range slices.Sorted(maps.Keys(d.Properties)) {
		add("Property", key+"="+d.Properties[key])
	}
	if d.Created != nil {
		add("Created", d.Created.In(zone).Format(time.RFC3339))
	}
	add("Id", d.ID)
	facts.Add("", "")
	var columns output.Grid
	columns.Add("column", "type")
	for _, c := range d.Columns {
		columns.Add(c.Name, c.definition())
	}
	return cmp.Or(facts.Flush(out, false), columns.Flush(out, true))
}

func (c columnRow) definition() string {
	text := c.Type
	option := func(present bool, words string) {
		if present {
			text += " " + words
		}
	}
	option(!c.Nullable, "NOT NULL")
	option(c.Default != "", "DEFAULT "+c.Default)
	option(c.Generated != "", "GENERATED ALWAYS AS ("+c.Generated+")")
	option(c.Identity, "IDENTITY")
	option(c.Comment != "", "COMMENT "+strconv.Quote(c.Comment))
	return text
}

package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/output"
	"github.com/tarn/tarn/internal/protocol"
)

const previewRows, previewFiles = 10, 10

// describe tells of the bad rows and, in a dry run for people, of what was detected.
func (l *loader) describe(ctx context.Context, in *input.Input, table string) {
	if verb := "went"; l.quarantine.Rows > 0 {
		if l.dryRun {
			verb = "would go"
		} else if l.quarantine.Skipped {
			verb = "left out: an earlier run with this --txn has sent its own"
		}
		l.warn(fmt.Sprintf("%s %s to %s", literal.Count(l.quarantine.Rows, "bad row"), verb, catalog.WithSuffix(table, catalog.QuarantineSuffix)))
	}
	if format := l.chosenFormat(); !l.dryRun || format != "" && format != "table" {
		return
	}
	lines := in.Describe()
	if more := len(lines) - previewFiles; more > 0 {
		lines = append(lines[:previewFiles], "and "+literal.Count(more, "more file"))
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(output.Printable(line) + "\n")
	}
	var schema output.Grid
	schema.Add("Column", "Type")
	for _, f := range protocol.StorableType(in.Schema).Fields {
		schema.Add(f.Name, f.Type.String())
	}
	// None of these fails on a builder, and the summary that follows reports a failure of the output.
	text.WriteString("\n")
	_ = schema.Flush(&text, true)
	text.WriteString("\n")
	_ = output.Write(ctx, &text, columnar.StreamOf(in.Schema, l.preview...), output.Options{Format: "table", Zone: l.options.TimeZone})
	_, _ = fmt.Fprintln(l.out(), text.String())
}

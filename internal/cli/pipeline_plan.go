package cli

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn/internal/output"
	"github.com/tarn/tarn/pipeline"
)

func (a *app) planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "plan [DIR]",
		Short:   "Check a pipeline and draw its graph, writing nothing",
		Example: "  tarn pipeline plan shop\n  tarn pipeline plan shop --full-refresh orders",
	}
	var o pipeline.RunOptions
	out := a.newPrinter(command)
	refreshFlags(command, &o)
	a.addEngineFlag(command)
	showsSQL := command.Flags().Bool("sql", false, "with --engine, print the statements that a batch of each dataset sends")
	o.OnEvent = func(e pipeline.Event) { a.warn(e.Dataset + ": " + e.Message) }
	a.onPipeline(command, func(ctx context.Context, p *pipeline.Pipeline) error {
		if *showsSQL && a.engine == "" {
			return usageError("--sql needs --engine")
		}
		plan, err := p.Plan(ctx, &o)
		if err != nil {
			return err
		}
		if format := out.chosenFormat(); *showsSQL && out.format == "" || *showsSQL && format == "table" {
			return out.to(ctx, func(w io.Writer) error { return printSQL(w, plan) })
		} else if format == "" || format == "table" {
			return out.to(ctx, func(w io.Writer) error { return drawPlan(w, plan) })
		}
		return printEach(ctx, out, plan, func(d pipeline.Planned) planRow {
			return planRow{d.Name, d.Kind.String(), d.Reads, d.Method, d.Reason, d.Engine, d.SQL}
		})
	})
	return command
}

type planRow struct {
	Dataset string   `tarn:"dataset"`
	Kind    string   `tarn:"kind"`
	Reads   []string `tarn:"reads"`
	Method  string   `tarn:"method"`
	Reason  string   `tarn:"reason"`
	Engine  string   `tarn:"engine"`
	SQL     []string `tarn:"sql"`
}

func printSQL(out io.Writer, plan []pipeline.Planned) error {
	var script strings.Builder
	for _, d := range plan {
		script.WriteString("-- " + d.Name + ": " + output.Printable(d.Reason) + "\n")
		for _, statement := range d.SQL {
			if !strings.HasPrefix(statement, "--") {
				statement += ";"
			}
			for line := range strings.SplitSeq(statement, "\n") {
				script.WriteString(output.Printable(strings.NewReplacer("\t", " ", "\r", "").Replace(line)) + "\n")
			}
		}
		script.WriteString("\n")
	}
	_, err := io.WriteString(out, script.String())
	return err
}

// drawPlan shows each dataset beneath all that it reads, and its own readers only the first time.
func drawPlan(out io.Writer, plan []pipeline.Planned) error {
	var tree, methods output.Grid
	readers, drawn := map[string][]string{}, map[string]bool{}
	var roots []string
	for _, d := range plan {
		if d.Reads == nil {
			roots = append(roots, d.Name)
		}
		for _, input := range d.Reads {
			isOutside := !slices.ContainsFunc(plan, func(other pipeline.Planned) bool { return other.Name == input })
			if isOutside && readers[input] == nil {
				roots = append(roots, input)
			}
			readers[input] = append(readers[input], d.Name)
		}
		methods.Add(d.Name, d.Kind.String(), d.Method+": "+d.Reason)
	}
	var draw func(name, branch, indent string)
	draw = func(name, branch, indent string) {
		if drawn[name] {
			tree.Add(branch + name + " (above)")
			return
		}
		drawn[name] = true
		tree.Add(branch + name)
		for i, reader := range readers[name] {
			if i < len(readers[name])-1 {
				draw(reader, indent+"├─ ", indent+"│  ")
			} else {
				draw(reader, indent+"└─ ", indent+"   ")
			}
		}
	}
	for _, root := range roots {
		draw(root, "", "")
	}
	tree.Add("")
	return cmp.Or(tree.Flush(out, false), methods.Flush(out, false))
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn/examples"
	"github.com/tarn/tarn/pipeline"
)

func (a *app) pipelineCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "pipeline",
		Short: "Keep a graph of tables up to date from a folder of SQL",
		Long: `A pipeline is a folder with pipeline.yml and .sql files, which declare streaming
tables, materialized views and flows. DIR is the working directory unless given.`,
		Example: "  tarn pipeline init shop\n  tarn pipeline run shop",
		Args:    arguments(false),
		RunE:    func(*cobra.Command, []string) error { return usageError("init, plan, run or status is missing") },
	}
	command.AddCommand(a.initCommand(), a.planCommand(), a.runCommand(), a.statusCommand())
	return command
}

func dirOf(args []string) string { return append(args, ".")[0] }

func (a *app) initCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Write an example pipeline with its data into an empty folder",
		Example: "  tarn pipeline init shop",
		Args:    cobra.MaximumNArgs(1),
	}
	r := a.newReporter(command)
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		dir := dirOf(args)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), ".") {
				return fmt.Errorf("%s is not empty; give the pipeline a new folder", dir)
			}
		}
		files, err := fs.Sub(examples.Files, "medallion")
		if err == nil {
			err = os.CopyFS(dir, files)
		}
		if err != nil {
			return err
		}
		row := struct {
			Dir string `tarn:"dir"`
		}{dir}
		return printSummary(ctx, r, row, fmt.Sprintf("Wrote an example pipeline to %s. Next: tarn pipeline run %s", dir, shellQuote(dir)))
	})
	return command
}

func variablesFlag(command *cobra.Command) map[string]string {
	variables := map[string]string{}
	command.Flags().Var(parsedFlag{"K=V", func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if variables[name] = value; !ok || name == "" {
			return errors.New("a variable is like landing=s3://bucket/in")
		}
		return nil
	}}, "var", "give ${K} a value; repeatable")
	return variables
}

// onPipeline makes the body of a command that loads the pipeline in its argument.
func (a *app) onPipeline(command *cobra.Command, body func(context.Context, *pipeline.Pipeline) error) {
	variables := variablesFlag(command)
	command.Args = cobra.MaximumNArgs(1)
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		p, err := pipeline.Load(dirOf(args), variables)
		if err != nil {
			return err
		}
		p.Options, p.Config, p.Engine = a.options, a.configFile, a.engine
		return body(ctx, p)
	})
}

func refreshFlags(command *cobra.Command, o *pipeline.RunOptions) {
	command.Flags().Var(columnsFlag(&o.Refresh), "refresh", "update only these datasets")
	command.Flags().Var(columnsFlag(&o.FullRefresh), "full-refresh", "replace these datasets' rows by what their sources have now")
	command.Flags().BoolVar(&o.Force, "force", false, "allow a full refresh that loses rows")
}

// Package cli is the tarn command: flags in, one library call, rendering out.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	_ "github.com/tarn/tarn/internal/catalog/unity"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/iceberg"
	"github.com/tarn/tarn/internal/output"
	"github.com/tarn/tarn/internal/progress"
	"github.com/tarn/tarn/internal/sql/spark"
	_ "github.com/tarn/tarn/storage/azure"
	_ "github.com/tarn/tarn/storage/gcs"
	_ "github.com/tarn/tarn/storage/hdfs"
	_ "github.com/tarn/tarn/storage/s3"
)

// console is where a command reads and prints.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// terminal says that stdout is one, and watched that stderr is.
	terminal, watched bool
}

// app is one run of one command.
type app struct {
	console
	options tarn.Options
	quiet   bool
	// configFile is what --config names.
	configFile string
	declared   *catalog.Catalogs
	// engine is what --engine names, and cluster is nil without it.
	engine  string
	cluster *spark.Cluster
	// started is set once the command line has been accepted. Any error before that is one of usage.
	started bool
	gauge   *gauge // nil unless progress is shown
}

// Main runs the command line of this process, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks for a clean stop. The second has its usual effect.
	context.AfterFunc(ctx, stop)
	c := console{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, terminal: term.IsTerminal(int(os.Stdout.Fd()))}
	c.watched = term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"
	return c.run(ctx, os.Args[1:])
}

func (c console) run(ctx context.Context, args []string) int {
	a := &app{console: c, options: tarn.Options{MemoryLimit: env.DefaultMemory, TimeZone: time.UTC}}
	root := a.rootCommand()
	root.SetArgs(shieldComment(args))
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	return a.report(command, err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tarn",
		Short: "Delta Lake tables without a JVM",
		Long: `Tarn reads and writes Delta Lake tables, which Spark and other engines share.

TABLE is a folder, a URL like s3://bucket/sales, or a name like
local.shop.sales. The catalog local needs no setup; tarn.yml declares others.

Exit status: 0 done, 1 failed, 2 wrong usage, 3 lost to a concurrent writer and
safe to run again, 4 outcome unknown.`,
		Example: `  tarn demo
  tarn write lake/sales sales.csv
  tarn read lake/sales --where "region = 'north'"`,
		Version:       describeBuild(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.Flags().Bool("version", false, "print the version and how it was built")
	root.SetVersionTemplate("{{.Version}}")
	flags := root.PersistentFlags()
	flags.Var(sizeFlag(&a.options.MemoryLimit), "memory-limit", "memory budget, such as 2GiB (default 512MiB)")
	flags.Var(countFlag(&a.options.Threads, 1), "threads", "cores to use (default all)")
	flags.Var(zoneFlag(&a.options.TimeZone), "time-zone", "zone of times that name none, and of times shown (default UTC)")
	flags.Var(textFlag(&a.configFile, "FILE"), "config", "file that declares catalogs (default $TARN_CONFIG, or tarn.yml)")
	flags.BoolVar(&a.quiet, "quiet", false, "print no summary, no warnings and no progress")
	root.AddCommand(a.demoCommand(), a.writeCommand(), a.readCommand(), a.mergeCommand(), a.updateCommand(), a.deleteCommand())
	root.AddCommand(a.changesCommand(), a.diffCommand(), a.historyCommand(), a.describeCommand(), a.sqlCommand())
	root.AddCommand(a.pipelineCommand(), a.ingestCommand(), a.icebergCommand(), a.uiCommand())
	root.AddCommand(a.restoreCommand(), a.optimizeCommand(), a.vacuumCommand(), a.checkpointCommand(), a.doctorCommand(), a.convertCommand(), a.cloneCommand())
	addHelpers(root)
	return root
}

// addHelpers adds Cobra's own commands, with the examples that they lack.
func addHelpers(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = "  tarn help merge"
		case "completion":
			command.Example = "  tarn completion bash > tarn.bash"
			for _, shell := range command.Commands() {
				shell.Example = "  tarn completion " + shell.Name() + " > completion.txt"
			}
		}
	}
}

// action makes the body of a command.
func (a *app) action(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		a.started = true
		if a.options.Threads > 0 {
			runtime.GOMAXPROCS(min(a.options.Threads, runtime.NumCPU()))
		}
		// The rest of the budget is for the program itself, and for the collector's lag.
		if command.Flags().Changed("memory-limit") {
			debug.SetMemoryLimit(a.options.MemoryLimit / 4 * 3)
		}
		if a.engine != "" {
			var err error
			if a.cluster, err = spark.Open(a.engine); err != nil {
				return usageError("--engine: " + err.Error())
			}
			defer a.cluster.Close()
		}
		ctx := iceberg.WithRegistrar(command.Context(), a.register)
		if a.watched && !a.quiet {
			a.gauge = startGauge(a.stderr)
			defer a.gauge.stop()
			ctx = progress.With(ctx, &a.gauge.Meter)
		}
		return body(ctx, args)
	}
}

// addEngineFlag is for the commands that Spark can do. The address is checked later, since an error here would show its token.
func (a *app) addEngineFlag(command *cobra.Command) {
	command.Flags().Var(textFlag(&a.engine, "URL"), "engine", "have Spark do the work, through Spark Connect at sc://HOST:PORT")
}

// out is standard output, kept clear of progress.
func (a *app) out() io.Writer {
	if a.terminal {
		return a.gauge.around(a.stdout)
	}
	return a.stdout
}

// printError has nowhere to report its own failure.
func (a *app) printError(line string) {
	_, _ = fmt.Fprintln(a.gauge.around(a.stderr), output.Printable(line))
}

func (a *app) warn(message string) {
	if !a.quiet {
		a.printError("warning: " + message)
	}
}

// arguments checks the number of a command's arguments, and names the one that is missing.
func arguments(repeatLast bool, names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("%s is missing", names[len(args)])
		}
		if len(args) > len(names) && !repeatLast {
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

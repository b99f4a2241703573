package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/output"
	"github.com/tarn/tarn/internal/shell"
	"github.com/tarn/tarn/internal/sql"
	"github.com/tarn/tarn/storage"
)

// scripter runs statements and prints their results.
type scripter struct {
	*printer
	session *sql.Session
	params  sql.Params
	// interactive is for the shell, and hasPrinted says that some rows have been.
	interactive, hasPrinted bool
}

func (a *app) sqlCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "sql [STATEMENTS]",
		Short: "Run Spark SQL on tables and files, or open a shell",
		Long: "Sql runs delta-spark's statements from its argument, a file or standard input. On a\n" +
			"terminal it opens a shell instead. A table is delta.`path`, and a file is 'path'.\n" +
			"A script stops at its first failure, and the statements before that stand.",
		Example: "  tarn sql 'SELECT region, sum(amount) FROM delta.`lake/sales` GROUP BY region'\n  tarn sql -f nightly.sql --param day=2024-07-01",
		Args:    cobra.MaximumNArgs(1),
	}
	var file string
	s := &scripter{printer: a.newPrinter(command), params: sql.Params{Named: map[string]any{}}}
	command.Flags().VarP(textFlag(&file, "FILE"), "file", "f", "run this script, or standard input for -")
	command.Flags().Func("param", "bind the text V to :K, given as `K=V` (repeatable)", s.bind)
	var files input.Settings
	addInputFlags(command, &files)
	a.addEngineFlag(command)
	command.RunE = a.action(func(ctx context.Context, args []string) error {
		if file != "" && len(args) > 0 {
			return usageError("give STATEMENTS or --file, but not both")
		}
		options := a.options
		if !command.Flags().Changed("memory-limit") {
			options.MemoryLimit = 0
		}
		s.session = sql.NewSession(options)
		s.session.Files, s.session.Catalogs = files, a.catalogs()
		defer s.session.Close()
		if a.cluster != nil {
			s.session.UseSpark(a.cluster)
		}
		if in, isFile := a.stdin.(*os.File); isFile && file == "" && len(args) == 0 && term.IsTerminal(int(in.Fd())) {
			return s.converse(ctx)
		}
		script, err := s.read(ctx, args, file)
		if err != nil {
			return err
		}
		return s.explainFailure(command, s.run(ctx, script))
	})
	return command
}

// shieldComment keeps statements that start with a comment from being taken for a flag, by moving them behind a "--".
func shieldComment(args []string) []string {
	i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-- ") })
	if i < 1 || !slices.Contains(args[:i], "sql") || slices.Contains(args, "--") {
		return args
	}
	return slices.Concat(args[:i], args[i+1:], []string{"--", args[i]})
}

func (s *scripter) bind(pair string) error {
	name, value, found := strings.Cut(pair, "=")
	if _, repeated := s.params.Named[name]; !found || name == "" || repeated {
		return errors.New("it must be NAME=VALUE, and each name can be given once")
	}
	s.params.Named[name] = value
	return nil
}

func readFile(ctx context.Context, name string) ([]byte, error) {
	if !storage.IsRemote(name) {
		return os.ReadFile(name)
	}
	store, name, err := env.OpenFolderOf(name)
	if err != nil {
		return nil, err
	}
	text, _, err := storage.ReadAll(ctx, store, name)
	return text, err
}

func (s *scripter) read(ctx context.Context, args []string, file string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	var text []byte
	done := make(chan error, 1)
	go func() { // since reading a pipe cannot be interrupted
		var err error
		if file == "" || file == "-" {
			text, err = io.ReadAll(s.stdin)
		} else {
			text, err = readFile(ctx, file)
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if err != nil {
			return "", err
		}
		return sql.DecodeScript(text)
	}
}

func (s *scripter) converse(ctx context.Context) error {
	if !s.terminal || s.file != "" {
		return usageError("the shell prints to a terminal; give STATEMENTS or --file to print elsewhere")
	}
	history, isSet := os.LookupEnv("TARN_HISTORY")
	if folder, err := os.UserConfigDir(); !isSet && err == nil {
		history = filepath.Join(folder, "tarn", "history")
	}
	s.interactive = true
	return shell.Shell{
		HistoryFile: history, IsComplete: sql.IsComplete, Completions: s.session.Completions, Notices: s.stderr,
		Execute: func(ctx context.Context, text string) {
			if err := s.run(ctx, text); err != nil {
				s.printFailure("error: ", err)
			}
		},
	}.Run(ctx)
}

func (s *scripter) run(ctx context.Context, script string) error {
	for result, err := range s.session.Run(ctx, script, s.params) {
		if err == nil {
			err = s.print(ctx, result)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scripter) print(ctx context.Context, r *sql.Result) error {
	for _, warning := range r.Warnings {
		s.warn(warning)
	}
	s.options.TimeZone = s.session.Zone()
	format := s.chosenFormat()
	isBinary := format == "arrow" || format == "parquet"
	switch {
	case r.Plan != "" && (format == "" || format == "table"):
		return s.to(ctx, func(out io.Writer) (err error) {
			for line := range strings.SplitSeq(r.Plan, "\n") {
				_, err = fmt.Fprintln(out, output.Printable(line))
			}
			return err
		})
	case r.Rows != nil:
		if s.hasPrinted && (s.file != "" && s.file != "-" || isBinary) {
			return errors.New("a second statement gives rows, but the output has room for one result; the statements before it stand")
		}
		if err := r.Rows.Schema.CheckNames(); err != nil && (isBinary || format == "json") {
			return fmt.Errorf("%s needs distinct names, so give one of the columns another by AS: %w", format, err)
		}
		s.hasPrinted = true
		return s.stream(ctx, *r.Rows)
	case r.Change != nil:
		summary := &reporter{printer: printer{app: new(*s.app), format: s.format}, summary: r.Message}
		if isBinary {
			summary.format, summary.stdout = "", s.stderr
		}
		return summary.conclude(ctx, r.Table, r.Change, nil)
	case (s.interactive || r.InCatalog) && !s.quiet && r.Message != "":
		s.printError(r.Message)
	}
	return nil
}

// explainFailure prints an error with the place in the script, and keeps its exit status.
func (s *scripter) explainFailure(command *cobra.Command, err error) error {
	if _, isLocated := errors.AsType[*sql.Error](err); !isLocated && !errors.Is(err, context.Canceled) {
		return err
	}
	s.printFailure(command.Root().Name()+": ", err)
	return exitStatus(statusOf(err))
}

var urlPattern = regexp.MustCompile("\\w+://[^\\s'\"`]*")

func holdsSecret(url string) bool { return env.Redact(url) != url }

func (s *scripter) printFailure(prefix string, err error) {
	located, isLocated := errors.AsType[*sql.Error](err)
	if errors.Is(err, context.Canceled) {
		message := "interrupted"
		if isLocated && located.Statement > 0 {
			message += fmt.Sprintf(" in statement %d; those before it stand", located.Statement)
		}
		s.printError(prefix + message)
		return
	}
	if s.printError(prefix + err.Error()); !isLocated || slices.ContainsFunc(urlPattern.FindAllString(located.Before+located.After, -1), holdsSecret) {
		return
	}
	const shown = 60
	before, after := []rune(strings.ReplaceAll(located.Before, "\t", " ")), []rune(strings.ReplaceAll(strings.TrimSuffix(located.After, "\r"), "\t", " "))
	left := output.Printable(string(before[max(0, len(before)-shown):]))
	s.printError("  " + left + string(after[:min(len(after), shown)]))
	s.printError("  " + strings.Repeat(" ", uniseg.StringWidth(left)) + "^")
}

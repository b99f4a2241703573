package cli

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestMain puts a real tarn on the path of the tests.
func TestMain(m *testing.M) {
	// Under the race detector every process would otherwise wait a second before it exits.
	Check(os.Setenv("GORACE", "atexit_sleep_ms=0"))
	testscript.Main(m, map[string]func(){"tarn": func() { os.Exit(Main()) }, "count": countByMerge})
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	Check(err)
	return 0
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", UpdateScripts: *update,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits N ARGS... runs tarn and wants that status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := exitCode(ts.Exec("tarn", args[1:]...)); strconv.Itoa(got) != args[0] {
					ts.Fatalf("exit status %d, want %s", got, args[0])
				}
			},
		},
	})
}

func TestCommitOutcomesHaveTheirOwnExitStatus(t *testing.T) {
	for err, want := range map[error]int{tarn.ErrConflict: 3, tarn.ErrOutcomeUnknown: 4, tarn.ErrCorrupt: 1, context.Canceled: 1} {
		a := &app{console: console{stderr: new(bytes.Buffer)}, started: true}
		Equal(t, a.report(new(cobra.Command), fmt.Errorf("write: %w", err)), want)
	}
}

func TestATerminalGetsATableAndNeverBinary(t *testing.T) {
	var out bytes.Buffer
	table := t.TempDir()
	terminal := console{stdin: strings.NewReader("n,text\n1,\x1b[2J日本\n22,\n"), stdout: &out, stderr: &out, terminal: true}
	Equal(t, terminal.run(t.Context(), []string{"write", table, "-", "--quiet"}), 0)
	Equal(t, terminal.run(t.Context(), []string{"read", table, "--columns", "text,n"}), 0)
	Equal(t, out.String(), "text          n\n-----------  --\n\\x1b[2J日本   1\nNULL         22\n")
	Equal(t, terminal.run(t.Context(), []string{"read", table, "--format", "parquet"}), exitUsage)
}

// The demo's commands, pasted into a shell, must do what the demo showed.
func TestTheDemoPrintsRealCommands(t *testing.T) {
	shown, replay := t.TempDir(), t.TempDir()
	transcript := string(Must(exec.CommandContext(t.Context(), "tarn", "demo", shown).Output()))
	for name, content := range demoFiles() {
		Check(os.WriteFile(replay+"/"+name, []byte(content), 0o666))
	}
	commands := 0
	for line := range strings.Lines(transcript) {
		if command, ok := strings.CutPrefix(strings.TrimSpace(line), "$ tarn "); ok {
			shell := exec.CommandContext(t.Context(), "sh", "-c", "tarn "+command+" --format table")
			shell.Dir, commands = replay, commands+1
			if printed := string(Must(shell.Output())); !strings.HasPrefix(command, "history") && !strings.Contains(transcript, line+printed) {
				t.Errorf("%s printed\n%s", command, printed)
			}
		}
	}
	Equal(t, commands, len(demoSteps))
	for _, want := range []string{"1 row inserted, 2 rows updated", "1001  A-001    north   2024-01-01   15.00  open\n", "15.00  paid    NULL", "EUR", "MERGE"} {
		if !strings.Contains(transcript, want) {
			t.Errorf("the demo does not show %q", want)
		}
	}
	Equal(t, exitCode(exec.CommandContext(t.Context(), "tarn", "demo", shown).Run()), exitFailed)
}

// countByMerge is the command "count TABLE TIMES", which adds 1 to two of a table's counters, again and again.
func countByMerge() {
	table := Must(tarn.Open(context.Background(), os.Args[1], nil))
	for n := range Must(strconv.Atoi(os.Args[2])) {
		source := tarn.FromStructs([]struct{ ID int }{{0}, {1 + n%3}})
		Must(table.Merge(source, "t.id = s.id").
			WhenMatchedUpdate("", []tarn.Assignment{tarn.Set("n", "t.n + 1")}).
			WhenNotMatchedInsert("", []tarn.Assignment{tarn.Set("id", "s.id"), tarn.Set("n", "1")}).
			Run(context.Background()))
	}
}

package cli

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/progress"
	. "github.com/tarn/tarn/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the expected output in testdata")

// TestMain puts a real tarn on the path of the tests.
func TestMain(m *testing.M) {
	// Under the race detector every process would otherwise wait a second before it exits.
	Check(os.Setenv("GORACE", "atexit_sleep_ms=0"))
	testscript.Main(m, map[string]func(){"tarn": func() { os.Exit(Main()) }, "count": countByMerge, "documented": runDocumented})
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

func TestNoFormatLetsDataDriveATerminal(t *testing.T) {
	for format, want := range map[string]string{"csv": `\x1b]0;\u009b\u202e\n`, "json": `\u001b]0;\u009b\u202e\n`} {
		var out bytes.Buffer
		terminal := console{stdout: &out, stderr: &out, terminal: true}
		Equal(t, terminal.run(t.Context(), []string{"write", t.TempDir(), "--dry-run", saved(t, "{\"\\u001b\":\"\\u001b\"}")}), 0)
		table := t.TempDir()
		Equal(t, terminal.run(t.Context(), []string{"write", table, saved(t, `{"\u009b":"\u001b]0;\u009b\u202e\n"}`)}), 0)
		Equal(t, terminal.run(t.Context(), []string{"read", table, "--format", format}), 0)
		Equal(t, strings.Contains(out.String(), want) && !strings.ContainsAny(out.String(), "\x1b\u009b\u202e"), true)
	}
}

func saved(t *testing.T, content string) string {
	name := t.TempDir() + "/input"
	Check(os.WriteFile(name, []byte(content), 0o666))
	return name
}

func TestLongWorkShowsItsRateAndTheTimeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen bytes.Buffer
		g := startGauge(&screen)
		shown := func() string {
			synctest.Wait()
			g.mu.Lock()
			defer g.mu.Unlock()
			defer screen.Reset()
			return screen.String()
		}
		task := progress.Begin(progress.With(t.Context(), &g.Meter), "Reading", 100<<20)
		task.Add(25 << 20)
		time.Sleep(patience - redrawEvery)
		Equal(t, shown(), "")
		time.Sleep(redrawEvery)
		Equal(t, shown(), "\r\x1b[?7lReading: 25% of 100.0 MiB, 25.0 MiB/s, 3s left\x1b[?7h\x1b[K")
		Must(io.WriteString(g.around(&screen), "half a li"))
		time.Sleep(time.Minute)
		g.stop()
		Equal(t, shown(), "\r\x1b[Khalf a li")
	})
}

func TestALateTextValueWidensANewColumnAndFailsAnOldOne(t *testing.T) {
	Bulky(t)
	var out bytes.Buffer
	c, table, header := console{stdout: &out, stderr: &out}, t.TempDir(), "id,n\n"
	rows := header + strings.Repeat("1,2\n", 5_000_000-1) + "1,many\n"
	c.stdin = strings.NewReader(rows)
	Equal(t, c.run(t.Context(), []string{"write", table, "-"}), 0)
	Equal(t, c.run(t.Context(), []string{"read", table, "--where", "n <> '2' OR n IS NULL"}), 0)
	Equal(t, c.run(t.Context(), []string{"write", table + "/old", saved(t, header+"1,2\n")}), 0)
	Equal(t, c.run(t.Context(), []string{"write", table + "/old", saved(t, rows), "--mode", "append"}), exitFailed)
	for _, part := range []string{`n is STRING, because line 5000001 of standard input has "many"`, "5,000,000 rows inserted", "id,n\n1,many\nCommitted", `line 5000001, column "n"`} {
		if strings.Count(out.String(), part) != 1 {
			t.Errorf("%q is not once in %s", part, &out)
		}
	}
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
			printed := string(Must(shell.Output()))
			if _, rest, _ := strings.Cut(transcript, line); strings.HasPrefix(command, "pipeline run") { // its branches end in any order
				shown, _, _ := strings.Cut(rest, "\n\n")
				SameSet(t, strings.Split(strings.TrimSpace(printed), "\n"), strings.Split(shown, "\n"))
			} else if !strings.HasPrefix(command, "history") && !strings.HasPrefix(rest, printed) {
				t.Errorf("%s printed\n%s", command, printed)
			}
		}
	}
	Equal(t, commands, len(demoSteps))
	_, hint, found := strings.Cut(transcript, "Next, try: ")
	Equal(t, found, true)
	Check(exec.CommandContext(t.Context(), "sh", "-c", hint).Run()) // from where the demo was started
	for _, want := range []string{"1 row inserted, 2 rows updated", "1001  A-001    north   2024-01-01   15.00  open\n", "15.00  paid    NULL", "EUR", "MERGE", "2 quarantined", "162.00"} {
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

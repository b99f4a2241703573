//go:build interop

package interop_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

var givenEngine = flag.String("engine", "", "the address of a Spark Connect server on this machine, for the tests that do not harm one")

// cluster is one that spark_cluster.py runs.
type cluster struct {
	address, folder string
	stop            func()
}

func startCluster(flags ...string) cluster {
	c := cluster{address: freeAddress(), folder: daemonFolder()}
	script := exec.CommandContext(context.Background(), tools+"/venv/bin/python", append([]string{"spark_cluster.py", portOf(c.address), c.folder}, flags...)...)
	script.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	script.Cancel = func() error { return syscall.Kill(-script.Process.Pid, syscall.SIGKILL) }
	c.stop = sync.OnceFunc(runDaemon("spark-cluster", c.address, script))
	return c
}

var sharedCluster = sync.OnceValue(func() cluster {
	if *givenEngine != "" {
		return cluster{address: *givenEngine}
	}
	return startCluster()
})

// onSpark returns the flag for the shared cluster, with some parameters.
func onSpark(t *testing.T, parameters ...string) string {
	onlyInFullRuns(t)
	return sharedCluster().flag(parameters...)
}

func (c cluster) flag(parameters ...string) string {
	return "--engine=" + strings.Join(append([]string{"sc://" + c.address + "/"}, parameters...), ";")
}

// embedded is a flag that changes nothing, for the place of an engine's.
const embedded = "--quiet=false"

// killWorker kills one and its executor.
func (c cluster) killWorker(name string) {
	worker := string(Must(os.ReadFile(filepath.Join(c.folder, name+".pid"))))
	pids := []string{worker}
	for _, children := range Must(filepath.Glob("/proc/" + worker + "/task/*/children")) {
		pids = append(pids, strings.Fields(string(Must(os.ReadFile(children))))...)
	}
	if len(pids) < 2 {
		panic(name + " has no executor")
	}
	for _, pid := range pids {
		Check(syscall.Kill(Must(strconv.Atoi(pid)), syscall.SIGKILL))
	}
}

// ending is how a command has ended.
type ending struct {
	status         int
	stdout, stderr string
}

// begin starts a command, and returns a way to wait for its end.
func begin(t *testing.T, arguments ...string) (*os.Process, func() ending) {
	var stdout, stderr strings.Builder
	command := exec.CommandContext(t.Context(), tools+"/bin/tarn", arguments...)
	command.Stdout, command.Stderr = &stdout, &stderr
	Check(command.Start())
	return command.Process, func() ending {
		if err := command.Wait(); !errors.As(err, new(*exec.ExitError)) {
			Check(err)
		}
		return ending{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
}

func attempt(t *testing.T, arguments ...string) ending {
	_, wait := begin(t, arguments...)
	return wait()
}

func (e ending) is(t *testing.T, status int, parts ...string) {
	t.Helper()
	for _, part := range append(parts, "") {
		if e.status != status || !strings.Contains(e.stdout+e.stderr, part) {
			t.Fatalf("want status %d and %q, got %d: %s", status, part, e.status, cmp.Or(e.stderr, e.stdout))
		}
	}
}

// sameTables compares the columns and rows of a table that Spark has had a part in with those of the embedded engine's.
func sameTables(t *testing.T, table, expected string) {
	t.Helper()
	got, want := tarnRows(t, table), tarnRows(t, expected)
	Equal(t, got.Schema().String(), want.Schema().String())
	sameRows(t, table, got, Must(ReadLines(want)))
}

// writers returns the engine of each commit that has added rows.
func writers(t *testing.T, table string) (engines []string) {
	log := os.DirFS(table + "/_delta_log")
	for _, name := range Must(fs.Glob(log, "0*.json")) {
		if commit := string(Must(fs.ReadFile(log, name))); strings.Contains(commit, `{"add"`) && !strings.Contains(commit, `"OPTIMIZE"`) {
			engines = append(engines, map[bool]string{true: "Spark", false: "Tarn"}[strings.Contains(commit, `"engineInfo":"Apache-Spark`)])
		}
	}
	return engines
}

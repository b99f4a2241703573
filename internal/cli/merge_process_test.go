//go:build unix

package cli

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

func TestEightProcessesCountingByMergeLoseNoUpdate(t *testing.T) {
	for _, vectors := range []string{"true", "false"} {
		table := filepath.Join(t.TempDir(), "t")
		runTarn(t, "id,n\n0,0\n8,0\n9,0\n", "write", table, "-", "--change-feed", "--deletion-vectors="+vectors)
		var running sync.WaitGroup
		for range 8 {
			running.Go(func() {
				if out, err := exec.CommandContext(t.Context(), "count", table, "12").CombinedOutput(); err != nil {
					t.Errorf("%v: %s", err, out)
				}
			})
		}
		running.Wait()
		SameSet(t, strings.Fields(runTarn(t, "", "read", table))[1:], []string{"0,96", "1,32", "2,32", "3,32", "8,0", "9,0"})
		Equal(t, len(Must(filepath.Glob(table+"/_change_data/*"))), 96)
	}
}

func TestFollowPrintsEachCommitAtOnceAndEndsWellOnCtrlC(t *testing.T) {
	table := filepath.Join(t.TempDir(), "t")
	runTarn(t, "n\n0\n", "write", table, "-", "--change-feed")
	command := exec.CommandContext(t.Context(), "tarn", "changes", table, "--follow", "--columns", "n,_change_type")
	lines := bufio.NewScanner(Must(command.StdoutPipe()))
	Check(command.Start())
	wantLine := func(want string) {
		lines.Scan()
		Equal(t, lines.Text(), want)
	}
	wantLine("n,_change_type")
	runTarn(t, "n\n1\n", "write", table, "-", "--mode", "append")
	wantLine("1,insert")
	runTarn(t, "", "delete", table, "--where", "n = 0")
	wantLine("0,delete")
	Check(command.Process.Signal(syscall.SIGINT))
	wantLine("")
	Equal(t, command.Wait(), nil)
}

func TestAKilledMergeLeavesNoSpillFile(t *testing.T) {
	table, _ := largeInput(t)
	spillDir := t.TempDir()
	command := exec.CommandContext(t.Context(), "tarn", "merge", table, "-", "--key", "n", "--memory-limit", "16MiB", "--input-format", "arrow")
	command.Env = append(os.Environ(), "TMPDIR="+spillDir)
	record := FromJSON(types.StructOf(types.Column("n", types.Of(types.Long))), "["+strings.Repeat(`{"n":1},`, 50_000)+"{}]")
	input := ipc.NewWriter(Must(command.StdinPipe()), ipc.WithSchema(record.Schema()))
	Check(command.Start())
	for range 50 { // the pipe holds little, so it has by then taken far more than fits in its memory
		Check(input.Write(record))
	}
	if open, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", command.Process.Pid)); runtime.GOOS == "linux" && err == nil {
		Equal(t, slices.ContainsFunc(open, func(fd string) bool { name, _ := os.Readlink(fd); return strings.HasPrefix(name, spillDir) }), true)
	}
	Check(command.Process.Kill())
	Equal(t, command.Wait() != nil, true)
	Equal(t, len(Must(os.ReadDir(spillDir))), 0)
	wantUnchanged(t, table)
}

//go:build cgo && unix

package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	. "github.com/tarn/tarn/internal/testkit"
)

// screen is a shell on a pseudo-terminal.
type screen struct {
	t       *testing.T
	process *exec.Cmd
	keys    *os.File
	shown   chan string
	unread  string
}

func openShell(t *testing.T, dir string) *screen {
	s := &screen{t: t, process: exec.CommandContext(t.Context(), "tarn", "sql"), shown: make(chan string, 1<<16)}
	s.process.Dir, s.process.Env = dir, append(os.Environ(), "TERM=xterm", "INPUTRC="+os.DevNull, "TARN_HISTORY="+filepath.Join(dir, "history"))
	s.keys = Must(pty.StartWithSize(s.process, &pty.Winsize{Rows: 40, Cols: 200}))
	t.Cleanup(func() { _ = s.keys.Close() })
	go func() {
		buffer := make([]byte, 1<<16)
		for n, err := s.keys.Read(buffer); err == nil; n, err = s.keys.Read(buffer) {
			s.shown <- string(buffer[:n])
		}
	}()
	return s.sees("tarn> ")
}

func (s *screen) sees(texts ...string) *screen {
	s.t.Helper()
	for _, text := range texts {
		for !strings.Contains(s.unread, text) {
			select {
			case more := <-s.shown:
				s.unread += more
			case <-time.After(30 * time.Second):
				s.t.Fatalf("the shell does not show %q, but %q", text, s.unread)
			}
		}
		_, s.unread, _ = strings.Cut(s.unread, text)
	}
	return s
}

func (s *screen) types(keys string) *screen {
	Must(s.keys.WriteString(keys))
	return s
}

func TestTheShellEditsCompletesRemembersAndSurvivesAnInterrupt(t *testing.T) {
	const up, interrupt, end = "\x1b[A", "\x03", "\x04"
	dir := t.TempDir()
	s := openShell(t, dir)
	s.types("CREATE TABLE sales LOCATION 'sales' AS\rSELECT 41 AS amount;\r").sees("1 row inserted", "Time: ", "tarn> ")
	s.types("SELECT 1 FROM sal\t").sees("sales").types(" WHERE amo\t").sees("amount").types(" > nope;\r").sees(`unknown column "nope"`, "tarn> ")
	s.types("INSERT INTO sales VALUES (0); SELECT sum(id) FROM range(1e15);\r").sees("Committed version 1").types(interrupt).sees("interrupted in statement 2", "tarn> ")
	s.types("DELETE FROM sales").sees("FROM sales").types(interrupt).sees("tarn> ")
	// The first line is changed after the second has been typed.
	s.types("SELECT sum(amount)\rFROM sales;").sees("FROM sales;").types(up+"\x05 * 100\r").sees("4100", "Time: ", "tarn> ")
	s.types("SELECT 6 * 7 * 1000;\r").sees("42000", "tarn> ").types(end)
	Check(s.process.Wait())
	Equal(t, Must(os.Stat(filepath.Join(dir, "history"))).Mode().Perm(), 0o600)

	s = openShell(t, dir)
	s.types(up).sees("6 * 7").types("\r").sees("42000", "tarn> ").types("exit\r")
	Check(s.process.Wait())
}

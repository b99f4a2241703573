package shell

import (
	"bufio"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/hinshun/vt10x"

	. "github.com/tarn/tarn/internal/testkit"
)

const up, down, left = "\x1b[A", "\x1b[B", "\x1b[D"

// typeOn returns the statement that some keys make, and what a terminal of 20 by 4 shows. Each key is drawn by itself.
func typeOn(keys string, entries ...string) (statement string, screen []string) {
	terminal := vt10x.New(vt10x.WithSize(20, 4))
	e := &editor{
		display: display{out: terminal, size: terminal.Size}, keys: bufio.NewReader(iotest.OneByteReader(strings.NewReader(keys))), history: &history{entries: entries},
		isComplete: func(text string) bool { return strings.HasSuffix(text, ";") },
		complete:   func(text string, at int) (string, []string) { return text[:at], []string{"Sales", "salt"} },
	}
	e.write("\r\n\r\nold\r\n") // so that the prompt is on the last row
	statement, _ = e.read()
	for line := range strings.Lines(terminal.String()) {
		screen = append(screen, strings.TrimRight(line, " \n"))
	}
	return statement, screen
}

func TestKeysEditAStatement(t *testing.T) {
	for keys, want := range map[string]string{
		"a\rbc;" + up + "x" + down + "y\r":               "ax\nbcy;",
		"één twee\x17drie;" + left + "\x7f\x01\x1b[3~\r": "én dri;",
		"one two\x1bb\x0b;\r":                            "one ;",
		"\x1b[200~a;\r\tb;\x1b[201~\r":                   "a;\n\tb;",
		up + up + up + down + "\r":                       "second;",
		"IRS\x12\r":                                      "first;",
		"draft" + up + down + ";\r":                      "draft;",
		"s\t\t;\r":                                       "Sal;",
		"a\x1b[15~;\r":                                   "a;",
		"a;\x03\r":                                       "",
	} {
		if got, _ := typeOn(keys, "first;", "second;"); got != want {
			t.Errorf("%q: got %q, want %q", keys, got, want)
		}
	}
}

func TestTheScreenShowsWhatIsTyped(t *testing.T) {
	for keys, want := range map[string][]string{
		"0123456789abcdef\rx" + up + "-":    {"old", "tarn> 0-123456789ab", "cdef", "  ... x"},
		"1\r2\r3\r4\r5" + up + up + up + up: {"tarn> 1", "  ... 2", "  ... 3", "  ... 4"},
		"Sal\t":                             {"old", "tarn> Sal", "Sales  salt", "tarn> Sal"},
		"\x1b[200~\a\x1b[201~":              {"", "", "old", `tarn> \a`},
	} {
		_, screen := typeOn(keys)
		SameLines(t, screen, want)
	}
}

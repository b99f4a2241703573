// Package shell reads statements from a terminal, with editing, history and completion.
package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/tarn/tarn/internal/output"
)

// Shell is the language that is typed.
type Shell struct {
	// HistoryFile is empty if there is to be none.
	HistoryFile string
	IsComplete  func(text string) bool
	// Completions returns the start of a word, and the words that it may become.
	Completions func(ctx context.Context, text string, at int) (typed string, words []string)
	// Execute reports its own failures.
	Execute func(ctx context.Context, text string)
	Notices io.Writer
}

const help = `End a statement with a semicolon. Tab completes tables, columns and paths. The
arrow keys move through its lines and the history, and Ctrl-R finds what you have
typed in the history. Ctrl-C cancels a statement, and Ctrl-D or "exit" leaves.`

func command(text string) string {
	word := strings.ToLower(strings.Trim(text, " \t\n;.\\"))
	return map[string]string{"exit": "exit", "quit": "exit", "q": "exit", "help": "help"}[word]
}

// Run reads from the process's own terminal until the user leaves.
func (s Shell) Run(ctx context.Context) error {
	// From here on an interrupt ends only a statement.
	signal.Reset(os.Interrupt, syscall.SIGTERM)
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	editor := s.newEditor(ctx)
	s.checkHistory(editor.history.load())
	s.notice(`Tarn SQL. Type "help" for help.`)
	for {
		text, err := readRaw(editor)
		switch {
		case errors.Is(err, errInterrupt):
		case errors.Is(err, io.EOF) || command(text) == "exit":
			return nil
		case err != nil:
			return err
		case command(text) == "help":
			s.notice(help)
		case strings.TrimSpace(text) != "":
			s.checkHistory(editor.history.add(text))
			s.execute(ctx, text, interrupts)
		}
	}
}

// notice has nowhere to report its own failure.
func (s Shell) notice(text string) { _, _ = fmt.Fprintln(s.Notices, text) }

func (s Shell) execute(ctx context.Context, text string, interrupts chan os.Signal) {
	if len(interrupts) > 0 { // it was meant for an earlier statement
		<-interrupts
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-interrupts:
			cancel()
		case <-ctx.Done():
		}
	}()
	start := time.Now()
	s.Execute(ctx, text)
	s.notice(fmt.Sprintf("Time: %.3f s", time.Since(start).Seconds()))
}

func (s Shell) newEditor(ctx context.Context) *editor {
	size := func() (int, int) {
		if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > len(prompt) && height > 0 {
			return width, height
		}
		return 80, 24
	}
	return &editor{
		display: display{out: os.Stdout, size: size}, keys: bufio.NewReader(os.Stdin), history: &history{file: s.HistoryFile},
		isComplete: func(text string) bool { return s.IsComplete(text) || command(text) != "" },
		complete:   func(text string, at int) (string, []string) { return s.Completions(ctx, text, at) },
	}
}

// readRaw has the terminal pass each key on, and mark what is pasted, until a statement has been typed.
func readRaw(e *editor) (string, error) {
	usual, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	e.write("\x1b[?2004h")
	text, err := e.read()
	e.write("\x1b[?2004l")
	return text, cmp.Or(err, term.Restore(int(os.Stdin.Fd()), usual))
}

func (s Shell) checkHistory(err error) {
	if err != nil {
		s.notice("warning: the history is not kept: " + output.Printable(err.Error()))
	}
}

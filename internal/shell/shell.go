// Package shell reads statements from a terminal, with editing, history and completion.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/reeflective/readline"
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

const help = `End a statement with a semicolon. Tab completes tables, columns and paths, and
the arrow keys and Ctrl-R go through the history. Ctrl-C cancels a statement,
and Ctrl-D or "exit" leaves.`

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
	s.notice(`Tarn SQL. Type "help" for help.`)
	for {
		text, err := editor.Readline()
		switch {
		case errors.Is(err, readline.ErrInterrupt):
		case errors.Is(err, io.EOF) || command(text) == "exit":
			return nil
		case err != nil:
			return err
		case command(text) == "help":
			s.notice(help)
		case strings.TrimSpace(text) != "":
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

func (s Shell) newEditor(ctx context.Context) *readline.Shell {
	editor := readline.NewShell()
	editor.Prompt.Primary(func() string { return "tarn> " })
	editor.AcceptMultiline = func(line []rune) bool { return s.IsComplete(string(line)) || command(string(line)) != "" }
	editor.Completer = func(line []rune, cursor int) readline.Completions {
		typed, words := s.Completions(ctx, string(line), len(string(line[:cursor])))
		completions := readline.CompleteValues(words...)
		completions.PREFIX = typed
		return completions
	}
	for _, option := range []string{"completion-ignore-case", "enable-bracketed-paste"} {
		_ = editor.Config.Set(option, true) // it only stores the value
	}
	if s.HistoryFile == "" {
		return editor
	}
	if err := makePrivate(s.HistoryFile); err != nil {
		s.notice("warning: the history will not be kept: " + err.Error())
	} else {
		editor.History.AddFromFile("history", s.HistoryFile)
	}
	return editor
}

// makePrivate makes a file for its owner alone, since statements hold data.
func makePrivate(name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

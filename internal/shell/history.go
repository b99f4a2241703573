package shell

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// history is earlier statements. Its file, if it has one, holds each as a quoted line.
type history struct {
	file    string
	entries []string
	// at is the entry being shown, and draft what was typed before any was.
	at    int
	draft string
}

func (h *history) load() error {
	data, err := os.ReadFile(h.file)
	for line := range strings.Lines(string(data)) {
		if entry, err := strconv.Unquote(strings.TrimSpace(line)); err == nil {
			h.entries = append(h.entries, entry)
		}
	}
	if h.file == "" || errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return err
}

// add keeps the file for its owner alone, since statements hold data. After a failure it is left alone.
func (h *history) add(entry string) error {
	if len(h.entries) > 0 && h.entries[len(h.entries)-1] == entry {
		return nil
	}
	if h.entries = append(h.entries, entry); h.file == "" {
		return nil
	}
	err := os.MkdirAll(filepath.Dir(h.file), 0o700)
	file, openErr := os.OpenFile(h.file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err = cmp.Or(err, openErr); openErr == nil {
		_, writeErr := file.WriteString(strconv.Quote(entry) + "\n")
		err = cmp.Or(writeErr, file.Close())
	}
	if err != nil {
		h.file = ""
	}
	return err
}

func (h *history) rewind() { h.at = len(h.entries) }

// step returns the next entry in a direction or, when searching, the next that holds the draft.
func (h *history) step(shown string, backward, searching bool) string {
	if h.at == len(h.entries) {
		h.draft = shown
	}
	direction := map[bool]int{true: -1, false: 1}[backward]
	for at := h.at + direction; at >= 0 && at <= len(h.entries); at += direction {
		if at == len(h.entries) {
			h.at = at
			return h.draft
		}
		if !searching || strings.Contains(strings.ToLower(h.entries[at]), strings.ToLower(h.draft)) {
			h.at = at
			return h.entries[at]
		}
	}
	return shown
}

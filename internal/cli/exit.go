package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
)

// The exit statuses.
const (
	exitFailed   = 1
	exitUsage    = 2
	exitConflict = 3
	exitUnknown  = 4
)

// usageError is a wrong command line that only the command itself can spot.
type usageError string

func (e usageError) Error() string { return string(e) }

// exitStatus ends a command that has already said what went wrong.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

var worksInSteps = map[string]bool{"optimize": true, "vacuum": true, "run": true, "ingest": true}

func (a *app) report(command *cobra.Command, err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if _, ok := errors.AsType[usageError](err); ok || !a.started {
		// Cobra's own messages have several lines.
		for line := range strings.Lines("tarn: " + strings.TrimSpace(err.Error())) {
			a.printError(strings.TrimSuffix(strings.ReplaceAll(line, "\t", "  "), "\n"))
		}
		a.printError("Run '" + command.CommandPath() + " --help' for usage.")
		return exitUsage
	}
	message, status := err.Error(), statusOf(err)
	switch {
	case status != exitFailed:
	case errors.Is(err, context.Canceled) && worksInSteps[command.Name()]:
		message = "interrupted; what was done so far stands, and running this again does the rest"
	case errors.Is(err, context.Canceled):
		message = "interrupted; nothing was committed"
	}
	a.printError("tarn: " + message)
	if remedy, ok := errors.AsType[*remedied](err); ok {
		a.printError(remedy.advice)
		a.printError("  " + remedy.command)
	}
	return status
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, tarn.ErrOutcomeUnknown):
		return exitUnknown
	case errors.Is(err, tarn.ErrConflict):
		return exitConflict
	}
	return exitFailed
}

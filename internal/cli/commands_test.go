package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	. "github.com/tarn/tarn/internal/testkit"
)

func withDescendants(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, child := range command.Commands() {
		all = append(all, withDescendants(child)...)
	}
	return all
}

func TestTheCommandsAndFlagsAreTheListedOnes(t *testing.T) {
	var lines []string
	for _, command := range withDescendants(new(app).rootCommand()) {
		lines = append(lines, command.CommandPath())
		command.LocalFlags().VisitAll(func(f *pflag.Flag) {
			// A line for each choice, so that a new one changes no old line.
			for value := range strings.SplitSeq(f.Value.Type(), "|") {
				value = strings.TrimSuffix(" "+value, " bool")
				if lines = append(lines, command.CommandPath()+" --"+f.Name+value); f.Shorthand != "" {
					lines = append(lines, command.CommandPath()+" -"+f.Shorthand+value)
				}
			}
		})
	}
	KeepsPromises(t, "../../release/commands.txt", lines, *update)
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/tarn/tarn/internal/flow"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/output"
	"github.com/tarn/tarn/pipeline"
)

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [DIR]",
		Short: "Bring a pipeline's tables up to date",
		Long: `Run checks the whole pipeline, takes in what is new, and ends. A dataset that fails
holds back only those that read it. It is safe to stop at any moment, and beside
another run. With --format json, each event is printed as one object.`,
		Example: "  tarn pipeline run shop\n  tarn pipeline run shop --continuous --metrics 127.0.0.1:9464 --format json",
	}
	var o pipeline.RunOptions
	var timeout, interval *time.Duration
	var address string
	log := &runLog{app: a}
	refreshFlags(command, &o)
	a.addEngineFlag(command)
	flags := command.Flags()
	flags.BoolVar(&o.Continuous, "continuous", false, "go on until stopped")
	flags.Var(durationFlag(&interval), "interval", "how often a continuous run looks at its sources (default 1s)")
	flags.Var(durationFlag(&timeout), "timeout", "stop after this long, which fails a run that is not continuous")
	flags.Var(textFlag(&address, "HOST:PORT"), "metrics", "serve Prometheus metrics at /metrics")
	flags.Var(choiceFlag(&log.format, "table", "json"), "format", "print events as lines for people, or for programs")
	a.onPipeline(command, func(ctx context.Context, p *pipeline.Pipeline) (err error) {
		if o.OnEvent, log.continuous = log.print, o.Continuous; interval != nil {
			o.Interval = *interval
		}
		if address != "" {
			m, err := serveMetrics(ctx, address, p)
			if err != nil {
				return err
			}
			defer m.Close()
			o.OnEvent = func(e pipeline.Event) { m.count(e); log.print(e) }
		}
		if timeout != nil {
			var cancel func()
			ctx, cancel = context.WithTimeout(ctx, *timeout)
			defer cancel()
		}
		return log.conclude(ctx, p.Run(ctx, &o))
	})
	return command
}

// runLog prints a run's events. It has nowhere to report its own failure.
type runLog struct {
	*app
	format     string
	continuous bool
	updates    int
}

func (l *runLog) print(e pipeline.Event) {
	switch {
	case l.format == "json":
		line, _ := json.Marshal(e, jsontext.AllowInvalidUTF8(true))
		_, _ = fmt.Fprintf(l.out(), "%s\n", line)
	case e.Kind == flow.Updated || e.Kind == flow.Vacuumed:
		l.updates++
		l.say(describeEvent(e))
	case e.Kind == flow.Warning:
		l.warn(e.Dataset + ": " + e.Message)
	case e.Kind != flow.Failed:
		l.warn(e.Dataset + ": " + e.Kind + ": " + e.Message)
	case l.continuous: // any other run ends with its failures
		l.printError("tarn: " + e.Dataset + ": " + e.Message)
	}
}

func (l *runLog) say(line string) {
	if l.continuous {
		line = time.Now().In(l.options.TimeZone).Format(time.DateTime) + " " + line
	}
	if !l.quiet && l.format != "json" {
		_, _ = fmt.Fprintln(l.out(), output.Printable(line))
	}
}

func describeEvent(e pipeline.Event) string {
	if e.Kind == flow.Vacuumed {
		return e.Dataset + ": vacuumed, " + e.Message
	}
	line := e.Dataset + ": " + literal.Count(e.RowsWritten, "row") + " written"
	if e.RowsDropped > 0 {
		line += fmt.Sprintf(", %d dropped", e.RowsDropped)
	}
	if e.RowsQuarantined > 0 {
		line += fmt.Sprintf(", %d quarantined", e.RowsQuarantined)
	}
	for _, o := range e.Expectations {
		if o.Failed > 0 {
			line += fmt.Sprintf("; %d broke %s", o.Failed, o.Name)
		}
	}
	if e.Message != "" {
		line += " (" + e.Message + ")"
	}
	return line
}

// conclude gives each failure a line of its own.
func (l *runLog) conclude(ctx context.Context, err error) error {
	switch failures, several := err.(interface{ Unwrap() []error }); { // only the outermost holds the datasets' failures
	case err == nil:
		if l.updates == 0 && !l.continuous {
			l.say("Nothing to do.")
		}
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return errors.New("out of time; what was done so far stands, and running this again does the rest")
	case several && strings.Contains(err.Error(), "\n"):
		for _, failure := range failures.Unwrap() {
			l.printError("tarn: " + failure.Error())
		}
		return exitStatus(statusOf(err))
	}
	return err
}

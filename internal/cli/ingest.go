package cli

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/broker"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/cdc"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/ingest"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/message"
	"github.com/tarn/tarn/internal/message/avro"
	"github.com/tarn/tarn/internal/stream"
)

func (a *app) ingestCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ingest SOURCE TABLE",
		Short: "Keep a table up to date with Kafka or Kinesis",
		Long: `Ingest appends each message of kafka://HOST:PORT/TOPIC or kinesis://STREAM once, and
creates the table if it is missing. With --debezium the table mirrors the database's,
and with --key it has each key's latest message. New fields become new columns.

It goes on until it is stopped, which is safe at any moment, as is a second run.`,
		Example: `  tarn ingest kafka://broker:9092/clicks lake/clicks
  tarn ingest kafka://broker:9092/shop.orders lake/orders --debezium --deletion-vectors
  tarn ingest kinesis://events lake/events --once --option region=eu-west-1`,
		Args: arguments(false, "SOURCE", "TABLE"),
	}
	r := &ingestRun{reporter: a.newReporter(command)}
	flags := command.Flags()
	flags.BoolVar(&r.decoding.Debezium, "debezium", false, "the messages are Debezium's change events")
	flags.Var(columnsFlag(&r.decoding.Key), "key", "the columns that identify a row (default for Debezium those of the messages' key)")
	flags.BoolVar(&r.job.History, "scd2", false, "keep every version of a row, with __START_AT and __END_AT")
	flags.BoolVar(&r.job.Once, "once", false, "read what is there, and end")
	flags.Var(choiceFlag(&r.decoding.Format, message.JSON, message.Avro, message.Raw), "input-format", "the values' format (default json, or avro with a registry)")
	flags.Var(textFlag(&r.registry, "URL"), "schema-registry", "the registry of Avro's schemas")
	flags.Var(textFlag(&r.job.Schema, "DDL"), "schema", "types of some or all columns, like 'id BIGINT NOT NULL, amount DECIMAL(12,2)'")
	flags.BoolVar(&r.decoding.Metadata, "metadata", false, "add the column _metadata, with each message's key, partition, offset and time")
	flags.Var(choiceFlag(&r.onBadRow, "fail", "quarantine"), "on-bad-row", "quarantine puts messages that cannot be decoded in the table TABLE_quarantine (default that, but fail for Debezium)")
	flags.Var(parsedFlag{"K=V", func(text string) error { r.settings = append(r.settings, text); return nil }}, "option", "an option of the broker's client, such as security.protocol=SSL (repeatable)")
	flags.Var(choiceFlag(&r.start, "earliest", "latest"), "start", "where the first run begins (default earliest)")
	flags.Var(durationFlag(&r.interval), "interval", "how long a batch stays open (default 1s)")
	flags.Var(sizeFlag(&r.batchBytes), "batch-size", "the decoded size at which a batch closes (default an eighth of the memory)")
	flags.BoolVar(&r.force, "force", false, "go on although the broker has dropped messages that were not read")
	addTableFlags(command, &r.job.PartitionBy, &r.job.Properties)
	command.RunE = a.action(r.run)
	return command
}

type ingestRun struct {
	*reporter
	job                       ingest.Job
	decoding                  message.Options
	settings                  []string
	registry, onBadRow, start string
	interval                  *time.Duration
	batchBytes                int64
	force                     bool
	// total sums up the batches of a run with --once.
	total tarn.Result
}

func (r *ingestRun) topic(source, table string) (t *stream.Topic, err error) {
	o := &r.decoding
	if r.job.History && !o.Changes() {
		return nil, errors.New("--scd2 needs --debezium or --key")
	}
	if r.job.Schema != "" {
		if o.Declared, err = expr.ParseSchema(r.job.Schema); err != nil {
			return nil, fmt.Errorf("--schema: %w", err)
		}
	}
	if r.registry != "" {
		if o.Registry, err = avro.NewRegistry(r.registry); err != nil {
			return nil, err
		}
	}
	if err := o.Check(message.JSON); err != nil {
		return nil, err
	}
	settings, err := parseSettings(r.settings)
	if err != nil {
		return nil, err
	}
	if t, err = stream.NewTopic(source, settings, "tarn-"+path.Base(filepath.ToSlash(table))); err != nil {
		return nil, err
	}
	o.Kinesis, o.Quarantines, o.Warn = t.Kinesis, r.onBadRow == "quarantine" || r.onBadRow == "" && !o.Debezium, r.warnOnce()
	t.Options, t.Latest, t.Force, t.BatchBytes = *o, r.start == "latest", r.force, r.batchBytes
	return t, nil
}

var settingName = regexp.MustCompile(`^[\w.-]+$`)

// parseSettings does not quote one that it refuses, as the flags' parser would, since it may hold a password.
func parseSettings(given []string) (map[string]string, error) {
	settings := map[string]string{}
	for i, text := range given {
		name, value, ok := strings.Cut(text, "=")
		if !ok || !settingName.MatchString(name) {
			return nil, fmt.Errorf("--option number %d is not like security.protocol=SSL", i+1)
		}
		settings[name] = value
	}
	return settings, nil
}

// warnOnce leaves out a warning that repeats the last.
func (r *ingestRun) warnOnce() func(string) {
	var last string
	return func(warning string) {
		if warning != last {
			r.warn(warning)
		}
		last = warning
	}
}

func (r *ingestRun) run(ctx context.Context, args []string) (err error) {
	j, table := &r.job, args[1]
	if j.Topic, err = r.topic(args[0], table); err != nil {
		return usageError(err.Error())
	}
	defer j.Topic.Close()
	if j.Table, j.Catalogs, j.Options, j.Interval = table, r.catalogs(), r.options, time.Second; r.interval != nil {
		j.Interval = max(*r.interval, 10*time.Millisecond)
	}
	j.Report = func(o ingest.Outcome) { r.note(ctx, table, o) }
	if err := j.Run(ctx); err != nil || !j.Once {
		return withIngestRemedy(err)
	}
	if !r.total.Committed {
		if r.total.Version = j.Version(ctx); r.total.Version < 0 {
			r.summary = "Nothing to commit: there are no rows for " + table + " yet."
		}
	}
	return r.conclude(ctx, table, &r.total, nil)
}

// note prints each batch of a run that goes on.
func (r *ingestRun) note(ctx context.Context, table string, o ingest.Outcome) {
	if o.Quarantined > 0 {
		r.warn(fmt.Sprintf("%s could not be decoded; see %s", literal.Count(o.Quarantined, "message"), catalog.WithSuffix(table, catalog.QuarantineSuffix)))
	}
	if !o.Committed {
		return
	}
	t := &r.total
	if !r.job.Once {
		*t = tarn.Result{}
	}
	t.Version, t.Committed = o.Version, true
	t.RowsInserted, t.RowsUpdated, t.RowsDeleted, t.RowsCopied = t.RowsInserted+o.RowsInserted, t.RowsUpdated+o.RowsUpdated, t.RowsDeleted+o.RowsDeleted, t.RowsCopied+o.RowsCopied
	t.FilesAdded, t.FilesRemoved, t.FilesMarked, t.BytesWritten = t.FilesAdded+o.FilesAdded, t.FilesRemoved+o.FilesRemoved, t.FilesMarked+o.FilesMarked, t.BytesWritten+o.BytesWritten
	if !r.job.Once {
		_ = r.conclude(ctx, table, t, nil) // without an error of its own it returns none
	}
}

func withIngestRemedy(err error) error {
	switch {
	case errors.Is(err, broker.ErrLost):
		return fmt.Errorf("%w; start again with a new table, or add --force to go on without them", err)
	case errors.Is(err, stream.ErrBroken):
		return fmt.Errorf("%w; start again with a new table", err)
	case errors.Is(err, cdc.ErrUnknownValue):
		return fmt.Errorf("%w; with --on-bad-row quarantine it is NULL until the connector takes a snapshot", err)
	case errors.Is(err, message.ErrNoKey):
		return fmt.Errorf("%w; name them with --key", err)
	case errors.Is(err, message.ErrBad):
		return fmt.Errorf("%w; if a column is too narrow for it, widen it, or else --on-bad-row quarantine sets such messages aside", err)
	case errors.Is(err, tarn.ErrConstraint):
		return fmt.Errorf("%w; the stream cannot pass that message, so drop the constraint until it has", err)
	}
	return err
}

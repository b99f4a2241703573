package flow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/input/cell"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/stream"
)

// optionSetters are by the options' names as users spell them.
type optionSetters map[string]func(value string) error

func (s optionSetters) apply(source *syntax.Source) error {
	names := slices.Sorted(maps.Keys(s))
	for _, option := range cmp.Or(source, &syntax.Source{}).Options {
		i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, strings.ReplaceAll(option.Text, "_", "")) })
		if i < 0 {
			return errs.New(errs.ErrInvalid, "unknown option %q; this source takes %s", option.Text, strings.Join(names, ", "))
		}
		if err := s[names[i]](option.Value); err != nil {
			return errs.New(errs.ErrInvalid, "the option %s: %w", names[i], err)
		}
	}
	return nil
}

func choice(set func(string), choices ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(choices, strings.ToLower(value)) {
			return fmt.Errorf("it must be one of %s", strings.Join(choices, " "))
		}
		set(strings.ToLower(value))
		return nil
	}
}

func boolean(set func(bool)) func(string) error {
	return choice(func(value string) { set(value == "true") }, "true", "false")
}

func count(least int64, set func(int64)) func(string) error {
	return func(value string) error {
		n, err := strconv.ParseInt(value, 10, 64)
		if set(n); err != nil || n < least {
			return fmt.Errorf("it must be a whole number from %d", least)
		}
		return nil
	}
}

// asOptions rewords the flags that the readers of files advise, which a pipeline has as options of read_files.
var asOptions = strings.NewReplacer("--date-order", "dateOrder", "--decimal-separator", "decimalSeparator", "--delimiter", "delimiter", "--encoding", "encoding",
	"--header-row", "headerRow", "--no-header", "header => false", "--keep-blank-rows", "keepBlankRows", "--schema", "schemaHints", "--sheet", "the option sheet").Replace

// reworded is an error that advises options.
type reworded struct{ error }

func (e reworded) Error() string { return asOptions(e.error.Error()) }
func (e reworded) Unwrap() error { return e.error }

const mostBytesOnSpark = 64 << 30

func (g *Graph) folder(t *syntax.Table, location string, metadata bool) (*stream.Folder, error) {
	f := &stream.Folder{Name: env.Redact(t.Text), Location: cmp.Or(location, t.Text)}
	o := &f.Options
	o.Zone, o.Threads, o.Memory, o.Metadata = g.Options.TimeZone, g.Options.Threads, g.Options.MemoryLimit, metadata && t.Source != nil && t.Source.Files
	if g.cluster != nil {
		o.SampleAbove, f.MostBytes = g.cluster.UploadLimit, mostBytesOnSpark
	}
	if t.Kind == syntax.Parquet {
		o.Format = "parquet"
	}
	schema := func(ddl string) (err error) { o.Declared, err = expr.ParseSchema(ddl); return err }
	delimiter := func(value string) error {
		if len(value) != 1 || strings.ContainsAny(value, "\"\r\n") {
			return errors.New("it must be one ASCII character")
		}
		o.Delimiter = value[0]
		return nil
	}
	onBadRow := func(value string) error {
		if strings.EqualFold(value, "quarantine") && !t.Source.Stream {
			return errors.New("only a STREAM has a table for bad rows")
		}
		return choice(func(v string) { f.Quarantines = v == "quarantine" }, "fail", "quarantine")(value)
	}
	if err := f.CheckPattern(); err != nil {
		return nil, err
	}
	return f, optionSetters{
		"format": choice(func(v string) { o.Format = v }, input.Formats...), "schema": schema, "schemaHints": schema, "delimiter": delimiter, "sep": delimiter,
		"header":             boolean(func(has bool) { o.NoHeader = !has }),
		"headerRow":          count(1, func(n int64) { o.HeaderRow = n }),
		"encoding":           func(name string) error { o.Encoding = name; return input.CheckEncoding(name) },
		"decimalSeparator":   choice(func(v string) { o.Decimal = v[0] }, ".", ","),
		"dateOrder":          choice(func(v string) { o.DateOrder = cell.Orders[v] }, "dmy", "mdy", "ymd"),
		"nullValue":          func(text string) error { o.Nulls = append(o.Nulls, text); return nil },
		"keepBlankRows":      boolean(func(keep bool) { o.KeepBlankRows = keep }),
		"sheet":              func(name string) error { o.Sheet = name; return nil },
		"onBadRow":           onBadRow,
		"maxFilesPerTrigger": count(1, func(n int64) { f.MostFiles = int(n) }),
		"inferColumnTypes":   choice(func(string) {}, "true"), "multiLine": boolean(func(bool) {}),
	}.apply(t.Source)
}

// source returns a stream of a flow's own, since several may read one view.
func (r *read) source(t *syntax.Table) (stream.Source, error) {
	if r.folder != nil {
		return new(*r.folder), nil
	}
	if r.topic != nil {
		topic, err := r.topic()
		if err != nil {
			return nil, err
		}
		return topic, nil
	}
	d := &stream.Delta{Table: r.table, Name: env.Redact(r.key)}
	if r.owner != nil && r.owner.sink != nil {
		d.Writer = r.owner.sink.App
	}
	err := optionSetters{
		"readChangeFeed":    boolean(func(v bool) { d.Feed = v }),
		"skipChangeCommits": boolean(func(v bool) { d.SkipChanges = v }),
		"startingVersion":   count(0, func(n int64) { d.Start = &n }),
	}.apply(t.Source)
	switch {
	case err != nil:
	case d.Feed && d.SkipChanges:
		err = errs.New(errs.ErrInvalid, "skipChangeCommits is for a stream of appends, and not for a change feed")
	case !d.Feed && r.owner != nil && r.suffix == "" && (r.owner.Kind == syntax.MaterializedView || r.owner.Flows[0].CDC != nil):
		err = errs.New(errs.ErrInvalid, "the rows of %s change, and this stream takes only appends; read it WITH (readChangeFeed = true), or use a materialized view", d.Name)
	}
	return d, err
}

package stream

import (
	"context"
	"errors"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sql"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/types"
)

// Delta is a table's appends, or its change feed.
type Delta struct {
	Table *Table
	// Name stands for the table wherever it is kept.
	Name              string
	Feed, SkipChanges bool
	// Mirrored says that its reader keeps only the rows that the table has now.
	Mirrored bool
	// Writer, if the table is the pipeline's own, is the application that fills it.
	Writer string
	// Start, if set, is the first version to read. Otherwise the stream starts with the rows that the table has.
	Start *int64
}

func (d *Delta) String() string {
	if d.Feed {
		return "the change feed of " + d.Name
	}
	return "the appends to " + d.Name
}

// Close does nothing.
func (*Delta) Close() {}

// Next implements Source.
func (d *Delta) Next(ctx context.Context, after Position, all bool) (*Span, error) {
	newest, err := d.Table.Current(ctx)
	if err != nil || newest == nil && after.Span == nil {
		return nil, err
	}
	var last Mark
	span := &Span{Source: d.String()}
	switch {
	case after.Span != nil:
		last, span.Lossy = after.Mark, after.Lossy
	case d.Start == nil:
		span.Mark, span.Whole = MarkOf(newest), true
		return span, d.checkFeed(newest)
	case *d.Start > newest.Version:
		return nil, nil
	default:
		last = Mark{newest.Metadata.ID, *d.Start - 1}
	}
	commits, err := d.Table.Since(ctx, last, newest)
	if err != nil || commits == nil {
		return nil, err
	}
	span.Mark, span.From, span.Idle = MarkOf(newest), last.Version+1, after.Span != nil
	for _, c := range commits {
		adds, removes := Effect(c)
		if removes && !d.Feed && !d.SkipChanges && c.IsBy(d.Writer) {
			return nil, Broken("%s has been refreshed in full, in its version %d", d.Name, c.Version)
		}
		if removes && !d.Feed && !d.SkipChanges {
			return nil, Broken("version %d of %s updates or deletes rows, and this stream takes only appends; read it WITH (readChangeFeed = true), "+
				"pass over such commits WITH (skipChangeCommits = true), or use a materialized view", c.Version, d.Name)
		}
		// The files so far must be read by their own version's columns, so they are a batch of their own.
		if removes && !d.Feed && !all && c.Version > span.From && slices.ContainsFunc(c.Actions, func(a protocol.Action) bool { return a.Metadata != nil }) {
			span.Mark.Version, span.Partial = c.Version-1, true
			break
		}
		span.Idle, span.Lossy = span.Idle && (!adds && !removes || removes && !d.Feed), span.Lossy || removes
	}
	return span, nil
}

func (d *Delta) checkFeed(s *deltalog.Snapshot) error {
	if d.Feed && !s.ChangeFeed() {
		return errs.New(errs.ErrInvalid, "%s does not record its changes; set its property delta.enableChangeDataFeed=true", d.Name)
	}
	return nil
}

// WithChangeColumns returns the schema of a table's feed.
func WithChangeColumns(schema *types.Type) *types.Type {
	return types.StructOf(slices.Concat(schema.Fields, protocol.ChangeColumns)...)
}

// Schema implements Source.
func (d *Delta) Schema(ctx context.Context, _ Position) (*types.Type, error) {
	s, err := d.Table.Current(ctx)
	switch {
	case s == nil:
		return nil, err
	case d.Feed:
		return WithChangeColumns(s.Schema), d.checkFeed(s)
	}
	return s.Schema, nil
}

// at returns a span's last version.
func (d *Delta) at(ctx context.Context, span *Span) (*deltalog.Snapshot, error) {
	s, err := d.Table.Current(ctx)
	if err != nil {
		return nil, err
	}
	return d.Table.At(ctx, span.Mark, s)
}

// Open implements Source.
func (d *Delta) Open(ctx context.Context, span *Span) (*Rows, error) {
	s, err := d.at(ctx, span)
	if err != nil {
		return nil, err
	}
	var rows *engine.Table
	switch {
	case d.Feed && !span.Whole:
		rows, err = d.Table.Changes(ctx, span.From, s.Version)
	case span.Whole:
		if rows, err = d.Table.Rows(ctx, s); err == nil && d.Feed {
			rows, err = asInserts(ctx, rows, s)
		}
	default:
		var files []*protocol.Add
		files, err = d.appended(ctx, span, s)
		rows = sql.DeltaFiles(ctx, d.Table.Scanner(s), files)
	}
	if err != nil {
		return nil, d.Table.expired(err)
	}
	return &Rows{Table: &engine.Table{Schema: rows.Schema, Plan: func(r engine.Request) (*engine.Scan, error) {
		planned, err := rows.Plan(r)
		if err != nil {
			return nil, err
		}
		read := planned.Read
		planned.Read = func(ctx context.Context, columns []int) columnar.Stream {
			return read(ctx, columns).MapError(d.Table.expired)
		}
		return planned, nil
	}}}, nil
}

func (d *Delta) appended(ctx context.Context, span *Span, s *deltalog.Snapshot) ([]*protocol.Add, error) {
	commits, err := d.Table.Since(ctx, Mark{span.Mark.ID, span.From - 1}, s)
	var files []*protocol.Add
	for _, c := range commits {
		if _, removes := Effect(c); removes {
			continue
		}
		for _, action := range c.Actions {
			if action.Add != nil && action.Add.DataChange {
				files = append(files, action.Add)
			}
		}
	}
	return files, err
}

// Backlog implements Source.
func (d *Delta) Backlog(ctx context.Context, after Position) (Backlog, error) {
	if after.Span == nil {
		return d.Table.Backlog(ctx, nil, d.Name)
	}
	if _, err := d.Next(ctx, after, true); err != nil {
		backlog, _ := d.Table.Backlog(ctx, &after.Mark, d.Name) // the first error says more
		return backlog, err
	}
	return d.Table.Backlog(ctx, &after.Mark, d.Name)
}

// Loss implements Source.
func (d *Delta) Loss(ctx context.Context, after Position) (string, error) {
	newest, err := d.Table.Current(ctx)
	switch {
	case err != nil || after.Span == nil:
		return "", err
	case d.Table.checkSame(after.Mark, newest) != nil:
		return d.Name + " has been replaced", nil
	case d.Start != nil, d.Mirrored:
		return "", nil
	}
	unread, err := d.Table.Since(ctx, after.Mark, newest)
	switch removes := func(c *deltalog.Commit) bool {
		_, removes := Effect(c)
		return removes && (d.Feed || !c.IsBy(d.Writer))
	}; {
	case after.Lossy || slices.ContainsFunc(unread, removes):
		return d.Name + " no longer has the rows that were updated or deleted in it", nil
	case errors.Is(err, ErrBroken):
		return d.Name + " may have lost rows in the history that has expired", nil
	}
	return "", err
}

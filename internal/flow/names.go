package flow

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/message"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/stream"
	"github.com/tarn/tarn/storage"
)

// read is what a name in a query stands for: a table, some files or a broker's messages.
type read struct {
	// key is the same wherever the pipeline is kept.
	key    string
	table  *stream.Table
	folder *stream.Folder
	topic  func() (*stream.Topic, error)
	// owner is the dataset that writes the table, if any does, and suffix says which of its tables that is.
	owner  *Dataset
	suffix string
}

func (g *Graph) viewQuery(t *syntax.Table) *syntax.Query {
	if d := g.find(t.Text); t.Kind == syntax.Named && d != nil && d.Kind == syntax.PipelineView {
		return d.Query
	}
	return nil
}

// resolveNames finds what a flow reads, and orders that first.
func (g *Graph) resolveNames(ctx context.Context, d *Dataset, f *Flow, path []*Dataset) (err error) {
	f.reads = map[*syntax.Table]*read{}
	own := &walker{view: func(*syntax.Table) *syntax.Query { return nil }, block: f.hideMetadata()}
	own.table = func(t *syntax.Table) {
		if _, done := f.reads[t]; !done && err == nil {
			err = f.Locate(g.resolveName(ctx, d, f, t, path), t.At)
		}
	}
	if own.query(f.query); err != nil {
		return err
	}
	for _, c := range own.tableFunctions {
		if !c.IsGenerator() && c.Name.Text != "range" && c.Name.Text != "generate_series" {
			return f.fail(c.Name.At, "a pipeline cannot tell when what %s reads has changed; use read_files, or STREAM t WITH (readChangeFeed = true)", c.Name.Text)
		}
	}
	whole := &walker{view: g.viewQuery}
	switch streams := whole.query(f.query); {
	case len(whole.streams) > 1:
		return f.fail(f.at, "a flow has one streaming source, read once; give each source a flow of its own")
	case whole.unfit != "":
		return f.errUnfit(whole.unfit)
	case streams && d.Kind == syntax.MaterializedView:
		return f.fail(f.at, "a materialized view reads whole tables; leave out STREAM, or make %s a streaming table", d.Text)
	case !streams && d.Kind == syntax.StreamingTable:
		return f.fail(f.at, "a streaming table reads one source as a STREAM; add that, or make %s a materialized view", d.Text)
	case streams:
		f.streamed = whole.streams[0]
	}
	if d.Kind == syntax.StreamingTable {
		f.Source, err = f.reads[f.streamed].source(f.streamed)
	}
	return f.Locate(err, f.at)
}

func (f *Flow) errUnfit(what string) error {
	return f.fail(f.at, "%s over a stream would be computed for each batch alone, which is wrong; use a materialized view", what)
}

func (g *Graph) resolveName(ctx context.Context, d *Dataset, f *Flow, t *syntax.Table, path []*Dataset) (err error) {
	r, source := &read{key: t.Text}, cmp.Or(t.Source, &syntax.Source{})
	location, _ := g.resolve(t.Text) // it is opened below, which reports a fault in it
	switch {
	case t.Version != nil || t.Time != nil:
		return errs.New(errs.ErrUnsupported, "a pipeline reads the newest version of a table")
	case t.Kind == syntax.Named && strings.Contains(t.Text, "."):
		err = g.resolveListed(ctx, t.Text, r)
	case t.Kind == syntax.Named:
		if r.owner, r.suffix = g.ownerOf(t.Text); r.owner == nil {
			return g.errUnknown(t.Text)
		}
	case source.Broker:
		r.topic = func() (*stream.Topic, error) { return g.topic(t, mentions(f.text, message.MetadataColumn)) }
		var topic *stream.Topic
		if topic, err = r.topic(); err == nil {
			r.key = topic.Name
			topic.Close()
		}
	case source.Files, t.Kind == syntax.Parquet, t.Kind == syntax.Quoted && !source.Stream && !storage.IsRemote(location) && !input.IsTable(location), t.Kind == syntax.Quoted && input.HasFileName(t.Text):
		r.key = "files:" + t.Text
		r.folder, err = g.folder(t, location, mentions(f.text, input.MetadataColumn.Name))
	default:
		if r.key = stream.PlainPath(t.Text); validName.MatchString(r.key) { // a dataset may have that name
			r.key = "./" + r.key
		}
		r.table, err = g.open(cmp.Or(location, t.Text))
		r.owner, r.suffix = g.ownerAt(location)
	}
	if f.reads[t] = r; r.owner == nil || err != nil {
		return err
	}
	if err := g.order(ctx, r.owner, path); err != nil {
		return err
	}
	if !r.owner.writes(r.suffix) {
		return errs.New(errs.ErrNotFound, "nothing that %s declares fills %s", r.owner.Text, r.owner.Text+r.suffix)
	}
	if !slices.Contains(d.Upstream, r.owner) {
		d.Upstream = append(d.Upstream, r.owner)
	}
	if r.owner.Kind != syntax.PipelineView {
		r.key, r.table = r.owner.Text+r.suffix, r.owner.sink.Tables[r.suffix]
		return nil
	}
	inner := r.owner.Flows[0]
	if source.Stream != (inner.streamed != nil) || source.Options != nil {
		return errs.New(errs.ErrInvalid, "the view %s is read with STREAM if its own query has one, and otherwise without; it takes no options", t.Text)
	}
	f.reads[t], f.views = nil, append(append(f.views, r.owner), inner.views...)
	maps.Copy(f.reads, inner.reads)
	return nil
}

// writes reports whether the dataset has a companion. Its flows must be resolved.
func (d *Dataset) writes(suffix string) bool {
	switch suffix {
	case stream.QuarantineSuffix:
		return d.quarantines()
	case stream.StateSuffix:
		return d.Flows[0].CDC != nil
	case stream.BadRowsSuffix:
		return slices.ContainsFunc(d.Flows, func(f *Flow) bool {
			folder, isFolder := f.Source.(*stream.Folder)
			topic, isTopic := f.Source.(*stream.Topic)
			return isFolder && folder.Quarantines || isTopic && topic.Quarantines
		})
	}
	return true
}

func mentions(text string, names ...string) bool {
	return slices.ContainsFunc(expr.Tokens(text), func(t expr.Token) bool {
		return t.IsName() && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, t.Text) })
	})
}

package flow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/sql/syntax"
)

// Reads returns the names of the datasets that it reads, and of the tables and folders outside the pipeline.
func (d *Dataset) Reads() (names []string) {
	for _, upstream := range d.Upstream {
		names = append(names, upstream.Text)
	}
	for _, f := range d.Flows {
		for name, r := range f.reads {
			isOwn := !slices.ContainsFunc(f.views, func(view *Dataset) bool { return view.Flows[0].reads[name] != nil })
			if r != nil && r.topic != nil && isOwn {
				names = append(names, r.key)
			} else if r != nil && r.owner == nil && isOwn {
				names = append(names, env.Redact(name.Text))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Method says how a dataset that has been checked is brought up to date, and why.
func (d *Dataset) Method() (method, reason string) {
	var sources []string
	for _, f := range d.Flows {
		sources = append(sources, fmt.Sprint(f.Source))
	}
	reason = strings.Join(sources, " and ")
	if d.Reason != "" {
		reason += "; it is unchecked, since " + d.Reason
	}
	switch c := d.Flows[0].CDC; {
	case d.Kind == syntax.PipelineView:
		return "inline", "it is part of each query that reads it"
	case d.incremental != nil:
		return "incremental", d.Reason
	case d.Kind == syntax.MaterializedView:
		return "full", d.Reason
	case c == nil:
		return "append", "it takes " + reason
	case c.History:
		return "cdc", "it keeps a history (type 2) of " + reason
	}
	return "cdc", "it keeps the latest rows (type 1) of " + reason
}

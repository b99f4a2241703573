package web

import (
	"context"
	"strconv"
	"strings"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/maintain"
)

// visit is a request for one of a table's pages.
type visit struct {
	*page
	table  *tarn.Table
	latest *tarn.Snapshot
}

func (s *Site) onTable(fill func(context.Context, visit) (any, error)) func(context.Context, *page) error {
	return func(ctx context.Context, p *page) (err error) {
		v := visit{page: p}
		if v.table, err = s.table(ctx, p.Name); err != nil {
			return err
		}
		if v.latest, err = v.table.Latest(ctx); err != nil {
			return err
		}
		p.IsTable, p.Latest = true, v.latest.Version()
		data, err := fill(ctx, v)
		if err == nil {
			p.Data = data
		}
		return err
	}
}

// number returns a parameter that is a version, and puts the default in the page's form.
func (v visit) number(parameter string, otherwise int64) (int64, error) {
	text := strings.TrimSpace(v.Query.Get(parameter))
	if text == "" {
		v.Query.Set(parameter, strconv.FormatInt(otherwise, 10))
		return otherwise, nil
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, errs.New(errs.ErrInvalid, "%q is no version; give a whole number from 0", text)
	}
	return int64(n), nil
}

func (v visit) version(ctx context.Context, parameter string, otherwise int64) (*tarn.Snapshot, error) {
	n, err := v.number(parameter, otherwise)
	if err != nil || n == v.Latest {
		return v.latest, err
	}
	return v.table.AtVersion(ctx, n)
}

type overviewData struct {
	summary
	Columns []tarn.Column
}

func overview(ctx context.Context, v visit) (any, error) {
	snapshot, err := v.version(ctx, "version", v.Latest)
	if err != nil {
		return nil, err
	}
	d := &overviewData{Columns: snapshot.Columns()}
	return d, d.describe(ctx, snapshot)
}

// bar is a line of a chart. Share is its length, in percent of the longest.
type bar struct {
	Label string
	Files int
	Bytes int64
	Share float64
}

type layoutData struct {
	Sizes, Partitions []bar
	// Partitions has only the largest of PartitionCount. Skew is the first of them over the median.
	PartitionCount int
	Median         int64
	Skew           float64
}

func layout(ctx context.Context, v visit) (any, error) {
	const shownPartitions = 25
	snapshot, err := v.version(ctx, "version", v.Latest)
	if err != nil {
		return nil, err
	}
	scanner, log := inside.Snapshot(snapshot)
	files, err := log.Files(ctx)
	if err != nil {
		return nil, err
	}
	l, err := maintain.LayoutOf(scanner, files)
	if err != nil {
		return nil, err
	}
	d, most := &layoutData{PartitionCount: len(l.Partitions)}, 0
	for _, class := range l.Sizes {
		most = max(most, class.Files)
	}
	for _, class := range l.Sizes {
		d.Sizes = append(d.Sizes, bar{class.Label(), class.Files, class.Bytes, share(int64(class.Files), int64(most))})
	}
	for _, p := range l.Partitions[:min(shownPartitions, len(l.Partitions))] {
		d.Partitions = append(d.Partitions, bar{p.Name, p.Files, p.Bytes, share(p.Bytes, l.Partitions[0].Bytes)})
	}
	if len(l.Partitions) > 0 {
		d.Median = l.Partitions[len(l.Partitions)/2].Bytes
		d.Skew = float64(l.Partitions[0].Bytes) / float64(max(1, d.Median))
	}
	return d, nil
}

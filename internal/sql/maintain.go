package sql

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/maintain"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

func (st *statement) alter(s *syntax.Alter) (*Result, error) {
	table, snapshot, err := st.target(s.Table)
	if err != nil {
		return nil, err
	}
	if s.DropFeature != "" && st.spark != nil {
		change, err := st.spark.DropFeature(st.ctx, table, s.DropFeature)
		return changed(table, change, err)
	}
	if s.DropFeature != "" {
		change, err := table.DropFeature(st.ctx, s.DropFeature)
		return changed(table, change, err)
	}
	_, log := inside.Snapshot(snapshot)
	var alterations []tarn.Alteration
	for _, c := range s.Changes {
		_, hasProperty := log.Metadata.Configuration[c.IfProperty]
		if _, err := log.Schema.Along(c.IfColumn); err == nil && (hasProperty || c.IfProperty == "") {
			alterations = append(alterations, c.Alteration)
		}
	}
	change, err := table.Alter(st.ctx, alterations...)
	return changed(table, change, err)
}

func (st *statement) optimize(s *syntax.Optimize) (*Result, error) {
	table, _, err := st.target(s.Table)
	if err != nil {
		return nil, err
	}
	where := cmp.Or(s.Where, &syntax.Fragment{})
	change, err := table.Optimize(st.ctx, &tarn.OptimizeOptions{Where: where.Text, Args: where.Args, ZOrderBy: s.ZOrderBy, Full: s.Full, PurgeOnly: s.Purge})
	return changed(table, change, err)
}

func (st *statement) vacuum(s *syntax.Vacuum) (*Result, error) {
	table, _, err := st.target(s.Table)
	if err != nil {
		return nil, err
	}
	o := &tarn.VacuumOptions{DryRun: s.DryRun, Force: st.settings[allowsShortRetention]}
	if s.Hours != nil {
		const mostHours = 2_000_000
		hours, err := engine.Constant(s.Hours, types.Double, st.Script, st.env)
		if err == nil && !(hours.Float >= 0 && hours.Float <= mostHours) {
			err = st.fail(errs.ErrInvalid, s.Hours.At(), "the retention must be from 0 to %d hours", mostHours)
		}
		if err != nil {
			return nil, err
		}
		o.Retain = new(time.Duration(hours.Float * float64(time.Hour)))
	}
	v, err := table.Vacuum(st.ctx, o)
	if errors.Is(err, maintain.ErrShortRetention) {
		err = fmt.Errorf("%w; if that is meant, first SET %s = false", err, retentionCheckKey)
	}
	if err != nil {
		return nil, err
	}
	if st.warnings = v.Warnings; s.DryRun {
		return listed(v.Files, func(path string) pathRow { return pathRow{path} })
	}
	return &Result{
		Table: labelOf(table), Change: &tarn.Result{Version: v.Version, Committed: v.Committed},
		Message: fmt.Sprintf("Deleted %s and %s of %s (%s).", literal.Count(len(v.Files), "file"), literal.Count(len(v.LogFiles), "log file"), labelOf(table), literal.ByteSize(v.Bytes)),
	}, nil
}

type pathRow struct {
	Path string `tarn:"path"`
}

func (st *statement) restore(s *syntax.Restore) (*Result, error) {
	table, earlier, err := st.target(s.Table)
	if err != nil {
		return nil, err
	}
	change, err := table.Restore(st.ctx, earlier.Version())
	return changed(table, change, err)
}

func (st *statement) convert(s *syntax.Convert) (*Result, error) {
	table, err := st.handle(s.Table)
	if err != nil {
		return nil, expr.Placed(err, st.Script, s.Table.At)
	}
	if existing, err := st.current(table); err == nil { // as in Spark
		return changed(table, &tarn.Result{Version: existing.Version(), Warnings: []string{"it is a Delta table already"}}, nil)
	}
	change, err := table.Convert(st.ctx, &tarn.ConvertOptions{PartitionBy: s.PartitionBy})
	return changed(table, change, err)
}

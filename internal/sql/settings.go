package sql

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/sql/syntax"
)

// The switches of a session, which all start off.
const (
	mergesSchemas         = "merge schemas"
	overwritesDynamically = "dynamic partitions"
	allowsShortRetention  = "short retention"
)

const zoneKey, retentionCheckKey = "spark.sql.session.timeZone", "spark.databricks.delta.retentionDurationCheck.enabled"

// switches gives Spark's settings the switch that they turn, and their values for on and off.
var switches = map[string]struct{ name, on, off string }{
	"spark.databricks.delta.schema.autoMerge.enabled": {mergesSchemas, "true", "false"},
	"spark.sql.sources.partitionOverwriteMode":        {overwritesDynamically, "dynamic", "static"},
	retentionCheckKey: {allowsShortRetention, "false", "true"},
}

// tuning are the starts of settings that change no result.
var tuning = strings.Fields(`spark.sql.shuffle. spark.sql.adaptive. spark.sql.files.max spark.sql.autoBroadcastJoinThreshold spark.sql.cbo.
	spark.databricks.delta.optimizeWrite. spark.databricks.delta.autoCompact. spark.databricks.delta.optimize.`)

func (st *statement) set(s *syntax.Set) (*Result, error) {
	setting, isSwitch := switches[s.Key.Text]
	switch value := strings.ToLower(s.Value.Text); {
	case s.Key.Text == zoneKey:
		zone, isZone := literal.ParseZone(s.Value.Text)
		if !isZone {
			return nil, st.fail(errs.ErrInvalid, s.Value.At, "unknown time zone %q", s.Value.Text)
		}
		st.options.TimeZone = zone
		clear(st.handles)
	case s.Key.Text == "spark.sql.ansi.enabled" && value == "true":
	case st.spark != nil && !isSwitch:
		return st.setOnSpark(s)
	case slices.ContainsFunc(tuning, func(prefix string) bool { return strings.HasPrefix(s.Key.Text, prefix) }):
		return &Result{Warnings: []string{s.Key.Text + " only tunes Spark, and has no effect here"}}, nil
	case !isSwitch:
		return nil, st.fail(errs.ErrUnsupported, s.Key.At, "unknown setting %s%s", s.Key.Text, errs.Suggest(s.Key.Text, append(slices.Sorted(maps.Keys(switches)), zoneKey)))
	case value != setting.on && value != setting.off:
		return nil, st.fail(errs.ErrInvalid, s.Value.At, "the value is %s or %s", setting.on, setting.off)
	default:
		if st.settings[setting.name] = value == setting.on; st.spark != nil {
			return st.setOnSpark(s)
		}
	}
	return &Result{Message: fmt.Sprintf("Set %s to %s.", s.Key.Text, s.Value.Text)}, nil
}

package spark

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/types"
)

const startColumn, endColumn = "__START_AT", "__END_AT"

func (u *upsert) isHistoryColumn(f types.Field) bool {
	return u.KeepHistory && (strings.EqualFold(f.Name, startColumn) || strings.EqualFold(f.Name, endColumn))
}

// versionsSQL replays each key's events as dml's timeline does, by windows. The kinds of event are
// 0 ended, 1 started, 2 started and later confirmed, 3 confirmed, 4 upserted and 5 removed. Each has a whole row r.
// A row from before the history has a NULL time, which aggregates pass over, so they go by its place.
const versionsSQL = `(WITH stored AS (
  SELECT {key of t} AS k, {row of t} AS r, {is confirmed} AS confirmed FROM ({table}) t {among keys}
  WHERE t.__END_AT IS NULL OR {holds}
), events AS (
  SELECT k, e.time, e.kind, r FROM stored LATERAL VIEW stack(3,
    r.__START_AT, IF(confirmed, 2, 1), true, {time of r}, 3, confirmed, r.__END_AT, 0, r.__END_AT IS NOT NULL) e AS time, kind, happens
  WHERE e.happens
  UNION ALL SELECT {key of s}, {time of s}, IF(s.__tarn_delete, 5, 4), {row of s} FROM {source} s{missing}
), gathered AS (
  SELECT k, time, count_if(kind BETWEEN 1 AND 3) AS storeds, bool_or(kind = 0) AS ends,
    max(IF(kind <= 3, kind, NULL)) AS stored_kind, first(IF(kind BETWEEN 1 AND 3, r, NULL), true) AS old,
    max(IF(kind > 3, kind, NULL)) AS given_kind, first(IF(kind > 3, r, NULL), true) AS new
  FROM events GROUP BY k, time
), instants AS (
  SELECT k, time, coalesce(old, new) AS r, CASE
    WHEN storeds > 1 THEN {two versions}
    WHEN {is late} THEN {clock is behind}
    WHEN storeds = 1 AND (given_kind = 5 OR given_kind = 4 AND NOT {new keeps old}) OR storeds = 0 AND ends AND given_kind = 4 THEN {differs}
    WHEN storeds = 1 THEN stored_kind ELSE coalesce(given_kind, 0) END AS kind
  FROM (SELECT *, bool_or(given_kind IS NOT NULL) OVER (PARTITION BY k ORDER BY time) AS follows_given FROM gathered)
), paired AS (
  SELECT *, kind BETWEEN 1 AND 4 AS alive, lag(IF(kind BETWEEN 1 AND 4, r, NULL)) OVER (PARTITION BY k ORDER BY time) AS before FROM instants
), runs AS (
  SELECT *, count_if(changes) OVER w AS run, count_if(NOT alive) OVER w AS life
  FROM (SELECT *, NOT alive OR before IS NULL OR NOT {r keeps before} AS changes FROM paired) WINDOW w AS (PARTITION BY k ORDER BY time)
), bounded AS (
  SELECT *, count_if(kind IN (1, 2)) OVER (PARTITION BY k, run ORDER BY time ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) > 0 AS follows_stored,
    last(IF(kind BETWEEN 1 AND 3, r, NULL), true) OVER (PARTITION BY k, life ORDER BY time) AS base
  FROM runs
), numbered AS (
  SELECT *, count_if(changes OR {splits}) OVER (PARTITION BY k ORDER BY time) AS version,
    row_number() OVER (PARTITION BY k ORDER BY time) AS place FROM bounded
), versions AS (
  SELECT k, bool_and(alive) AS alive, min_by(time, place) AS start, lead(min(time)) OVER (PARTITION BY k ORDER BY version) AS finish,
    min_by(r, place) AS r, min_by(base, place) AS base, first(IF(kind IN (1, 2), r, NULL), true) AS old, max(time) AS last_time, max_by(kind, place) AS last_kind
  FROM numbered GROUP BY k, version
)
SELECT * FROM (SELECT *, IF(last_kind = 1, {time of old}, last_time) AS sequence FROM versions WHERE alive)
WHERE old IS NULL OR NOT (start <=> old.__START_AT AND finish <=> old.__END_AT AND {keeps sequence}))`

// history is the MERGE that keeps every version of a key. Its source reads the table within the same transaction.
func (u *upsert) history() merging {
	m := merging{source: u.versions(), counts: []string{"count_if(old IS NULL)", "count_if(old IS NOT NULL)", "0L"}}
	m.countFrom = m.source
	m.on = strings.Join(append([]string{u.sameKey("s.k"), "s.old IS NOT NULL", "t.__START_AT <=> s.old.__START_AT", "t.__END_AT <=> s.old.__END_AT"}, u.bounds...), " AND ")
	names, values := append([]string{startColumn, endColumn}, u.SequenceBy...), []string{"s.start", "s.finish"}
	if values = append(values, sparksql.Fields("s.sequence", u.SequenceBy)...); len(u.SequenceBy) == 1 {
		values[2] = "s.sequence"
	}
	var set []string
	for i, name := range names {
		set = append(set, sparksql.Field("t", name)+" = "+values[i])
	}
	for _, f := range u.comparedColumns() {
		names, values = append(names, f.Name), append(values, u.overlay("s.base", "s.r", f))
	}
	insert := func(names, values []string) string {
		return fmt.Sprintf(" THEN INSERT (%s) VALUES (%s)", sparksql.Names(names), sparksql.List(values))
	}
	inherited := u.inheritedColumns()
	m.clauses = []string{
		"MATCHED THEN UPDATE SET " + sparksql.List(set), "NOT MATCHED AND s.base IS NULL" + insert(names, values),
		"NOT MATCHED" + insert(slices.Concat(names, inherited), slices.Concat(values, sparksql.Fields("s.base", inherited))),
	}
	return m
}

// isComputed reports whether a column is generated, or is an identity.
func isComputed(f types.Field) bool {
	_, hasDefault := f.Text(protocol.DefaultKey)
	return protocol.SuppliesValues(f) && !hasDefault
}

// comparedColumns are the given ones whose change starts a version.
func (u *upsert) comparedColumns() []types.Field {
	return slices.DeleteFunc(slices.Clone(u.given.Fields), func(f types.Field) bool {
		return slices.Contains(u.SequenceBy, f.Name) || u.columns([]string{f.Name}).Fields[0].Metadata[protocol.GenerationKey] != nil
	})
}

// inheritedColumns are those that a new version takes from the one before.
func (u *upsert) inheritedColumns() (names []string) {
	for _, f := range u.schema.Fields {
		if u.given.Index(f.Name) < 0 && !u.isHistoryColumn(f) && !isComputed(f) {
			names = append(names, f.Name)
		}
	}
	return names
}

func (u *upsert) versions() string {
	if u.clock == "" {
		u.clock = sparksql.Value(types.IntValue(time.Now().UnixMicro()), types.Of(types.Timestamp))
	}
	hasSequence, names := len(u.SequenceBy) > 0, u.schema.Names()
	timeOf := func(row string) string {
		if hasSequence {
			return u.sequenceOf(row)
		}
		return u.clock
	}
	keyOf := func(row string) string { return sparksql.Struct(sparksql.Fields(row, u.Key), u.Key) }
	fail := func(message string) string { return sparksql.Fail(message, "k", "time") }
	holds, isConfirmed, isLate, keepsSequence := "false", "false", "storeds > 0 AND follows_given", "true"
	if hasSequence {
		holds, isLate, keepsSequence = "(t.__START_AT < t.__END_AT) IS NOT FALSE", "false", "sequence <=> "+timeOf("old")
		isConfirmed = fmt.Sprintf("(%s IS NOT NULL AND (%[1]s > t.__START_AT AND %[1]s < t.__END_AT) IS NOT FALSE)", timeOf("t"))
	}
	amongKeys, missing := fmt.Sprintf("LEFT SEMI JOIN %s s ON %s", u.source, sparksql.SameKey("t", "s", u.Key)), ""
	if u.DeleteMissing {
		amongKeys, missing = "", fmt.Sprintf("\n  UNION ALL SELECT t.k, %s, 5, t.r FROM stored t LEFT ANTI JOIN %s s ON %s", u.clock, u.source, sparksql.SameKey("t.k", "s", u.Key))
	}
	// If the source lacks nothing, a stored row is like a given one, and equal neighbours become one version.
	splits := "kind IN (1, 2) AND follows_stored"
	if u.inheritedColumns() != nil || slices.ContainsFunc(u.given.Fields, func(f types.Field) bool {
		return types.LacksFields(f.Type, u.columns([]string{f.Name}).Fields[0].Type)
	}) {
		splits = "kind IN (1, 2) OR kind = 3 AND NOT follows_stored"
	}
	return strings.NewReplacer(
		"{table}", u.stored(), "{source}", u.source, "{among keys}", amongKeys, "{missing}", missing, "{splits}", splits,
		"{key of t}", keyOf("t"), "{key of s}", keyOf("s"), "{time of r}", timeOf("r"), "{time of s}", timeOf("s"), "{time of old}", timeOf("old"),
		"{row of t}", sparksql.Struct(sparksql.Fields("t", names), names), "{row of s}", sparksql.Struct(sparksql.ConvertRow("s", u.columns(u.given.Names()), u.schema), names),
		"{holds}", holds, "{is confirmed}", isConfirmed, "{is late}", isLate, "{keeps sequence}", keepsSequence,
		"{new keeps old}", u.keeps("old", "new", u.comparedColumns()), "{r keeps before}", u.keeps("before", "r", u.comparedColumns()),
		"{two versions}", fail("the table has two versions of one key at one time: "), "{clock is behind}", fail("the clock is behind the start of the current version: "),
		"{differs}", fail("a row of the input differs from what the table has for the same key and sequence, so it is unclear which is newer: "),
	).Replace(versionsSQL)
}

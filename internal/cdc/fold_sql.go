package cdc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/types"
)

// This is the fold again, as Spark's SQL. Kinds are by their numbers, and a row's values are the struct v.

// EventsSQL returns a query for a batch's events. It takes a relation with the values, and SQL over it for the rest.
func (s *Spec) EventsSQL(from, sequence, tie, kind string) string {
	var masked []string
	for c, f := range s.Values.Fields {
		has := map[bool]string{false: fmt.Sprint(" = ", Upsert), true: fmt.Sprint(" <> ", Truncate)}[slices.Contains(s.Keys, c)]
		masked = append(masked, fmt.Sprintf("IF(%s%s, %s, NULL)", kind, has, sparksql.Name(f.Name)))
	}
	return fmt.Sprintf("SELECT *, %s AS %s FROM (SELECT %s, %s AS %s, %s AS %s, %s AS %s FROM %s)", sparksql.RowHash("", s.Values), hashColumn,
		sparksql.As(masked, s.Values.Names()), sequence, sequenceColumn, tie, tieColumn, sparksql.Cast(kind, types.Of(types.Byte)), kindColumn, from)
}

// CountTruncationsSQL is an aggregate over those events.
func (*Spec) CountTruncationsSQL() string {
	return fmt.Sprintf("count_if(%s = %d)", kindColumn, Truncate)
}

// sortedSQL has each event of the keys that the batch touches once, and the truncations. Of repeats the stored one stays.
const sortedSQL = `WITH given AS (SELECT {event} FROM {given}), stored AS (SELECT {stored event} FROM {stored}),
truncations AS (
  SELECT array_sort(collect_set(sequence)) AS all_truncations, array_sort(collect_set(IF(is_given, NULL, sequence))) AS old_truncations
  FROM (SELECT sequence, true AS is_given FROM given WHERE kind = 3 UNION ALL SELECT sequence, false FROM stored WHERE kind = 3)
), events AS (
  SELECT * FROM (
    SELECT *, row_number() OVER (PARTITION BY k, sequence, tie, kind, hash ORDER BY is_given) AS repetition
    FROM (SELECT *, true AS is_given FROM given UNION ALL SELECT *, false FROM stored t {among keys}) WHERE kind <> 3
  ) CROSS JOIN truncations WHERE repetition = 1
)`

// replayedSQL gives each of some events the row that it leaves, and its era, which counts the truncations before it.
const replayedSQL = `{name}_events AS (
  SELECT *, {row} AS row_values, kind = 1 AND NOT array_contains(ts, sequence) AS alive, lead(sequence) OVER (PARTITION BY k ORDER BY place) AS next_sequence
  FROM (
    SELECT *, size(filter(ts, t -> t < sequence)) AS era, row_number() OVER w AS place, count_if(kind <> 1) OVER w AS life
    FROM (SELECT *, {truncations} AS ts FROM events WHERE {chosen}) WINDOW w AS (PARTITION BY k ORDER BY sequence, tie, kind, hash)
  )
)`

const latestSQL = `{name} AS (SELECT k, row_values, is_given FROM {name}_events WHERE next_sequence IS NULL AND alive AND era = size(ts))`

// historySQL looks at the last event of each sequence. A version goes on while the tracked columns stay the same.
const historySQL = `{name} AS (
  SELECT k, row_values, start, least(next_sequence, get(ts, era)) AS finish FROM (
    SELECT *, last(IF(starts, sequence, NULL), true) OVER w AS start, lead(starts) OVER w IS NOT FALSE AS ends FROM (
      SELECT *, (alive AND before.alive AND era = before.era AND {tracked are same}) IS NOT TRUE AS starts
      FROM (SELECT *, lag(struct(alive, era, row_values)) OVER (PARTITION BY k ORDER BY place) AS before FROM {name}_events WHERE NOT next_sequence <=> sequence)
    ) WINDOW w AS (PARTITION BY k ORDER BY place)
  ) WHERE alive AND ends
)`

// Folding has the relations that ChangesSQL reads.
type Folding struct {
	// Given has rows as EventsSQL makes them, and Truncates says that one of them is a truncation.
	Given     string
	Truncates bool
	// State is the table as it was, with the columns of Stored.
	State  string
	Stored *types.Type
}

// ChangesSQL returns the queries for what Apply emits. The last column of each is flag.
func (s *Spec) ChangesSQL(f Folding, flag string) (target, state string) {
	names, keys := s.Values.Names(), s.Values.Select(s.Keys).Names()
	event := func(from *types.Type) string {
		all := sparksql.ConvertRow("", from, s.eventSchema())
		values := all[:len(names)]
		var key []string
		for _, c := range s.Keys {
			key = append(key, values[c])
		}
		return sparksql.As(append([]string{sparksql.Struct(key, keys), sparksql.Struct(values, names)}, all[len(names):len(all)-1]...), strings.Fields("k v sequence tie kind hash"))
	}
	among := map[bool]string{false: "LEFT SEMI JOIN given s ON " + sparksql.SameKey("t.k", "s.k", keys)}[f.Truncates]
	given := s.eventSchema().Select(s.eventSchema().All()[:len(names)+givenField])
	with := strings.NewReplacer("{event}", event(given), "{given}", f.Given, "{stored event}", event(f.Stored), "{stored}", f.State, "{among keys}", among).Replace(sortedSQL)
	with += ",\n" + s.versionsSQL("now", "all_truncations", "true")
	return with + ",\n" + s.versionsSQL("old", "old_truncations", "NOT is_given") + "\n" + s.targetSQL(flag), with + "\n" + s.stateSQL(flag)
}

// sameLife is the window of a key's events between two deletes or truncations.
const sameLife = "OVER (PARTITION BY k, era, life"

func (s *Spec) versionsSQL(name, truncations, chosen string) string {
	row, versions := "v", map[bool]string{false: latestSQL, true: historySQL}[s.History]
	if s.IgnoreNulls {
		var values []string
		for _, value := range sparksql.Fields("v", s.Values.Names()) {
			values = append(values, "last("+value+", true) "+sameLife+" ORDER BY place)")
		}
		row = sparksql.Struct(values, s.Values.Names())
	}
	var same []string
	for _, f := range s.Values.Select(s.Tracked).Fields {
		same = append(same, sparksql.Equal(sparksql.Field("row_values", f.Name), sparksql.Field("before.row_values", f.Name), f.Type))
	}
	return strings.NewReplacer("{name}", name, "{row}", row, "{truncations}", truncations, "{chosen}", chosen, "{tracked are same}", sparksql.All(same...)).Replace(replayedSQL + ", " + versions)
}

func (s *Spec) targetSQL(flag string) string {
	values, on := sparksql.Fields("coalesce(n.row_values, o.row_values)", s.Values.Names()), sparksql.SameKey("n.k", "o.k", s.Values.Select(s.Keys).Names())
	changed := "NOT " + sparksql.Identical("n.row_values", "o.row_values", s.Values)
	switch {
	case s.isThin(): // the state lacks the values
		changed = "n.row_values IS NULL OR n.is_given"
	case s.History:
		values, on = append(values, "coalesce(n.start, o.start)", "n.finish"), on+" AND n.start = o.start"
		changed = "(" + changed + ") OR NOT n.finish <=> o.finish"
	}
	return fmt.Sprintf("SELECT %s, n.row_values IS NULL AS %s FROM now n FULL JOIN old o ON %s WHERE %s", sparksql.As(values, s.TargetSchema().Names()), sparksql.Name(flag), on, changed)
}

// stateSQL stores the given events that can still matter, and drops the stored ones that cannot.
func (s *Spec) stateSQL(flag string) string {
	const everything = "OVER (PARTITION BY k)"
	matters := []string{"next_sequence IS NULL"}
	if s.History {
		matters = []string{"true"}
	} else if s.IgnoreNulls {
		var sources []string
		for _, value := range sparksql.Fields("v", s.Values.Names()) {
			sources = append(sources, fmt.Sprintf("place <=> coalesce(max(IF(kind = 1 AND %s IS NOT NULL, place, NULL)) %s), min(IF(kind = 1, place, NULL)) %[2]s))", value, sameLife))
		}
		givesValue := "bool_or(next_sequence IS NULL AND alive AND era = size(ts)) " + sameLife + ") AND " + sparksql.Any(sources...)
		matters = append(matters, "place <=> max(IF(kind <> 1, place, NULL)) "+everything, givesValue)
	}
	all := slices.Concat(sparksql.Fields("v", s.Values.Names()), strings.Fields("sequence tie kind hash"))
	var columns []string
	for _, c := range s.stateColumns() {
		columns = append(columns, all[c])
	}
	changes, isNew := "matters = is_given", "NOT array_contains(old_truncations, sequence)"
	if s.isThin() { // a key has one row, which is replaced
		changes = "matters AND is_given"
	}
	if !s.History {
		isNew += " AND sequence = array_max(all_truncations)"
	}
	return fmt.Sprintf(`SELECT %[1]s, NOT matters AS %[2]s FROM (SELECT *, %[3]s AS matters FROM now_events) WHERE %[4]s
UNION ALL SELECT %[1]s, false FROM (SELECT *, row_number() OVER (PARTITION BY sequence ORDER BY tie) AS repetition FROM given WHERE kind = 3)
CROSS JOIN truncations WHERE repetition = 1 AND %[5]s`, sparksql.As(columns, s.StateSchema().Names()), sparksql.Name(flag), sparksql.Any(matters...), changes, isNew)
}

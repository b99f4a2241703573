package expr_test

import (
	"fmt"
	"math/big"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

func matches(text string, env expr.Env) []bool {
	return Must(Must(expr.Condition(text, fixtureSchema, env)).Matches(fixtureRows))
}

func TestArgumentsAreValuesAndNeverSQL(t *testing.T) {
	noon := time.Date(2024, 2, 29, 13, 0, 0, 5e8, time.FixedZone("", 3600))
	first, none := []bool{true, false, false}, []bool{false, false, false}
	Equal(t, matches("s = ? AND i = ? AND ts = ? AND x = ? AND '?' = '?'", expr.Env{Args: []any{"Straße", uint8(5), noon, []byte{1}}}), first)
	Equal(t, matches("s = ?", expr.Env{Args: []any{"x' OR true --"}}), none)
	Equal(t, matches("i <=> ?", expr.Env{Args: []any{(*int)(nil)}}), []bool{false, false, true})
	_, err := expr.Condition("i = ? OR i = ?", fixtureSchema, expr.Env{Args: []any{1}})
	WantError(t, err, errs.ErrInvalid, "2 ? markers", "1 arguments")
	_, err = expr.Condition("i = ?", fixtureSchema, expr.Env{Args: []any{make(chan int)}})
	WantError(t, err, errs.ErrUnsupported, "argument 1", "chan int")
}

func TestTextNeverRoundsADecimalToADouble(t *testing.T) {
	const exact, near = "1234567890123456789012345.6789", "1234567890123456789012345.6788"
	whole, _ := new(big.Int).SetString("1234567890123456789012345", 10)
	Equal(t, matches("w = ? AND w NOT IN (?) AND w - ? = 0.6789", expr.Env{Args: []any{exact, near, whole}}), []bool{true, false, false})
	_, err := expr.Condition("w = '"+near+"'", fixtureSchema, expr.Env{})
	WantError(t, err, errs.ErrInvalid, "without quotes")
}

func TestTheSessionZoneGivesTimestampsTheirWallClock(t *testing.T) {
	tokyo := expr.Env{Zone: Must(time.LoadLocation("Asia/Tokyo"))}
	Equal(t, matches("ts = '2024-02-29 21:00:00.5'", tokyo), []bool{true, false, false})
	Equal(t, matches("CAST(ts AS DATE) = '1970-01-01'", tokyo), []bool{false, true, false})
}

func TestErrorsPointAtTheirCause(t *testing.T) {
	for _, c := range []struct {
		text    string
		class   error
		message string
	}{
		{"i > 1 AND ntzz IS NULL", errs.ErrSchema, `column 11: unknown column "ntzz"; did you mean "ntz"?`},
		{"i > 1\n  AND )", errs.ErrInvalid, `line 2, column 7: expected a value or column, but found ")"`},
		{"s = 'é", errs.ErrInvalid, "column 5: this quote is never closed"},
		{"lengt(s) > 1", errs.ErrUnsupported, `lengt is not supported; did you mean "length"?`},
		{"dt > 5", errs.ErrInvalid, "DATE and INT do not mix"},
		{"struct(`[]`(1)) IS NULL", errs.ErrInvalid, `found "("`},
		{"i + 1", errs.ErrInvalid, "not a condition"},
		{"CAST(i AS BIGNT) = 1", errs.ErrInvalid, "did you mean BIGINT?"},
		{strings.Repeat("(", 100_000), errs.ErrInvalid, "nests more than"},
	} {
		_, err := expr.Condition(c.text, fixtureSchema, expr.Env{})
		WantError(t, err, c.class, c.message)
	}
	_, err := Must(expr.Condition("CAST(s AS INT) > 0", fixtureSchema, expr.Env{})).Matches(fixtureRows)
	WantError(t, err, errs.ErrInvalid, `"Straße" cannot be cast to INT`)
}

func TestRangesRuleOutOnlyWhatCannotMatch(t *testing.T) {
	ints := types.Range{Min: types.IntValue(10), Max: types.IntValue(20), NoNulls: true}
	floats := types.Range{Min: types.FloatValue(1), Max: types.FloatValue(2)}
	hiddenNaN := floats
	hiddenNaN.NaNAboveMax = true
	texts := types.Range{Min: types.TextValue("melon"), Max: types.TextValue("pear")}
	for _, c := range []struct {
		known          types.Range
		kept, ruledOut []string
	}{
		{ints,
			[]string{"i = 10", "i >= 20", "i <> 10", "i IN (1, 15)", "NOT i < 20", "i > 19.5", "i + 1 = 0", "i < 0 OR i IS NOT NULL", "NOT i <=> NULL"},
			[]string{"i = 9", "i > 20", "21 <= i", "i IN (1, 21, NULL)", "NOT i <= 20", "i > 20.5", "i = 3000000000", "i = '9'", "i IS NULL", "i <=> NULL",
				"i BETWEEN 1 AND 9", "i NOT BETWEEN 1 AND 30", "i NOT IN (1, NULL)", "i = NULL", "i > 15 AND i < 5"}},
		{types.Range{AllNull: true}, []string{"i IS NULL", "i <=> NULL", "NOT i <=> 1", "coalesce(i, 1) = 1"}, []string{"i = 1", "i <> 1", "NOT i = 1", "st.a > 0", "b"}},
		{types.Range{}, []string{"i = 1", "i IS NULL", "i IS NOT NULL", "NOT b"}, []string{"i = 1 AND false"}},
		{floats, []string{"d >= 2"}, []string{"d > 2", "d = 'NaN'"}},
		{hiddenNaN, []string{"d > 5", "d = 'NaN'", "d IN (7, 'NaN')", "NOT d < 5"}, []string{"d < 1", "d = 5", "d IN (7, 8)"}},
		{texts, []string{"s LIKE 'm%'", "s LIKE 'pear%'", "s LIKE '%z'", "s NOT LIKE 'a%'"}, []string{"s LIKE 'a%'", "s LIKE 'pears_'", "s < 'melon'"}},
	} {
		for i, text := range append(c.kept, c.ruledOut...) {
			if got := Must(expr.Condition(text, fixtureSchema, expr.Env{})).MayMatch([]types.Range{c.known}); got != (i < len(c.kept)) {
				t.Errorf("%s within %+v: may match is %v", text, c.known, got)
			}
		}
	}
}

func TestDDLReadsBackAsItPrints(t *testing.T) {
	Property(t, 100, func(t *testing.T, r Random) {
		want := types.StructOf(types.Field{Name: Pick(r, "a", "a b", "a`b", "1", "é"), Type: r.Type(3), Nullable: r.IntN(2) == 0})
		got := Must(expr.ParseSchema(fmt.Sprint("outer ", want))).Fields[0].Type
		if !got.Equal(want) || !Must(types.ParseSchema(Must(want.JSON()))).Equal(want) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestWhatCannotBeHonouredIsRefusedByNameBeforeAnyRow(t *testing.T) {
	for text, name := range map[string]string{
		"soundex(s)":                                     "soundex",
		"array_sort(ar, (p, q) -> q - p)":                "comparator",
		"format_number(d, '#.#')":                        "pattern",
		"format_string('%e', d)":                         "%e is not",
		"printf('%s', dt)":                               "DATE",
		"from_json(s, 'a INT', map('mode', 'FAILFAST'))": "options",
		"from_json(s, 'a BINARY')":                       "BINARY",
		"raise_error('CLASS', map('a', 'b'))":            "error class",
		"date_format(ts, 'yyyy G')":                      "G is not",
		"to_date(s, 'yyyy-ww')":                          "ww is not",
		`s RLIKE '(a)\\1'`:                               `\1 is not`,
		"s RLIKE '[a-z&&[^b]]'":                          "intersection",
		"s RLIKE '(?iu)é'":                               "the flag u",
		"regexp_extract(s, '(a*)*')":                     "can be empty",
		"encode(s, 'UTF-16')":                            "UTF-8",
		"get_json_object(s, '$.a[*]')":                   "$.a[*]",
		"dt - dt":                                        "interval",
		"abs(i) + INTERVAL 1 DAY":                        "interval",
		"CAST(ts - ts AS STRING)":                        "interval",
		"ts + INTERVAL '1 2' DAY TO HOUR":                "TO",
		"rand(1)":                                        "seed",
		"rand() BETWEEN 0.1 AND 0.2":                     "drawn twice",
		"d > rand() OR nullif(uuid(), s) = s":            "drawn twice",
	} {
		_, err := expr.Compile(text, fixtureSchema, expr.Env{})
		WantError(t, err, errs.ErrUnsupported, name)
	}
}

func TestRowsThatCannotBeHonouredAreRefused(t *testing.T) {
	for text, name := range map[string]string{
		`from_json('{"a": NaN}', 'a DOUBLE')`:                    "NaN",
		`from_json('{"b": [-Infinity], "a": 1}', 'a DOUBLE')`:    "Infinity",
		`from_json('{"a": 1, "a": 2}', 'MAP<STRING, INT>')`:      "twice",
		`from_json('{"a": 1, "b": [x]}', 'a INT, b ARRAY<INT>')`: "malformed",
		"format_number(d, 341)":                                  "places",
	} {
		WantError(t, evaluate(text), errs.ErrUnsupported, name)
	}
	WantError(t, evaluate("assert_true(i > 0, 'too low: ' || i)"), errs.ErrInvalid, "too low: -7")
}

func TestTheClockIsFixedAndRandomValuesAreNot(t *testing.T) {
	env := expr.Env{Now: time.Date(2024, 2, 29, 20, 0, 0, 0, time.UTC), Zone: Must(time.LoadLocation("Asia/Tokyo"))}
	Equal(t, matches("current_date = DATE '2024-03-01' AND now() = TIMESTAMP '2024-03-01 05:00:00'", env), []bool{true, true, true})
	for text, want := range map[string]bool{"md5(s)": true, "year(current_date)": false, "unix_timestamp()": false, "transform(ar, e -> rand())": false, "uuid()": false} {
		Equal(t, Must(expr.Compile(text, fixtureSchema, env)).Deterministic(), want)
	}
	ids := Must(Must(expr.Compile("upper(uuid())", fixtureSchema, env)).Eval(fixtureRows))
	if Cell(ids, 0) == Cell(ids, 1) {
		t.Errorf("two rows got %s", Cell(ids, 0))
	}
	// A draw for a whole file would not be a draw for each row.
	Equal(t, Must(expr.Condition("rand() < 0.5", fixtureSchema, env)).Within(fixtureSchema.All()), nil)
}

func TestColumnsIncludeThoseInLambdas(t *testing.T) {
	e := Must(expr.Condition("exists(ar, i -> forall(map_values(mp), e -> e + i > st.a))", fixtureSchema, expr.Env{}))
	Equal(t, fixtureSchema.Select(e.Columns()).Names(), []string{"ar", "mp", "st"})
	Equal(t, e.Refs()[2].Path, []string{"st", "a"})
}

func TestYearsAndDatesOfTimestampsSkip(t *testing.T) {
	june := time.Date(2024, 6, 1, 0, 0, 0, 0, time.UTC)
	known := []types.Range{{Min: types.IntValue(june.UnixMicro()), Max: types.IntValue(june.AddDate(0, 0, 9).UnixMicro())}}
	for text, want := range map[string]bool{
		"year(ts) = 2024": true, "year(ts) < 2024": false, "to_date(ts) = '2024-06-10'": true, "to_date(ts) > '2024-06-10'": false,
		"month(ts) = 1": true, "ts > current_timestamp() - INTERVAL 1 DAY": false,
	} {
		Equal(t, Must(expr.Condition(text, fixtureSchema, expr.Env{Now: june.AddDate(1, 0, 0)})).MayMatch(known), want)
	}
}

func TestTheManualNamesEveryFunction(t *testing.T) {
	manual := string(Must(os.ReadFile("../../docs/expressions.md")))
	for _, name := range expr.FunctionNames() {
		if !strings.Contains(manual, "`"+name+"`") && !strings.Contains(manual, strings.ToUpper(name)) {
			t.Errorf("%s is missing", name)
		}
	}
}

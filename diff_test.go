package tarn_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

func (f *fixture) diff(from, to int64, o tarn.DiffOptions) []string {
	return Must(ReadLines(Must(Must(f.AtVersion(f.ctx, from)).Diff(f.ctx, Must(f.AtVersion(f.ctx, to)), &o))))
}

func TestDiffPairsRowsByKeyAndCountsRepeats(t *testing.T) {
	const columns = "id INT, v STRING"
	f := newFixture(t)
	f.append(columns, `[{"id":1,"v":"a"},{"id":2,"v":"b"},{"id":3,"v":"c"},{"id":3,"v":"c"},{"v":"n"},{"id":5,"v":"e"},{"id":5,"v":"e"}]`)
	f.write(rows(columns, `[{"id":4,"v":"d"},{"id":2,"v":"B"},{"id":1,"v":"a"},{"id":3,"v":"c"},{},{"id":5,"v":"E"}]`), overwriting)
	SameLines(t, f.diff(0, 1, tarn.DiffOptions{Key: []string{"ID"}}), []string{
		`null|"n"|"update_preimage"`, `null|null|"update_postimage"`, `2|"b"|"update_preimage"`, `2|"B"|"update_postimage"`,
		`3|"c"|"delete"`, `4|"d"|"insert"`, `5|"e"|"delete"`, `5|"e"|"delete"`, `5|"E"|"insert"`,
	})
	SameSet(t, f.diff(1, 0, tarn.DiffOptions{Where: "id <= ?", Args: []any{2}}), []string{`2|"B"|"delete"`, `2|"b"|"insert"`})
	SameSet(t, f.diff(0, 1, tarn.DiffOptions{Columns: []string{"id"}}), []string{`3|"delete"`, `4|"insert"`, `5|"delete"`})
	Equal(t, f.diff(1, 1, tarn.DiffOptions{}), nil)
}

func TestDiffFollowsChangesOfSchema(t *testing.T) {
	f := created(t, "id INT, a INT", "", "delta.columnMapping.mode=name", "delta.enableTypeWidening=true")
	f.append("id INT, a INT", `[{"id":1,"a":5},{"id":2}]`)
	f.alter(tarn.AddColumn("b", "INT"), tarn.WidenColumn("id", "BIGINT"))
	Equal(t, len(f.diff(1, 2, tarn.DiffOptions{}))+len(f.diff(2, 1, tarn.DiffOptions{})), 0)
	f.alter(tarn.DropColumn("a"))
	SameLines(t, f.diff(1, 3, tarn.DiffOptions{Key: []string{"id"}}), []string{`1|null|5|"update_preimage"`, `1|null|null|"update_postimage"`})
	f.write(rows("id INT, b STRING", `[{"id":1}]`), &tarn.WriteOptions{Mode: tarn.Overwrite, OverwriteSchema: true})
	_, err := Must(f.AtVersion(f.ctx, 3)).Diff(f.ctx, f.latest(), nil)
	WantError(t, err, tarn.ErrSchema, "column b", "other columns")
	SameLines(t, f.diff(3, 4, tarn.DiffOptions{Columns: []string{"id"}}), []string{`2|"delete"`})
}

func TestDiffReadsNoFileThatBothVersionsHave(t *testing.T) {
	f := newFixture(t).tampered()
	f.write(ids(1), appending)
	f.write(ids(2), appending)
	Check(os.Remove(filepath.Join(f.dir, f.actions(0, "add")[0]["path"].(string))))
	SameLines(t, f.diff(0, 1, tarn.DiffOptions{}), []string{`2|"insert"`})
}

func TestDiffTellsNullsFromValues(t *testing.T) {
	for _, c := range [][3]string{
		{"a STRING, b STRING, c STRING", `[{"a":"x"}]`, `[{"c":"x"}]`},
		{"a DECIMAL(5,0), b DECIMAL(5,0), c DECIMAL(5,0)", `[{"a":1}]`, `[{"c":1}]`},
		{"a STRING, b STRING, c INT", `[{"a":"x","c":0}]`, `[{"b":"x","c":0}]`},
		{"a BIGINT", `[{}]`, `[{"a":9223372036854775807}]`},
	} {
		f := newFixture(t)
		f.append(c[0], c[1])
		f.write(rows(c[0], c[2]), overwriting)
		Equal(t, len(f.diff(0, 1, tarn.DiffOptions{})), 2)
	}
}

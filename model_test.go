package tarn_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/env"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/testkit/model"
)

// replay applies the changes of a feed or a diff to some rows.
func replay(t *testing.T, rows, changes []string) []string {
	rows = slices.Clone(rows)
	for _, change := range changes {
		cut := strings.LastIndex(change, "|")
		if row, kind := change[:cut], change[cut+1:]; kind == `"insert"` || kind == `"update_postimage"` {
			rows = append(rows, row)
		}
	}
	for _, change := range changes {
		cut := strings.LastIndex(change, "|")
		if row, kind := change[:cut], change[cut+1:]; kind == `"delete"` || kind == `"update_preimage"` {
			i := slices.Index(rows, row)
			if i < 0 {
				t.Fatalf("%s removes a row that is not there", change)
			}
			rows = slices.Delete(rows, i, i+1)
		}
	}
	return rows
}

func TestRandomHistoriesMatchAModelAndTheirFeedRebuildsThem(t *testing.T) {
	for settings := range 16 {
		vectors, partitioned, mapped, feed := settings&1 != 0, settings&2 != 0, settings&4 != 0, settings&8 != 0
		t.Run(fmt.Sprintf("vectors=%t,partitioned=%t,mapped=%t,feed=%t", vectors, partitioned, mapped, feed), func(t *testing.T) {
			t.Parallel()
			Property(t, 3, func(t *testing.T, r Random) {
				r.Rand = rand.New(rand.NewPCG(r.Uint64(), uint64(settings)))
				f := created(t, model.Schema, map[bool]string{true: "p"}[partitioned], fmt.Sprint("delta.enableDeletionVectors=", vectors),
					"delta.columnMapping.mode="+map[bool]string{true: Pick(r, "name", "id"), false: "none"}[mapped], fmt.Sprint("delta.enableChangeDataFeed=", feed),
					fmt.Sprint("delta.checkpointInterval=", 2+r.IntN(9)), fmt.Sprint("delta.enableRowTracking=", r.IntN(3) == 0))
				history := f.runRandomSteps(r, partitioned)
				for version, step := range history {
					want := model.Lines(step.Rows)
					if f.wantVersion(int64(version), want...); feed && version > 0 {
						o := &tarn.ChangesOptions{FromVersion: int64(version), ToVersion: new(int64(version))}
						o.Columns = []string{"k", "p", "v", "q", "_change_type"}
						changes := Must(ReadLines(Must(f.Changes(f.ctx, o))))
						if step.SQL != restoring { // which may show rows as deleted and inserted that only moved
							SameSet(t, changes, step.Changes)
						}
						SameSet(t, replay(t, model.Lines(history[version-1].Rows), changes), want)
					}
					other := r.IntN(len(history))
					changes := f.diff(int64(other), int64(version), tarn.DiffOptions{Key: Pick(r, nil, []string{"k"})})
					SameSet(t, replay(t, model.Lines(history[other].Rows), changes), want)
					Equal(t, len(changes), distance(model.Lines(history[other].Rows), want))
				}
			})
		})
	}
}

// distance counts the rows that one list has more often than the other.
func distance(a, b []string) (rows int) {
	balance := map[string]int{}
	for i, row := range slices.Concat(a, b) {
		balance[row] += map[bool]int{true: 1, false: -1}[i < len(a)]
	}
	for _, n := range balance {
		rows += max(n, -n)
	}
	return rows
}

// runRandomSteps returns the step that made each version.
func (f *fixture) runRandomSteps(r Random, partitioned bool) []model.Step {
	history, handles := []model.Step{{}}, []*fixture{f, f.reopen(&tarn.Options{Threads: 1, MemoryLimit: 16 << 20})}
	for range 24 {
		history = f.maybeMaintain(r, history)
		step := model.Next(r, history[len(history)-1].Rows, partitioned)
		f.t.Log(step.SQL)
		run := func() (*tarn.Result, error) { return step.Run(f.ctx, Pick(r, handles...).Table) }
		if step.Refused {
			f.fails(run, tarn.ErrConstraint, "unclear")
			continue
		}
		result := Must(run())
		Equal(f.t, []int64{result.RowsInserted, result.RowsUpdated, result.RowsDeleted}, []int64{step.Count("insert"), step.Count("update_preimage"), step.Count("delete")})
		if Equal(f.t, result.Committed, len(step.Changes) > 0); result.Committed {
			history = f.withQuietVersions(append(history, step))
		}
	}
	SameSet(f.t, Must(scanLines(f.ctx, handles[1].latest(), nil)), model.Lines(history[len(history)-1].Rows))
	return history
}

const restoring = "RESTORE"

// withQuietVersions extends a history up to the table's version by steps that change no row.
func (f *fixture) withQuietVersions(history []model.Step) []model.Step {
	for int64(len(history)) <= f.latest().Version() {
		history = append(history, model.Step{Rows: history[len(history)-1].Rows})
	}
	return history
}

func (f *fixture) maybeMaintain(r Random, history []model.Step) []model.Step {
	if version := r.IntN(len(history)); r.IntN(16) == 0 {
		if f.restore(int64(version)).Committed {
			history = append(history, model.Step{Rows: history[version].Rows, SQL: restoring})
		}
	} else if r.IntN(4) == 0 {
		Check(maintainAtRandom(f.ctx, r, f.Table, tarn.VacuumOptions{}))
	}
	return f.withQuietVersions(history)
}

func maintainAtRandom(ctx context.Context, r Random, table *tarn.Table, vacuum tarn.VacuumOptions) (err error) {
	switch r.IntN(8) {
	case 0:
		_, err = table.Checkpoint(ctx)
	case 1, 2:
		_, err = table.Vacuum(ctx, &vacuum)
	case 3, 4:
		_, err = table.Optimize(ctx, &tarn.OptimizeOptions{ZOrderBy: Pick(r, []string{"k", "v"}, []string{"q"}), Full: r.IntN(2) == 0})
	default:
		_, err = table.Optimize(ctx, &tarn.OptimizeOptions{PurgeOnly: r.IntN(4) == 0})
	}
	return err
}

func TestMaintenanceBesideAWriterChangesNoRetainedVersion(t *testing.T) {
	t.Parallel()
	Property(t, 6, func(t *testing.T, r Random) {
		partitioned, forced := r.IntN(2) == 0, r.IntN(2) == 0
		f := created(t, model.Schema, map[bool]string{true: "p"}[partitioned], Pick(r, vectorsOn, feedOn), "delta.checkpointInterval=7", fmt.Sprint("delta.enableRowTracking=", r.IntN(2) == 0))
		vacuum, chance := map[bool]tarn.VacuumOptions{true: atOnce}[forced], Random{Rand: rand.New(rand.NewPCG(r.Uint64(), 0))}
		var done atomic.Bool
		var keeper sync.WaitGroup
		keeper.Go(func() {
			for table := f.reopen(nil).Table; !done.Load(); time.Sleep(time.Millisecond) {
				if err := maintainAtRandom(f.ctx, chance, table, vacuum); err != nil {
					t.Error(err)
				}
			}
		})
		stop := func() { done.Store(true); keeper.Wait() }
		defer stop()
		made, current := map[int64][]model.Row{}, []model.Row(nil)
		for range 40 {
			step := model.Next(r, current, partitioned)
			result, err := step.Run(f.ctx, f.Table)
			// A vacuum that retains nothing may take any file that the newest version lacks, and only an append is safe from compaction.
			lost := errors.Is(err, tarn.ErrConflict) && (forced || strings.HasPrefix(step.SQL, "DELETE") || strings.HasPrefix(step.SQL, "INSERT OVERWRITE"))
			if lost || forced && (errors.Is(err, env.ErrFileMissing) || errors.Is(err, fs.ErrNotExist)) || step.Refused && errors.Is(err, tarn.ErrConstraint) {
				continue
			}
			if current = step.Rows; Must(result, err).Committed {
				made[result.Version] = current
			}
		}
		stop()
		earliest, then := Must(f.Doctor(f.ctx, nil)).EarliestVersion, []model.Row(nil)
		Equal(t, forced || earliest == 0, true)
		for version := range f.latest().Version() + 1 {
			if rows, ok := made[version]; ok {
				then = rows
			}
			if version >= earliest {
				f.wantVersion(version, model.Lines(then)...)
			}
		}
	})
}

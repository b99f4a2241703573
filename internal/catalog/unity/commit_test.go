package unity_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog/unity/unitytest"
	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestRacingWritersOnABadNetwork(t *testing.T) {
	const writers, each = 4, 8
	l, _ := withTable(t)
	var lost atomic.Int64
	l.on(commits, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if turn := lost.Add(1) % 7; turn < 2 {
			[]unitytest.Interceptor{losingReply, losingRequest}[turn](w, r, serve)
		}
		serve(w, r)
	})
	want, versions := make([]string, writers*each+1), make([]int64, writers*each+1)
	want[0] = "0"
	var group sync.WaitGroup
	for writer := range writers {
		table := l.table()
		group.Go(func() {
			for _, i := range rand.Perm(each) {
				id := 1 + writer*each + i
				want[id], versions[id] = fmt.Sprint(id), Must(l.Append(table, int64(id))).Version
			}
		})
	}
	group.Wait()
	l.Has("s.t", want...)
	slices.Sort(versions)
	Equal(t, len(slices.Compact(versions)), len(want))
	Equal(t, l.latest().Version(), writers*each)
	Equal(t, len(l.inLog("????????????????????.json")), len(want))
}

func TestRacingUpdatesLoseNoIncrement(t *testing.T) {
	l, _ := withTable(t)
	var group sync.WaitGroup
	var won atomic.Int64
	for range 3 {
		table := l.table()
		group.Go(func() {
			for range 4 {
				if _, err := table.Update(t.Context(), []tarn.Assignment{tarn.Set("id", "id + 1")}, nil); !errors.Is(err, errs.ErrConflict) {
					Check(err)
					won.Add(1)
				}
			}
		})
	}
	group.Wait()
	Equal(t, won.Load() >= 4, true)
	l.Has("s.t", fmt.Sprint(won.Load()))
}

func (l lake) dataFiles() int {
	return len(Must(filepath.Glob(filepath.Join(l.table().Entry.Location, "*.parquet"))))
}

func TestACommitIsWonOnceWhateverBefallsItsRequests(t *testing.T) {
	rival := func(l lake, first unitytest.Interceptor) unitytest.Interceptor {
		return func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			defer func() { Must(l.Append(l.table(), 2)) }() // which publishes all, so that the catalog forgets whose they were
			first(w, r, serve)
		}
	}
	for name, c := range map[string]struct {
		turns   func(lake) []unitytest.Interceptor
		version int64
		rival   bool
	}{
		"a lost reply":         {func(lake) []unitytest.Interceptor { return []unitytest.Interceptor{losingReply} }, 1, false},
		"all replies lost":     {func(lake) []unitytest.Interceptor { return slices.Repeat([]unitytest.Interceptor{losingReply}, 99) }, 1, false},
		"many requests lost":   {func(lake) []unitytest.Interceptor { return slices.Repeat([]unitytest.Interceptor{losingRequest}, 5) }, 1, false},
		"a rival after it":     {func(l lake) []unitytest.Interceptor { return []unitytest.Interceptor{rival(l, losingReply)} }, 1, true},
		"a rival in its place": {func(l lake) []unitytest.Interceptor { return []unitytest.Interceptor{rival(l, losingRequest)} }, 2, true},
		"denied after it won": {func(lake) []unitytest.Interceptor {
			return []unitytest.Interceptor{losingReply, refusing(http.StatusForbidden, "PermissionDeniedException")}
		}, 1, false},
		"a busy table": {func(lake) []unitytest.Interceptor {
			return []unitytest.Interceptor{refusing(http.StatusConflict, "UpdateRequirementConflictException"), refusing(http.StatusTooManyRequests, "TooManyRequestsException")}
		}, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, table := withTable(t)
			l.inTurn(commits, c.turns(l)...)
			result := Must(l.Append(table, 1))
			Equal(t, fmt.Sprint(result.Version, result.Warnings), fmt.Sprint(c.version, " []"))
			if c.rival {
				l.Has("s.t", "0", "1", "2")
			} else {
				l.Has("s.t", "0", "1")
			}
			Equal(t, len(l.inLog("????????????????????.json")), int(l.latest().Version())+1)
		})
	}
}

func TestARefusedCommitLeavesNothing(t *testing.T) {
	l, table := withTable(t)
	l.on(commits, refusing(http.StatusForbidden, "PermissionDeniedException"))
	_, err := l.Append(table, 1)
	WantError(t, err, nil, "PermissionDeniedException")
	Equal(t, errors.Is(err, errs.ErrOutcomeUnknown), false)
	Equal(t, l.dataFiles(), 1)
	Equal(t, l.inLog("*1.json"), nil)
	l.Has("s.t", "0")
}

// cutOffAt lets the first request with a text land, and loses its reply and all that follows.
func (l lake) cutOffAt(part string) {
	l.on(part, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		l.Intercept(refusing(http.StatusUnauthorized, "NotAuthorizedException"))
		losingReply(w, r, serve)
	})
}

func TestAnUnknownOutcomeKeepsItsFiles(t *testing.T) {
	l, table := withTable(t)
	l.cutOffAt(commits)
	_, err := l.Append(table, 1)
	WantError(t, err, errs.ErrOutcomeUnknown, "version 1")
	l.Intercept(nil)
	l.Has("s.t", "0", "1")

	fresh := Must(l.Target("s.new", ""))
	l.cutOffAt(creations)
	_, err = l.Append(fresh, 1)
	WantError(t, err, errs.ErrOutcomeUnknown, "version 0")
	l.Intercept(nil)
	Equal(t, Must(l.Append(fresh, 2)).Version, 1)
	l.Has("s.new", "1", "2")
}

func TestABadAnswerIsNoProofThatACommitWasLost(t *testing.T) {
	for _, badAnswers := range []int64{1, 3, 99} {
		l, table := withTable(t)
		noVersion := answering(http.StatusOK, fmt.Sprintf(`{"metadata": {"table-uuid": %q}}`, table.Entry.ID))
		var seen atomic.Int64
		l.on(commits, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
			l.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
				switch {
				case r.Method == http.MethodPost: // so that only reading the version back can settle it
					refusing(http.StatusForbidden, "PermissionDeniedException")(w, r, serve)
				case seen.Add(1) <= badAnswers:
					noVersion(w, r, serve)
				default:
					serve(w, r)
				}
			})
			losingReply(w, r, serve)
		})
		if result, err := l.Append(table, 1); badAnswers == 99 {
			WantError(t, err, errs.ErrOutcomeUnknown, "version 1")
		} else {
			Equal(t, Must(result, err).Version, 1)
		}
		l.Intercept(nil)
		Equal(t, seen.Load() > 1, true)
		Equal(t, l.latest().Version(), 1)
		l.Has("s.t", "0", "1")
	}
}

func TestAFullBacklogIsPublished(t *testing.T) {
	l, table := withTable(t)
	l.leaveUnpublished(slices.Repeat([]int64{1}, unitytest.Backlog)...)
	result := Must(l.Append(table, 2))
	Equal(t, fmt.Sprint(result.Version, result.Warnings), fmt.Sprint(unitytest.Backlog+1, " []"))
	Equal(t, len(l.inLog("????????????????????.json")), unitytest.Backlog+2)
}

func TestCreatingSurvivesLostRequestsAndReplies(t *testing.T) {
	for _, turns := range [][]unitytest.Interceptor{{losingReply}, {losingRequest}, slices.Repeat([]unitytest.Interceptor{losingRequest}, 5)} {
		l := start(t, unitytest.Options{})
		l.inTurn(creations, turns...)
		Equal(t, Must(l.Append(Must(l.Target("s.t", "")), 1)).Version, 0)
		l.Has("s.t", "1")
	}
}

func TestTheLoserOfANameCommitsNothing(t *testing.T) {
	l := start(t, unitytest.Options{})
	early, late := Must(l.Target("s.t", "")), Must(l.Target("s.t", ""))
	l.inTurn(creations, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		Must(l.Append(Must(l.Target("s.t", "")), 1))
		serve(w, r)
	})
	for _, loser := range []*tarn.Table{early.Table, early.Table, late.Table} {
		_, err := loser.Write(t.Context(), tarn.FromStructs([]sale{{}}), &tarn.WriteOptions{Mode: tarn.Append})
		WantError(t, err, errs.ErrConflict, "created the table first")
	}
	l.Has("s.t", "1")
}

func TestADryRunReservesNothingAndACommitIsReported(t *testing.T) {
	l := start(t, unitytest.Options{})
	var posts []string
	l.on("POST", func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		answer := httptest.NewRecorder()
		serve(answer, r)
		posts = append(posts, fmt.Sprint(filepath.Base(r.URL.Path), answer.Code))
		answering(answer.Code, answer.Body.String())(w, r, serve)
	})
	table := Must(l.Target("s.t", ""))
	Must(table.Write(t.Context(), tarn.FromStructs([]sale{{}}), &tarn.WriteOptions{DryRun: true}))
	Must(l.Append(table, 1))
	Must(l.Append(table, 2))
	Equal(t, posts, []string{"staging-tables200", "tables200", "t200", "metrics204", "t200"})
}

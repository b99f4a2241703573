//go:build interop

package interop_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// soakCall is a request and its reply, with the times at which the supervisor saw them.
type soakCall struct {
	soakRequest
	soakReply
	start, end time.Duration
}

func compareSoakRows(a, b soakRow) int {
	return cmp.Or(cmp.Compare(a.Token, b.Token), cmp.Compare(a.Side, b.Side))
}

// apply returns a key's rows after a request, and the counts that its reply must have.
func (r soakRequest) apply(rows []soakRow) (after []soakRow, counts [3]int) {
	switch {
	case r.Verb == soakDelete:
		return nil, [3]int{0, 0, len(rows)}
	case r.Verb == soakMerge && len(rows) > 0:
		for _, row := range rows {
			row.Merges++
			after = append(after, row)
		}
		return after, [3]int{0, len(rows), 0}
	}
	return slices.SortedFunc(slices.Values(slices.Concat(rows, r.pair())), compareSoakRows), [3]int{2, 0, 0}
}

// soakState is the rows of one key, how many of its acknowledged calls have had their turn, and how many others have landed.
type soakState struct {
	rows          []soakRow
	turns, landed int
}

// soakModel is of one key. Keys do not affect each other, so each is checked alone. Acknowledged calls must come in the
// order of their versions, which is stricter, and leaves only the others to be placed: at most landings before the last turn.
func soakModel(turns, landings int) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return soakState{} },
		Equal: func(x, y any) bool {
			a, b := x.(soakState), y.(soakState)
			return a.turns == b.turns && slices.Equal(a.rows, b.rows)
		},
		Hash: func(state any) (hash uint64) {
			for _, row := range state.(soakState).rows {
				hash = (hash*31+uint64(row.Token))*31 + uint64(row.Merges)
			}
			return hash
		},
		Step: func(state, input, turn any) (bool, any) {
			s, c := state.(soakState), input.(soakCall)
			after, counts := c.apply(s.rows)
			switch {
			case c.Outcome != soakDone:
				return s.landed < landings || s.turns == turns, soakState{after, s.turns, s.landed + 1}
			case c.Verb == soakRead:
				return turn == s.turns && slices.Equal(c.Rows, s.rows), soakState{s.rows, s.turns + 1, s.landed}
			}
			return turn == s.turns && counts == [3]int{c.Inserted, c.Updated, c.Deleted}, soakState{after, s.turns + 1, s.landed}
		},
	}
}

// findOrder tries first the orders in which few killed calls land, as is usual, since all orders are too many to go through.
func findOrder(calls []porcupine.Operation, turns int) (verdict porcupine.CheckResult) {
	for landings := range len(calls) - turns + 1 {
		if verdict = porcupine.CheckOperationsTimeout(soakModel(turns, landings), calls, time.Minute); verdict != porcupine.Illegal {
			break
		}
	}
	return verdict
}

// compareTurns puts a version's author before those who saw it.
func compareTurns(a, b soakCall) int {
	place := map[bool]int{true: 0, false: 1}
	return cmp.Or(cmp.Compare(a.Version, b.Version), place[a.Committed]-place[b.Committed], cmp.Compare(a.start, b.start))
}

// checkSoak fails unless a history is linearizable. Optimize and vacuum must leave no trace in the rows.
func checkSoak(history []soakCall) error {
	byKey, turns := map[int][]porcupine.Operation{}, map[int]int{}
	for _, c := range slices.SortedFunc(slices.Values(history), compareTurns) {
		operation := porcupine.Operation{Input: c, Call: int64(c.start), Return: int64(c.end)}
		switch {
		case c.Verb == soakOptimize, c.Verb == soakVacuum, c.Outcome == soakRefused, c.Verb == soakRead && c.Outcome != soakDone:
			continue
		case c.Outcome != soakDone: // it may take effect at any later time; after the last read is as good as never
			operation.Return = math.MaxInt64
		default:
			operation.Output = turns[c.Key]
			turns[c.Key]++
		}
		byKey[c.Key] = append(byKey[c.Key], operation)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		if verdict := findOrder(byKey[key], turns[key]); verdict != porcupine.Ok {
			var calls strings.Builder
			for _, operation := range byKey[key] {
				fmt.Fprintf(&calls, "\n%+v", operation.Input)
			}
			if verdict == porcupine.Unknown {
				return fmt.Errorf("the search ran out of time for the calls on key %d:%s", key, &calls)
			}
			return fmt.Errorf("no order is found for the calls on key %d:%s", key, &calls)
		}
	}
	return checkSoakVersions(history)
}

// checkSoakVersions holds across keys: no version has two authors, and none is older than one that was reported before its call.
func checkSoakVersions(history []soakCall) error {
	done := slices.DeleteFunc(slices.Clone(history), func(c soakCall) bool { return c.Outcome != soakDone })
	byEnd := slices.SortedFunc(slices.Values(done), func(a, b soakCall) int { return cmp.Compare(a.end, b.end) })
	slices.SortFunc(done, func(a, b soakCall) int { return cmp.Compare(a.start, b.start) })
	newest, taken := int64(-1), map[int64]bool{}
	for _, c := range done {
		for ; byEnd[0].end < c.start; byEnd = byEnd[1:] {
			newest = max(newest, byEnd[0].Version)
		}
		if c.Version < newest || c.Committed && c.Version == newest {
			return fmt.Errorf("%+v goes back from version %d", c, newest)
		}
		if c.Committed && taken[c.Version] {
			return fmt.Errorf("version %d has two authors", c.Version)
		}
		taken[c.Version] = taken[c.Version] || c.Committed
	}
	return nil
}

func TestTheCheckerOfTheStoreSoakCanFail(t *testing.T) {
	call := func(verb soakVerb, start time.Duration, reply soakReply) soakCall {
		reply.Outcome = cmp.Or(reply.Outcome, soakDone)
		return soakCall{soakRequest{verb, 0, int64(start)}, reply, start, start + 5}
	}
	read := func(start time.Duration, rows ...soakRow) soakCall {
		return call(soakRead, start, soakReply{Version: 9, Rows: rows})
	}
	left, right := soakRow{0, 0, 10, 0}, soakRow{0, 1, 10, 0}
	appended := call(soakAppend, 10, soakReply{Version: 1, Committed: true, Inserted: 2})
	merged := call(soakMerge, 20, soakReply{Version: 2, Committed: true, Updated: 2})
	killed, refused := call(soakAppend, 10, soakReply{Outcome: soakUnknown}), call(soakAppend, 10, soakReply{Outcome: soakRefused})
	// As many killed calls as a key can have, of which none lands. They have too many orders to try all.
	var crowd []soakCall
	for i := range time.Duration(soakKeysInUse * soakKillsPerKey) {
		crowd = append(crowd, call([]soakVerb{soakAppend, soakMerge, soakAppend}[i%3], 100+i, soakReply{Outcome: soakUnknown}))
	}
	var landed []soakRow
	for i := range time.Duration(8) {
		c := call(soakAppend, 200+10*i, soakReply{Version: int64(i) + 1, Committed: true, Inserted: 2})
		crowd, landed = append(crowd, c), append(landed, c.pair()...)
	}
	withOne := slices.Concat(crowd[6].pair(), landed)
	second, third := call(soakAppend, 11, killed.soakReply), call(soakAppend, 12, killed.soakReply)
	const noOrder = "no order"
	for name, c := range map[string]struct {
		history []soakCall
		problem string
	}{
		"all is well":                       {[]soakCall{appended, merged, read(30, soakRow{0, 0, 10, 1}, soakRow{0, 1, 10, 1})}, ""},
		"a killed append never lands":       {[]soakCall{killed, read(30)}, ""},
		"a killed append lands late":        {[]soakCall{killed, read(30), read(40, left, right)}, ""},
		"many killed calls never land":      {append(slices.Clip(crowd), read(300, landed...)), ""},
		"one of many killed calls lands":    {append(slices.Clip(crowd), read(300, withOne...)), ""},
		"three killed appends all land":     {[]soakCall{killed, second, third, read(30, slices.Concat(killed.pair(), second.pair(), third.pair())...)}, ""},
		"a lost append":                     {[]soakCall{appended, read(30)}, noOrder},
		"a lost merge":                      {[]soakCall{appended, merged, read(30, left, right)}, noOrder},
		"a doubled append":                  {[]soakCall{appended, read(30, left, left, right, right)}, noOrder},
		"a doubled merge":                   {[]soakCall{appended, merged, read(30, soakRow{0, 0, 10, 2}, soakRow{0, 1, 10, 2})}, noOrder},
		"a doubled append, since deleted":   {[]soakCall{appended, call(soakDelete, 20, soakReply{Version: 3, Deleted: 4}), read(30)}, noOrder},
		"half a killed append":              {[]soakCall{killed, read(30, left)}, noOrder},
		"a killed append comes and goes":    {[]soakCall{killed, read(30, left, right), read(40)}, noOrder},
		"a read is newer than its version":  {[]soakCall{appended, call(soakRead, 11, soakReply{Version: 0, Rows: []soakRow{left, right}})}, noOrder},
		"a refused append lands":            {[]soakCall{refused, read(30, left, right)}, noOrder},
		"an old version after a newer one":  {[]soakCall{appended, call(soakVacuum, 20, soakReply{Version: 0})}, "goes back"},
		"two calls commit the same version": {[]soakCall{appended, call(soakOptimize, 11, soakReply{Version: 1, Committed: true})}, "two authors"},
	} {
		if err := checkSoak(c.history); (err == nil) != (c.problem == "") || !strings.Contains(fmt.Sprint(err), c.problem) {
			t.Errorf("%s: got %v, want %q", name, err, c.problem)
		}
	}
}

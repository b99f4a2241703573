package parquetio

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// shredder walks one top-level array down to a leaf, producing the leaf's levels.
type shredder struct {
	leaf    *leafLayout
	levels  *levels
	valid   []columnar.Validity // for each step
	offsets [][]int32
	present columnar.Runs // the leaf's slots that hold a value
	err     error
}

// shred appends the levels of an array's rows. It returns the leaf's array, and which of its slots are values.
func shred(leaf *leafLayout, a arrow.Array, into *levels) (arrow.Array, columnar.Runs, error) {
	s := shredder{leaf: leaf, levels: into}
	rows, dense := a.Len(), leaf.rep == 0
	for i, step := range leaf.steps {
		if i > 0 {
			a = columnar.Children(a)[step.index]
		}
		var offsets []int32
		if step.Type.Kind == types.Array || step.Type.Kind == types.Map {
			offsets = columnar.Offsets(a)
		}
		valid := columnar.ValidityOf(a)
		s.valid, s.offsets, dense = append(s.valid, valid), append(s.offsets, offsets), dense && valid == nil
	}
	if dense && len(into.def) == 0 {
		into.count += rows
		return a, columnar.Runs(nil).Add(0, 0, rows), nil
	}
	known := len(into.def)
	into.def = slices.Grow(into.def, into.count-known+rows)[:into.count]
	columnar.Fill(into.def[known:], leaf.def)
	if top := leaf.steps[0]; len(leaf.steps) == 1 && top.Nullable {
		valid := s.valid[0].Filled(rows)
		for _, flag := range columnar.Reinterpret[byte](valid) {
			into.def = append(into.def, int32(flag))
		}
		s.present = columnar.RunsWhere(valid, true)
	} else {
		for row := range rows {
			s.walk(0, row, 0, 0, 0)
		}
	}
	into.count = len(into.def)
	return a, s.present, s.err
}

// walk emits the entries for one slot of a step. def and rep are the levels so far, and depth counts the lists above.
func (s *shredder) walk(at, slot int, def, rep, depth int32) {
	step := &s.leaf.steps[at]
	if !s.valid[at].At(slot) {
		if !step.Nullable && s.err == nil {
			s.err = errs.New(errs.ErrConstraint, "%s is NOT NULL, but a row has no value for it", describeSteps(s.leaf.steps[:at+1]))
		}
		s.emit(def, rep)
		return
	}
	if step.Nullable {
		def++
	}
	switch offsets := s.offsets[at]; {
	case step.Type.Kind.HasRowFields():
		s.walk(at+1, slot, def, rep, depth)
	case offsets == nil:
		s.emit(def, rep)
		s.present = s.present.Add(0, slot, 1)
	case offsets[slot] == offsets[slot+1]:
		s.emit(def, rep)
	default:
		for element := offsets[slot]; element < offsets[slot+1]; element++ {
			s.walk(at+1, int(element), def+1, rep, depth+1)
			rep = depth + 1
		}
	}
}

func (s *shredder) emit(def, rep int32) {
	s.levels.def = append(s.levels.def, def)
	if s.leaf.rep > 0 {
		s.levels.rep = append(s.levels.rep, rep)
	}
}

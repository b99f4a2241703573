package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// Summary gathers the values that a key takes, so as to skip the data that holds none of them.
// It keeps each one while they fit in its limit, and after that only the least and the greatest.
type Summary struct {
	typ     *types.Type
	room    int64
	hasNull bool
	values  []types.Value
	seen    map[uint64]int32 // a place in values, by hash; nil once there is no more room
	bounds  types.Range
	// numbers takes the place of values for whole numbers and times, which sort faster than they hash. It may hold repeats.
	numbers []int64
}

// NewSummary returns a summary that takes about limit bytes.
func NewSummary(t *types.Type, limit int64) *Summary {
	return &Summary{typ: t, room: limit, seen: map[uint64]int32{}}
}

func (s *Summary) isUseless() bool { return s.typ.Kind.IsNested() || s.typ.Kind == types.Void }

const bytesPerValue = 128

// Add takes more values.
func (s *Summary) Add(a arrow.Array) {
	if s.isUseless() {
		return
	}
	if k := s.typ.Kind; k.IsInteger() || k.IsTemporal() {
		s.addNumbers(columnar.Ints(a), columnar.ValidityOf(a))
		return
	}
	view, kind := columnar.ViewOf(s.typ, a), s.typ.Kind
	var hashes []uint64
	if s.seen != nil {
		hashes = columnar.Batch{Rows: a.Len(), Columns: []arrow.Array{a}}.Hashes(types.Tuple(s.typ), columnar.SQLEqual)
	}
	for row := range a.Len() {
		if row > 0 && view.Equal(row, view, row-1) {
			continue
		}
		v := view.Value(row)
		if s.hasNull = s.hasNull || !v.Valid; !v.Valid {
			continue
		}
		if s.seen != nil {
			if i, ok := s.seen[hashes[row]]; ok && types.Compare(kind, s.values[i], v) == 0 {
				continue
			}
			s.seen[hashes[row]], s.values = int32(len(s.values)), append(s.values, owned(v))
			if s.room -= bytesPerValue + int64(len(v.Text)); s.room < 0 {
				s.seen, s.values = nil, nil
			}
		}
		if !s.bounds.Min.Valid || types.Compare(kind, v, s.bounds.Min) < 0 {
			s.bounds.Min = owned(v)
		}
		if !s.bounds.Max.Valid || types.Compare(kind, v, s.bounds.Max) > 0 {
			s.bounds.Max = owned(v)
		}
	}
}

func (s *Summary) addNumbers(values []int64, valid columnar.Validity) {
	least, most, count := int64(math.MaxInt64), int64(math.MinInt64), 0
	var recent [256]int64 // drops most repeats of a few values
	for i := range recent {
		recent[i] = int64(i) + 1 // which no value in this place equals
	}
	for i, v := range values {
		if !valid.At(i) {
			s.hasNull = true
			continue
		}
		if least, most, count = min(least, v), max(most, v), count+1; s.seen != nil && recent[uint8(v)] != v {
			recent[uint8(v)], s.numbers = v, append(s.numbers, v)
		}
	}
	if count > 0 && s.bounds.Min.Valid {
		least, most = min(least, s.bounds.Min.Int), max(most, s.bounds.Max.Int)
	}
	if count > 0 {
		s.bounds.Min, s.bounds.Max = types.IntValue(least), types.IntValue(most)
	}
	if int64(len(s.numbers)) > 2*s.room/bytesPerValue {
		s.settleNumbers()
	}
}

func (s *Summary) settleNumbers() {
	slices.Sort(s.numbers)
	if s.numbers = slices.Compact(s.numbers); int64(len(s.numbers)) > s.room/bytesPerValue {
		s.seen, s.numbers = nil, nil
	}
}

func owned(v types.Value) types.Value {
	v.Text = strings.Clone(v.Text)
	return v
}

// Condition returns one that is true wherever the left side of a key may equal one of the values, or nil. Like Add, it is for one goroutine at a time.
func (s *Summary) Condition(key Key) (*Expr, error) {
	if s.isUseless() {
		return nil, nil
	}
	subject := key.Left.root
	test, err := s.test(subject)
	if err != nil {
		return nil, err
	}
	if s.hasNull && key.NullSafe {
		test = logical(opOr, test, isNull(subject))
	}
	return newExpr(key.Left.text, test), nil
}

func (s *Summary) test(subject *node) (*node, error) {
	if s.numbers != nil {
		s.settleNumbers()
	}
	if s.numbers != nil {
		return memberOf(subject, newValueSet(s.typ, columnar.FromInts(s.typ, slices.Clone(s.numbers), nil))), nil
	}
	if s.seen == nil {
		return logical(opAnd,
			comparison(s.typ, []*node{subject, valueConstant(s.typ, s.bounds.Min)}, greater|equal),
			comparison(s.typ, []*node{subject, valueConstant(s.typ, s.bounds.Max)}, less|equal)), nil
	}
	members := columnar.NewBuilder(s.typ)
	for _, v := range s.values {
		members.Append(v)
	}
	values, err := members.Finish()
	if err != nil {
		return nil, err
	}
	return memberOf(subject, newValueSet(s.typ, values)), nil
}

package expr

import (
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
}

// NewSummary returns a summary that takes about limit bytes.
func NewSummary(t *types.Type, limit int64) *Summary {
	return &Summary{typ: t, room: limit, seen: map[uint64]int32{}}
}

func (s *Summary) isUseless() bool { return s.typ.Kind.IsNested() || s.typ.Kind == types.Void }

// Add takes more values.
func (s *Summary) Add(a arrow.Array) {
	if s.isUseless() {
		return
	}
	const bytesPerValue = 128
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

func owned(v types.Value) types.Value {
	v.Text = strings.Clone(v.Text)
	return v
}

// Condition returns one that is true wherever the left side of a key may equal one of the values, or nil.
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

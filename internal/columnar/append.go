package columnar

// AppendFrom adds row i of a view whose type has the builder's layout.
func (b *Builder) AppendFrom(v *View, i int) {
	switch {
	case !v.Valid.At(i):
		b.AppendNull()
	case !v.Type.Kind.IsNested():
		b.Append(v.Value(i))
	default:
		for row, end := v.Span(i); row < end; row++ {
			for c, child := range v.Children {
				b.Children[c].AppendFrom(child, row)
			}
		}
		b.EndNested()
	}
}

// SizeOfRows estimates the bytes that a Builder needs for rows from to to.
func (v *View) SizeOfRows(from, to int) int {
	size := 8 * (to - from)
	if v.text.Offsets != nil {
		from, to = int(v.text.Offsets[from]), int(v.text.Offsets[to])
	}
	if v.Type.Kind.IsText() {
		return size + to - from
	}
	for _, child := range v.Children {
		size += child.SizeOfRows(from, to)
	}
	return size
}

package diff

import (
	"cmp"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// surplus is a row, and how many more of it the second side has than the first.
type surplus struct {
	row   columnar.Row
	count int64
}

// pairer turns sorted candidates into changes.
type pairer struct {
	keyed bool
	out   *columnar.Builder
	emit  func(columnar.Batch) error

	current surplus
	// held are the key's differences so far, while they may yet be one update. After that, many is set.
	held []surplus
	many bool
}

func (p *pairer) take(row columnar.Row) (err error) {
	if last := p.current.row; last.View != nil && !row.Equal(candidateKey, last) {
		err = p.endKey()
	} else if last.View != nil && !row.Equal(candidateHash, last) {
		err = p.endRow()
	}
	p.current = surplus{row, p.current.count + row.Int(candidateSign)}
	return err
}

func (p *pairer) endRow() error {
	if p.current.count != 0 {
		p.held, p.current.count = append(p.held, p.current), 0
	}
	if p.many = p.many || len(p.held) > 2; p.many {
		return p.release(protocol.Deleted, protocol.Inserted)
	}
	return nil
}

func (p *pairer) endKey() error {
	if err := p.endRow(); err != nil {
		return err
	}
	if p.many = false; p.keyed && len(p.held) == 2 && p.held[0].count*p.held[1].count == -1 {
		return p.release(protocol.Preimage, protocol.Postimage)
	}
	return p.release(protocol.Deleted, protocol.Inserted)
}

// release shows the held rows, with one type of change for those of the first side and another for those of the second.
func (p *pairer) release(first, second string) error {
	slices.SortFunc(p.held, func(a, b surplus) int { return cmp.Compare(a.count, b.count) })
	for _, s := range p.held {
		kind, columns := second, len(p.out.Children)-1
		if s.count < 0 {
			kind = first
		}
		for range max(s.count, -s.count) {
			for c, column := range p.out.Children[:columns] {
				column.AppendRow(s.row.Field(candidateRow).Field(c))
			}
			p.out.Children[columns].Append(types.TextValue(kind))
			p.out.EndNested()
			if err := p.out.EmitIfFull(p.emit); err != nil {
				return err
			}
		}
	}
	p.held = p.held[:0]
	return nil
}

func (p *pairer) finish() error {
	if err := p.endKey(); err != nil {
		return err
	}
	return p.out.Emit(p.emit)
}

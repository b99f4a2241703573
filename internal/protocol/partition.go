package protocol

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// FormatPartitionValue returns the log's text for a value, or nil for NULL.
// The protocol cannot tell empty text from NULL, so that is nil too.
func FormatPartitionValue(v types.Value, column types.Field) (*string, error) {
	t := column.Type
	if !v.Valid || t.Kind.IsText() && v.Text == "" {
		return nil, nil
	}
	var text []byte
	switch t.Kind {
	case types.String, types.Binary:
		text = []byte(v.Text)
	case types.Float, types.Double:
		text = literal.AppendSparkFloat(nil, v.Float, literal.FloatBits(t.Kind))
	case types.Timestamp:
		text = append(literal.AppendWall(nil, v.Int, 'T', 6), 'Z')
	case types.TimestampNTZ:
		text = literal.AppendWall(nil, v.Int, ' ', 6)
	default:
		text = literal.Append(nil, v, t, time.UTC)
	}
	// A value that does not read back would make the whole table unreadable.
	if back, ok := literal.Parse(string(text), t, time.UTC); !ok || !utf8.Valid(text) || types.Compare(t.Kind, back, v) != 0 {
		return nil, errs.New(errs.ErrSchema, "column %q: the %s %s cannot be a partition value, which the log holds as UTF-8 text", column.Name, t, literal.Show(v, t))
	}
	return new(string(text)), nil
}

// Text returns the log's text for a column of Definition.Stored, which is empty for NULL.
func (p PartitionValues) Text(column types.Field) string {
	text, found := p[column.StoredName()]
	if !found {
		for name, other := range p {
			if strings.EqualFold(name, column.StoredName()) {
				text = other
			}
		}
	}
	if text == nil {
		return ""
	}
	return *text
}

// Get parses a column's value. A timestamp that names no zone is in the given one.
func (p PartitionValues) Get(column types.Field, zone *time.Location) (types.Value, error) {
	text := p.Text(column)
	if text == "" {
		return types.Value{}, nil
	}
	if v, ok := literal.Parse(text, column.Type, zone); ok {
		return v, nil
	}
	if text == NullFolder { // which some writers log
		return types.Value{}, nil
	}
	return types.Value{}, errs.New(errs.ErrCorrupt, "the partition value %s of column %q is not a %s", literal.Quote(text), column.Name, column.Type)
}

// Zoneless returns a column's text if that is a timestamp whose instant depends on the reader's zone.
func (p PartitionValues) Zoneless(column types.Field) string {
	if column.Type.Kind != types.Timestamp {
		return ""
	}
	here, _ := p.Get(column, time.UTC)
	if there, _ := p.Get(column, time.FixedZone("", 3600)); here == there {
		return ""
	}
	return p.Text(column)
}

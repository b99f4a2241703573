package write

import (
	"strconv"
	"time"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// partition is the destination of the rows that share partition values.
type partition struct {
	id       int32
	values   protocol.PartitionValues
	tags     map[string]*string
	provider *string
	folder   string // with a final slash, unless it is empty

	// The feeding goroutine owns these.
	open    bool
	lastJob chan struct{}

	// The partition's jobs own these, one after another.
	file     *dataFile
	finished []*protocol.Add
	broken   bool
}

// router finds each row's partition.
type router struct {
	table      *protocol.Definition
	schema     *types.Type
	partitions []*partition
	byValues   map[string]*partition // by columnar's key
	byText     map[string]*partition // by the log's text
}

func newRouter(table *protocol.Definition) *router {
	r := &router{table: table, schema: table.PartitionSchema(), byValues: map[string]*partition{}, byText: map[string]*partition{}}
	if len(table.PartitionColumns) == 0 {
		only := &partition{values: protocol.PartitionValues{}, open: true}
		r.partitions, r.byValues[""], r.byText[""] = []*partition{only}, only, only
	}
	return r
}

func (r *router) route(b columnar.Batch) ([]int32, error) {
	view, ids := b.Select(r.table.PartitionColumns).View(r.schema), make([]int32, b.Rows)
	hasFloats := r.schema.Contains(types.Float) || r.schema.Contains(types.Double) // 0 equals -0, whose partition is another
	var key []byte
	for row := range ids {
		if row > 0 && !hasFloats && view.Equal(row, view, row-1) {
			ids[row] = ids[row-1]
			continue
		}
		key = key[:0]
		for _, column := range view.Children {
			key = column.AppendKey(key, row, columnar.Identical)
		}
		p := r.byValues[string(key)]
		if p == nil {
			var err error
			if p, err = r.find(func(i int) (*string, error) {
				return protocol.FormatPartitionValue(view.Children[i].Value(row), r.schema.Fields[i])
			}); err != nil {
				return nil, err
			}
			r.byValues[string(key)] = p
		}
		ids[row] = p.id
	}
	return ids, nil
}

// partitionOf leaves a timestamp that names no zone as it is, since only its writer knows the instant.
func (r *router) partitionOf(file *protocol.Add, zone *time.Location) (*partition, error) {
	return r.find(func(i int) (*string, error) {
		column := r.schema.Fields[i]
		if text := file.PartitionValues.Zoneless(column); text != "" {
			return &text, nil
		}
		v, err := file.PartitionValues.Get(column, zone)
		if err != nil {
			return nil, err
		}
		return protocol.FormatPartitionValue(v, column)
	})
}

// find returns the partition with these values, making it if need be.
func (r *router) find(textOf func(column int) (*string, error)) (*partition, error) {
	p, key := &partition{id: int32(len(r.partitions)), values: protocol.PartitionValues{}}, ""
	for i, column := range r.schema.Fields {
		text, err := textOf(i)
		if err != nil {
			return nil, err
		}
		if text == nil && !column.Nullable {
			return nil, errs.New(errs.ErrConstraint, "column %s is NOT NULL, but a row has no value for it", types.QuoteName(column.Name))
		}
		if key += ","; text != nil {
			key += strconv.Quote(*text)
		}
		p.values[column.StoredName()] = text
		p.folder += protocol.PartitionFolder(column.StoredName(), text) + "/"
	}
	if r.byText[key] == nil {
		r.partitions, r.byText[key] = append(r.partitions, p), p
	}
	return r.byText[key], nil
}

package iceberg

import (
	"slices"
	"strings"
	"sync"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg/format"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// Ids from firstSpare on are for what has none in the Delta table, and must not meet those that it hands out later.
const firstSpare = 1 << 30

// columns gives a Delta table's fields their ids in Iceberg.
type columns struct {
	// schema has the names by which Delta finds each field in a file.
	schema *types.Type
	// mapping is by those names, and keeps the fields that the table has had.
	mapping *format.MappedField
	// fixed says that the ids are Delta's, since the files hold those.
	fixed bool
	// clashes says that an id has meant another field, or a field has had another id.
	clashes bool

	mutex       sync.Mutex
	taken       map[int32]bool
	last, spare int32
}

func newColumns(d *protocol.Definition, mapping *format.MappedField, isCopy bool) (c *columns, err error) {
	c = &columns{mapping: mapping, fixed: d.MapsColumns() && !isCopy, taken: map[int32]bool{}, spare: firstSpare - 1}
	c.note(mapping)
	fullNames := map[string]bool{}
	d.Schema.Walk(func(path []string, f types.Field) {
		name := strings.Join(path, ".")
		if err == nil && fullNames[name] {
			err = errs.New(errs.ErrUnsupported, "Iceberg would know two columns as %s; rename the one with a dot in its name", name)
		}
		if fullNames[name] = true; err == nil && !f.Type.Kind.IsContainer() && format.Primitive(f.Type) == nil {
			err = errs.New(errs.ErrUnsupported, "column %s is a %s, which Iceberg cannot read from a Delta table's files", types.QuotePath(path), f.Type)
		}
	})
	if err == nil {
		c.schema = c.number(shown(d.Stored, d, isCopy), mapping)
	}
	return c, err
}

// shown makes the partition columns of shared files optional, since PyIceberg fails on a required one that a file lacks.
func shown(schema *types.Type, d *protocol.Definition, isCopy bool) *types.Type {
	relaxed := &types.Type{Kind: schema.Kind, Fields: slices.Clone(schema.Fields)}
	for _, c := range d.PartitionColumns {
		relaxed.Fields[c].Nullable = relaxed.Fields[c].Nullable || !isCopy
	}
	return relaxed
}

func (c *columns) note(f *format.MappedField) {
	if c.taken[f.ID] = true; f.ID < firstSpare {
		c.last = max(c.last, f.ID)
	}
	c.spare = max(c.spare, f.ID)
	for _, child := range f.Fields {
		c.note(child)
	}
}

func (c *columns) number(t *types.Type, parent *format.MappedField) *types.Type {
	if !t.Kind.IsContainer() {
		return format.Primitive(t)
	}
	numbered := &types.Type{Kind: t.Kind, Fields: slices.Clone(t.Fields)}
	for i, f := range t.Fields {
		own := types.Mapping{Name: f.StoredName()}
		if f.Mapping != nil {
			own = *f.Mapping
		}
		mapped := mapName(parent, own.Name)
		switch {
		case c.fixed && own.ID > 0:
			c.clashes, mapped.ID = c.clashes || mapped.ID != own.ID && (mapped.ID != 0 || c.taken[own.ID]), own.ID
		case c.fixed && mapped.ID < firstSpare:
			c.spare++
			c.clashes, mapped.ID = c.clashes || mapped.ID != 0, c.spare
		case !c.fixed && (mapped.ID == 0 || mapped.ID >= firstSpare):
			c.last++
			mapped.ID = c.last
		}
		own.ID = mapped.ID
		numbered.Fields[i].Mapping, numbered.Fields[i].Type = &own, c.number(f.Type, mapped)
	}
	return numbered
}

// mapName returns the field of a name, which has no id if it is new. As in Delta, letter case makes no other field.
func mapName(parent *format.MappedField, name string) *format.MappedField {
	if mapped := parent.Field(name); mapped != nil {
		return mapped
	}
	i := slices.IndexFunc(parent.Fields, func(m *format.MappedField) bool { return strings.EqualFold(m.Names[0], name) })
	if i < 0 {
		i, parent.Fields = len(parent.Fields), append(parent.Fields, &format.MappedField{})
	}
	parent.Fields[i].Names = append(parent.Fields[i].Names, name)
	return parent.Fields[i]
}

// evolves reports whether a table's manifests and snapshots still hold with these columns.
func (c *columns) evolves(m *format.Metadata, spec format.Spec) bool {
	now := format.ByID(c.schema)
	for _, earlier := range m.Schemas {
		for id, f := range format.ByID(earlier.Type) {
			isPartition := slices.ContainsFunc(spec.Fields, func(p format.PartitionField) bool { return p.SourceID == id })
			if t := now[id].Type; t != nil && (!format.Promotes(f.Type, t) || isPartition && !f.Type.Equal(t)) {
				return false
			}
		}
	}
	return !c.clashes && slices.Equal(m.Spec(m.SpecID).Fields, spec.Fields)
}

// inFile returns the position among a file's fields at which Delta finds one, or -1.
func inFile(file *types.Type, f types.Field) int {
	if f.Mapping.ByID {
		return withID(file, f.Mapping.ID)
	}
	if exact := slices.Index(file.Names(), f.StoredName()); exact >= 0 {
		return exact
	}
	return file.Index(f.StoredName())
}

func withID(file *types.Type, id int32) int {
	return slices.IndexFunc(file.Fields, func(f types.Field) bool { return f.Mapping.ID == id })
}

// idsIn reports whether some of a file's fields have an id, and whether all do.
func idsIn(file *types.Type) (some, all bool) {
	all = true
	file.Walk(func(_ []string, f types.Field) { some, all = some || f.Mapping.ID != 0, all && f.Mapping.ID != 0 })
	return some, all
}

// admit refuses a file in which Iceberg would find other values than Delta does. It adds the file's names to the mapping.
func (c *columns) admit(file *types.Type) error {
	byID, complete := idsIn(file)
	if err := checkFields(c.schema, file, nil, byID); err != nil || complete {
		return err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.learnNames(file, c.mapping)
}

func checkFields(table, file *types.Type, parent []string, byID bool) error {
	for _, f := range table.Fields {
		at, path := inFile(file, f), append(slices.Clip(parent), f.Name)
		if byID && withID(file, f.Mapping.ID) != at {
			return errs.New(errs.ErrUnsupported, "it has field ids, but not Iceberg's for column %s, which would be misread; new files get them under delta.enableIcebergCompatV2=true", types.QuotePath(path))
		}
		if at < 0 {
			continue
		}
		stored := file.Fields[at].Type
		if primitive := format.Primitive(stored); primitive != nil {
			stored = primitive
		}
		bothTimes := stored.Kind.IsTemporal() && f.Type.Kind.IsTemporal() && stored.Kind != types.Date && f.Type.Kind != types.Date
		if !bothTimes && !format.Promotes(stored, f.Type) {
			return errs.New(errs.ErrUnsupported, "it holds column %s in a form that Iceberg cannot read as %s", types.QuotePath(path), f.Type)
		}
		if err := checkFields(f.Type, stored, path, byID); err != nil {
			return err
		}
	}
	return nil
}

// learnNames takes other letter cases, and the fields that the table lacks, at which some readers would fail.
func (c *columns) learnNames(file *types.Type, parent *format.MappedField) error {
	names := make(map[*format.MappedField]string, len(file.Fields))
	for _, f := range file.Fields {
		mapped := mapName(parent, f.Name)
		if other, twice := names[mapped]; twice {
			return errs.New(errs.ErrUnsupported, "it has both %s and %s, which Iceberg would take for one column", other, f.Name)
		}
		if names[mapped] = f.Name; mapped.ID == 0 {
			c.spare++
			mapped.ID = c.spare
		}
		if err := c.learnNames(f.Type, mapped); err != nil {
			return err
		}
	}
	return nil
}

// holdsNew reports whether a file has a field that an earlier schema lacked.
func holdsNew(table, file *types.Type, earlier map[int32]types.Field) bool {
	return slices.ContainsFunc(table.Fields, func(f types.Field) bool {
		at := inFile(file, f)
		return at >= 0 && (earlier[f.Mapping.ID].Type == nil || holdsNew(f.Type, file.Fields[at].Type, earlier))
	})
}

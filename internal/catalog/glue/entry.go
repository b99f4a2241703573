package glue

import (
	"cmp"
	"maps"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/catalog/metastore"
)

// others are the members that Tarn does not look at, and writes back as they are.
type others = map[string]jsontext.Value

// input is what can be written of an entry. An update clears whatever it leaves out.
type input struct {
	Name              string
	TableType         string `json:",omitzero"`
	Description       string `json:",omitzero"`
	Parameters        map[string]string
	StorageDescriptor *storage
	PartitionKeys     []column       `json:",omitzero"`
	Owner             jsontext.Value `json:",omitzero"`
	Retention         jsontext.Value `json:",omitzero"`
	LastAccessTime    jsontext.Value `json:",omitzero"`
	LastAnalyzedTime  jsontext.Value `json:",omitzero"`
}

type entry struct {
	input
	VersionID   string `json:"VersionId"`
	TargetTable *struct{}
}

type storage struct {
	Location     string `json:",omitzero"`
	InputFormat  string `json:",omitzero"`
	OutputFormat string `json:",omitzero"`
	Columns      []column
	SerdeInfo    *serde `json:",omitzero"`
	Others       others `json:",embed"`
}

type serde struct {
	SerializationLibrary string            `json:",omitzero"`
	Parameters           map[string]string `json:",omitzero"`
	Others               others            `json:",embed"`
}

type column struct {
	Name    string
	Type    string `json:",omitzero"`
	Comment string `json:",omitzero"`
	Others  others `json:",embed"`
}

func (e *entry) table() *metastore.Table {
	t := &metastore.Table{Name: e.Name, Type: e.TableType, Comment: e.Description, Parameters: map[string]string{}, IsLink: e.TargetTable != nil}
	maps.Copy(t.Parameters, e.Parameters)
	for _, key := range e.PartitionKeys {
		t.PartitionKeys = append(t.PartitionKeys, key.Name)
	}
	if s := e.StorageDescriptor; s != nil {
		t.Location, t.InputFormat, t.OutputFormat = s.Location, s.InputFormat, s.OutputFormat
		for _, c := range s.Columns {
			t.Columns = append(t.Columns, metastore.Column{Name: c.Name, Type: c.Type, Comment: c.Comment})
		}
		if s.SerdeInfo != nil {
			t.Serde, t.SerdeParameters = s.SerdeInfo.SerializationLibrary, s.SerdeInfo.Parameters
		}
	}
	return t
}

func newInput(t *metastore.Table) input {
	return input{Name: t.Name, TableType: t.Type, StorageDescriptor: &storage{
		Location: t.Location, InputFormat: t.InputFormat, OutputFormat: t.OutputFormat, Others: others{"NumberOfBuckets": jsontext.Value("-1")},
		SerdeInfo: &serde{SerializationLibrary: t.Serde, Parameters: t.SerdeParameters},
	}}.edited(t)
}

// edited returns it with the parameters, the columns and the comment of a table.
func (in input) edited(t *metastore.Table) input {
	s, kept := *cmp.Or(in.StorageDescriptor, &storage{}), map[string]others{}
	for _, c := range s.Columns {
		kept[c.Name] = c.Others
	}
	s.Columns = nil
	for _, c := range t.Columns {
		s.Columns = append(s.Columns, column{c.Name, c.Type, c.Comment, kept[c.Name]})
	}
	in.Description, in.Parameters, in.StorageDescriptor = t.Comment, t.Parameters, &s
	return in
}

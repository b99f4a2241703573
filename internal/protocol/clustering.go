package protocol

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// ClusteringDomain holds the columns that a table is clustered by.
const ClusteringDomain = "delta.clustering"

type clusteringConfiguration struct {
	Columns []jsontext.Value `json:"clusteringColumns"`
}

// ClusteringColumns reads the stored paths in the clustering domain, which may be nil.
func ClusteringColumns(domain *DomainMetadata) (paths [][]string, err error) {
	var configuration clusteringConfiguration
	if domain != nil {
		err = json.Unmarshal([]byte(domain.Configuration), &configuration)
	}
	for _, raw := range configuration.Columns {
		path := make([]string, 1)
		// The protocol shows bare names, and Spark writes paths.
		if json.Unmarshal(raw, &path[0]) != nil && err == nil {
			err = json.Unmarshal(raw, &path)
		}
		paths = append(paths, path)
	}
	if err != nil {
		return nil, errs.New(errs.ErrCorrupt, "the table's domain %s cannot be read: %w", ClusteringDomain, err)
	}
	return paths, nil
}

// RecordClusteringColumns is the inverse of ClusteringColumns.
func RecordClusteringColumns(paths [][]string) (*DomainMetadata, error) {
	text, err := json.Marshal(map[string][][]string{"clusteringColumns": paths})
	return &DomainMetadata{Domain: ClusteringDomain, Configuration: string(text)}, err
}

const maxClusteringColumns = 4

// ClusteredBy returns the clustering domain for some columns, which are named as in SQL.
func (d *Definition) ClusteredBy(columns []string) (*DomainMetadata, error) {
	if len(columns) > maxClusteringColumns {
		return nil, errs.New(errs.ErrInvalid, "a table can be clustered by at most %d columns", maxClusteringColumns)
	}
	var paths [][]string
	for _, column := range columns {
		path, err := types.ParsePath(column)
		if err != nil {
			return nil, err
		}
		fields, err := d.Stored.Along(path)
		if err != nil {
			return nil, err
		}
		if path = StoredPath(fields); slices.ContainsFunc(paths, func(other []string) bool { return slices.Equal(other, path) }) {
			return nil, errs.New(errs.ErrInvalid, "column %q is listed twice", column)
		}
		paths = append(paths, path)
	}
	return RecordClusteringColumns(paths)
}

// CheckClustering refuses a definition that cannot be clustered by the columns with these stored paths.
func (d *Definition) CheckClustering(paths [][]string) error {
	if d.Protocol.Has(Clustering) && len(d.PartitionColumns) > 0 {
		return errs.New(errs.ErrSchema, "a table cannot be both clustered and partitioned")
	}
	indexed := d.IndexedColumns(nil)
	for _, path := range paths {
		fields := d.AlongStored(path)
		if fields == nil {
			return errs.New(errs.ErrSchema, "the table would lose a column that it is clustered by; change its clustering first")
		}
		name, k := types.QuotePath(LogicalPath(fields)), fields[len(fields)-1].Type.Kind
		if k.IsNested() || k == types.Boolean || k == types.Binary || !slices.ContainsFunc(indexed, func(c ColumnRef) bool { return HasPrefix(c.Path, path) }) {
			return errs.New(errs.ErrSchema, "the table cannot be clustered by %s, which has no minimum and maximum in its statistics", name)
		}
	}
	return nil
}

// Files that were ordered together form a cube. Their tags, which are Spark's, name it and its columns.
const (
	cubeTag        = "ZCUBE_ID"
	cubeColumnsTag = "ZCUBE_ZORDER_BY"
	// LiquidProvider marks the files of a clustered table that have been clustered as Spark does it.
	LiquidProvider = "liquid"
)

// Cube returns the id of a file's cube and the columns that ordered it. The id is empty if it is in none.
func (a *Add) Cube() (id string, columns []string) {
	if a.Tags[cubeTag] == nil || a.Tags[cubeColumnsTag] == nil || json.Unmarshal([]byte(*a.Tags[cubeColumnsTag]), &columns) != nil {
		return "", nil
	}
	return *a.Tags[cubeTag], columns
}

// CubeTags is the inverse of Cube.
func CubeTags(id string, columns []string) map[string]*string {
	if id == "" {
		return nil
	}
	text, _ := json.Marshal(columns) // a table's names are UTF-8
	return map[string]*string{cubeTag: &id, cubeColumnsTag: new(string(text))}
}

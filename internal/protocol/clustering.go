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

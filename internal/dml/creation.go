package dml

import (
	"maps"

	"github.com/tarn/tarn/internal/protocol"
)

// Creation is what CREATE TABLE says besides columns, partitions and properties.
type Creation struct {
	Comment   string
	ClusterBy []string
}

// complete makes a change define the whole table, whatever is there.
func (c *Creation) complete(change protocol.Change, current *protocol.Definition) protocol.Change {
	if change.Comment = &c.Comment; current != nil {
		change.Unset = current.DroppedByReplace()
	}
	if len(c.ClusterBy) > 0 {
		given := change.Properties
		change.Properties = protocol.FeatureProperty(protocol.Clustering)
		maps.Copy(change.Properties, given)
	}
	return change
}

func (op *operation) cluster(table *protocol.Definition, columns []string) error {
	if !table.Protocol.Has(protocol.Clustering) {
		return nil
	}
	domain, err := table.ClusteredBy(columns)
	op.txn.Domains = append(op.txn.Domains, domain)
	return err
}

// clustering returns the stored paths of the columns that the table is to be clustered by.
func (op *operation) clustering() ([][]string, error) {
	if len(op.txn.Domains) > 0 {
		return protocol.ClusteringColumns(op.txn.Domains[0])
	}
	return op.txn.Read.Clustering()
}

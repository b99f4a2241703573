package dml

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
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

var errForeignFiles = errs.New(errs.ErrInvalid, "a new table would leave them out, and a vacuum delete them; convert the folder instead")

// checkFolder warns of a folder that has Parquet files. If asked, it refuses unless a failed write may have left them all,
// and then a batch that repeats after a crash expects them.
func (op *operation) checkFolder(ctx context.Context, refuses, repeats bool) error {
	var found error
	err := op.Env.Store.Walk(ctx, func(file storage.Info) error {
		if !strings.HasSuffix(file.Name, ".parquet") || strings.HasPrefix(file.Name, "_") || hasRandomName(file, "part-", ".parquet") {
			return nil
		}
		if found = fmt.Errorf("the folder has Parquet files, such as %s: %w", file.Name, errForeignFiles); !refuses {
			return found
		}
		if ours, err := wroteDataFile(ctx, op.Env.Store, file); !ours {
			return cmp.Or(err, found)
		}
		return nil
	})
	if err != nil && (refuses || !errors.Is(err, errForeignFiles)) {
		return err
	}
	if found != nil && (!refuses || !repeats) {
		op.warn(found.Error())
	}
	return nil
}

func hasRandomName(file storage.Info, prefix, suffix string) bool {
	return uuid.Validate(strings.TrimPrefix(strings.TrimSuffix(path.Base(file.Name), suffix), prefix)) == nil
}

// IsLeftover reports whether a write or a clone that has not committed may have made a file in a table's folder.
func IsLeftover(ctx context.Context, store storage.Store, file storage.Info) (bool, error) {
	if storage.IsTemporary(path.Base(file.Name)) || strings.HasPrefix(file.Name, "_change_data/") ||
		hasRandomName(file, "part-", ".parquet") || hasRandomName(file, "deletion_vector_", ".bin") {
		return true, nil
	}
	return wroteDataFile(ctx, store, file)
}

// wroteDataFile reports whether Tarn made a file for a table, or it is gone. Spark's have the same names, so the footer decides.
func wroteDataFile(ctx context.Context, store storage.Store, file storage.Info) (bool, error) {
	if base := path.Base(file.Name); !strings.HasPrefix(base, "part-") || !strings.Contains(base, "-c000") {
		return false, nil
	}
	object, err := store.Open(ctx, file.Name, file.Size)
	if errors.Is(err, storage.ErrNotFound) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	defer object.Close()
	parquet, err := parquetio.Open(object, object.Info().Size)
	if errors.Is(err, errs.ErrCorrupt) || errors.Is(err, errs.ErrUnsupported) {
		return false, nil
	}
	return err == nil && parquet.IsOurs(), err
}

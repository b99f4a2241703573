package txn

import (
	"context"
	"slices"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
)

// checkIceberg refuses the files that icebergCompatV2 rules out, whichever operation brings them.
func (t *Txn) checkIceberg(ctx context.Context) error {
	if !t.Definition.IcebergCompatible() {
		return nil
	}
	for _, file := range t.Adds {
		if file.DeletionVector != nil || file.Rows() < 0 {
			return errs.New(errs.ErrUnsupported, "%s has a deletion vector or no count of its rows, which a table with icebergCompatV2 does not allow", file.Key().Path)
		}
	}
	if t.base == nil || t.base.IcebergCompatible() {
		return nil
	}
	files, err := t.base.Files(ctx)
	removed := map[protocol.FileKey]bool{}
	for _, file := range t.Removes {
		removed[file.Key()] = true
	}
	if slices.ContainsFunc(files, func(file *protocol.Add) bool { return file.DeletionVector != nil && !removed[file.Key()] }) {
		return errs.New(errs.ErrUnsupported, "the table has deletion vectors, which icebergCompatV2 does not allow; run REORG TABLE ... APPLY (PURGE) first")
	}
	return err
}

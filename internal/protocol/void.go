package protocol

import (
	"slices"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// checkNewVoids refuses a VOID that no file could leave out, unless the table before, which may be nil, had it too.
func (d *Definition) checkNewVoids(before *Definition) error {
	var old [][]types.Field
	if before != nil {
		old = unwritableVoids(before.Stored, nil, false)
	}
	for _, fields := range unwritableVoids(d.Stored, nil, false) {
		if !slices.ContainsFunc(old, func(known []types.Field) bool { return slices.Equal(StoredPath(known), StoredPath(fields)) }) {
			return errs.New(errs.ErrSchema, "column %s cannot be VOID inside an array or map, or with only VOIDs beside it, because Delta has no way to write such rows; give it a type",
				types.QuotePath(LogicalPath(fields)))
		}
	}
	return nil
}

// unwritableVoids returns the fields on the way to each VOID that is in an array or map, or has only VOIDs beside it.
func unwritableVoids(t *types.Type, path []types.Field, repeated bool) (found [][]types.Field) {
	repeated = repeated || t.Kind == types.Array || t.Kind == types.Map
	onlyVoids := !slices.ContainsFunc(t.Fields, func(f types.Field) bool { return f.Type.Kind != types.Void })
	for _, f := range t.Fields {
		if f.Type.Kind == types.Void && (repeated || onlyVoids) {
			found = append(found, append(slices.Clip(path), f))
		} else if f.Type.Kind.IsContainer() {
			found = append(found, unwritableVoids(f.Type, append(slices.Clip(path), f), repeated)...)
		}
	}
	return found
}

package protocol

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
)

// catalogIDKey binds a table to its entry in Unity Catalog.
const catalogIDKey = "io.unitycatalog.tableId"

// catalogsOwn are the properties of a catalog-managed table that the protocol or the catalog's contract fixes.
var catalogsOwn = []string{catalogIDKey, inCommitTimestampsKey, deletionVectorsKey, checkpointPolicyKey, statsAsJSONKey, statsAsStructKey}

// ErrNeedsCatalog refuses a catalog-managed table that is reached in another way, where its newest commits may not show.
var ErrNeedsCatalog = errs.New(errs.ErrUnsupported, "a table with the feature %s can be created, read and written only by its name in the catalog that manages it", catalogManaged)

// CatalogManaged reports whether a catalog decides which commits count.
func (p *Protocol) CatalogManaged() bool { return p.Has(catalogManaged) }

// fixedByCatalog returns those of the table's properties that no commit may change.
func (d *Definition) fixedByCatalog() []string {
	if d == nil || !d.Protocol.CatalogManaged() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(catalogsOwn), func(key string) bool { return d.Property(key) == "" })
}

// CheckManaged refuses a definition that a catalog must not be asked to ratify after another, which is nil for a new table.
func (d *Definition) CheckManaged(before *Definition) error {
	for _, key := range before.fixedByCatalog() {
		if d.Property(key) != before.Property(key) {
			return errs.New(errs.ErrUnsupported, "the table has the feature %s, and its catalog needs the property %s to stay %s", catalogManaged, key, before.Property(key))
		}
	}
	if !d.Protocol.CatalogManaged() || !d.InCommitTimestamps() {
		return errs.New(errs.ErrUnsupported, "a table that its catalog manages needs the feature %s and %s=true", catalogManaged, inCommitTimestampsKey)
	}
	return nil
}

// WithRequired returns the properties of a new catalog-managed table: the user's, and those that the catalog requires.
func WithRequired(given, required map[string]string) (map[string]string, error) {
	all := map[string]string{AutoCompactKey: "false"} // which is the catalog's business
	for _, key := range slices.Sorted(maps.Keys(given)) {
		maps.DeleteFunc(all, func(other, _ string) bool { return strings.EqualFold(key, other) })
		all[key] = given[key]
		for fixed, value := range required {
			if !strings.EqualFold(key, fixed) {
				continue
			}
			if delete(all, key); !strings.EqualFold(given[key], value) {
				return nil, errs.New(errs.ErrInvalid, "the catalog needs %s=%s in the tables that it manages; give the table a location to choose otherwise", fixed, value)
			}
		}
	}
	maps.Copy(all, required)
	return all, nil
}

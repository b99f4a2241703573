package protocol

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

const (
	rowIDColumnKey       = "delta.rowTracking.materializedRowIdColumnName"
	rowVersionColumnKey  = "delta.rowTracking.materializedRowCommitVersionColumnName"
	trackingSuspendedKey = "delta.rowTrackingSuspended"

	// RowTrackingDomain holds the highest row id.
	RowTrackingDomain = "delta.rowTracking"
)

// AssignsRowIDs reports whether each new file must be given a range of row ids.
func (d *Definition) AssignsRowIDs() bool {
	return d.Protocol.Has(rowTracking) && !d.flag(trackingSuspendedKey, false)
}

// TracksRows reports whether every row has an id, which it keeps when it is copied or updated.
func (d *Definition) TracksRows() bool { return d.AssignsRowIDs() && d.flag(rowTrackingKey, false) }

func (d *Definition) nameRowTrackingColumns() error {
	if !d.flag(rowTrackingKey, false) {
		return nil
	}
	if d.flag(trackingSuspendedKey, false) {
		return errs.New(errs.ErrInvalid, "row tracking cannot be on while the property %s is", trackingSuspendedKey)
	}
	for key, prefix := range map[string]string{rowIDColumnKey: "_row-id-col-", rowVersionColumnKey: "_row-commit-version-col-"} {
		if d.Property(key) == "" {
			d.Metadata.Configuration[key] = prefix + uuid.NewString()
		}
	}
	return nil
}

// WithRowTracking returns the definition by which rows are rewritten. If the table
// tracks rows, it has two more columns: each row's id, and the version that last changed it.
func (d *Definition) WithRowTracking() *Definition {
	if !d.TracksRows() {
		return d
	}
	long := types.Of(types.Long)
	return d.WithColumns(types.Column(d.Property(rowIDColumnKey), long), types.Column(d.Property(rowVersionColumnKey), long))
}

// RowTrackingColumns returns the positions of the columns that WithRowTracking has added, or -1.
func (d *Definition) RowTrackingColumns() (id, version int) {
	if d.hidden == 0 {
		return -1, -1
	}
	return d.Schema.Index(d.Property(rowIDColumnKey)), d.Schema.Index(d.Property(rowVersionColumnKey))
}

// HighestRowID reads the row tracking domain, which may be nil. It is -1 before the first row.
func HighestRowID(domain *DomainMetadata) (int64, error) {
	var configuration struct {
		Highest *int64 `json:"rowIdHighWaterMark"`
	}
	if domain == nil {
		return -1, nil
	}
	if json.Unmarshal([]byte(domain.Configuration), &configuration) != nil || configuration.Highest == nil {
		return 0, errs.New(errs.ErrCorrupt, "the table's domain %s has no highest row id", RowTrackingDomain)
	}
	return *configuration.Highest, nil
}

// RecordHighestRowID is the inverse of HighestRowID.
func RecordHighestRowID(highest int64) *DomainMetadata {
	return &DomainMetadata{Domain: RowTrackingDomain, Configuration: fmt.Sprintf(`{"rowIdHighWaterMark":%d}`, highest)}
}

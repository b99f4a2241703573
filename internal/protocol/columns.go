package protocol

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// The keys of a column's metadata.
const (
	CommentKey    = "comment"
	DefaultKey    = "CURRENT_DEFAULT"
	GenerationKey = "delta.generationExpression"

	invariantKey     = "delta.invariants"
	identityStartKey = "delta.identity.start"
	identityStepKey  = "delta.identity.step"
	identityMarkKey  = "delta.identity.highWaterMark"
	identityGivenKey = "delta.identity.allowExplicitInsert"
)

// Identity is how an identity column numbers rows.
type Identity struct {
	Start, Step int64
	// Last is the furthest value that has been generated, or nil.
	Last *int64
	// AllowsGiven lets rows bring values of their own.
	AllowsGiven bool
}

// IdentityOf returns nil for a column that is no identity column.
func IdentityOf(f types.Field) (*Identity, error) {
	if f.Metadata[identityStartKey] == nil && f.Metadata[identityStepKey] == nil {
		return nil, nil
	}
	var id Identity
	f.Lookup(identityGivenKey, &id.AllowsGiven)
	readable := f.Lookup(identityStartKey, &id.Start) && f.Lookup(identityStepKey, &id.Step) &&
		(f.Metadata[identityMarkKey] == nil || f.Lookup(identityMarkKey, &id.Last))
	if !readable || id.Step == 0 || f.Type.Kind != types.Long {
		return nil, errs.New(errs.ErrSchema, "the identity column %q must be a BIGINT with a start, and a step other than 0", f.Name)
	}
	return &id, nil
}

// Record returns the field as an identity column.
func (id *Identity) Record(f types.Field) types.Field {
	f = f.With(identityStartKey, id.Start).With(identityStepKey, id.Step).With(identityGivenKey, id.AllowsGiven)
	if id.Last != nil {
		return f.With(identityMarkKey, *id.Last)
	}
	return f
}

// valueKeys say how a column gets a value that a row does not bring.
var valueKeys = []string{DefaultKey, GenerationKey, identityStartKey, identityStepKey, identityGivenKey}

// SuppliesValues reports whether a column has a default, or is a generated or identity column.
func SuppliesValues(f types.Field) bool {
	return slices.ContainsFunc(valueKeys, func(key string) bool { return f.Metadata[key] != nil })
}

// SupplySameValues reports whether two columns have the same default, generation expression or numbering.
func SupplySameValues(a, b types.Field) bool {
	return !slices.ContainsFunc(valueKeys, func(key string) bool { return string(a.Metadata[key]) != string(b.Metadata[key]) })
}

// Constraint is a condition that must be true of every row.
type Constraint struct {
	// Name is empty for a column's invariant.
	Name, Condition string
}

// Constraints returns the table's CHECK constraints and invariants.
func (d *Definition) Constraints() (constraints []Constraint, err error) {
	for _, key := range slices.Sorted(maps.Keys(d.Metadata.Configuration)) {
		if strings.HasPrefix(strings.ToLower(key), ConstraintPrefix) {
			constraints = append(constraints, Constraint{key[len(ConstraintPrefix):], d.Property(key)})
		}
	}
	d.Schema.Walk(func(path []string, f types.Field) {
		if f.Metadata[invariantKey] == nil {
			return
		}
		var invariant struct {
			Outer struct {
				Text string `json:"expression"`
			} `json:"expression"`
		}
		text, _ := f.Text(invariantKey)
		if json.Unmarshal([]byte(text), &invariant) != nil || invariant.Outer.Text == "" {
			err = cmp.Or(err, errs.New(errs.ErrUnsupported, "the invariant of column %s cannot be read: %s", types.QuotePath(path), f.Metadata[invariantKey]))
		}
		constraints = append(constraints, Constraint{Condition: invariant.Outer.Text})
	})
	return constraints, err
}

// ChangeColumns follow a table's own in its change feed. Only the first is in change files.
var ChangeColumns = []types.Field{
	types.Column("_change_type", types.Of(types.String)),
	types.Column("_commit_version", types.Of(types.Long)),
	types.Column("_commit_timestamp", types.Of(types.Timestamp)),
}

// The values of _change_type.
const (
	Inserted  = "insert"
	Deleted   = "delete"
	Preimage  = "update_preimage"
	Postimage = "update_postimage"
)

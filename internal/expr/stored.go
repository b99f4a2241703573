package expr

import (
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// CastTo returns the expression with its result cast to the type of the column that it is for.
func (e *Expr) CastTo(t *types.Type, zone *time.Location) (*Expr, error) {
	root, err := (&binder{env: Env{Zone: zone}}).cast(e.root, t.AsNullable(), false)
	if err != nil {
		return nil, errs.New(errs.ErrSchema, "%q: %w", e.text, err)
	}
	cast := *e
	cast.root = root
	return &cast, nil
}

package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg/format"
	"github.com/tarn/tarn/storage"
)

var errLost = errs.New(errs.ErrConflict, "other syncs have kept publishing Iceberg's metadata first")

// publish fails with errLost if that version is another's.
func (f Folder) publish(ctx context.Context, v *Version) error {
	v.UpdatedMillis = max(v.UpdatedMillis, v.Current().Millis, time.Now().UnixMilli())
	v.Properties[numberKey] = strconv.FormatInt(v.Number, 10)
	text := []byte(format.Text(v.Metadata))
	if err := f.Store.PutIfAbsent(ctx, versionName(v.Number), text); err != nil {
		stored, _, readErr := storage.ReadAll(ctx, f.Store, versionName(v.Number))
		if readErr != nil || errors.Is(err, storage.ErrNotDurable) {
			return err
		}
		if !bytes.Equal(stored, text) {
			return errLost
		}
	}
	if err := f.checkNotBuried(ctx, v.Number); err != nil {
		return err
	}
	return f.hint(ctx, v.Number)
}

// errBuried is errLost for a version that a later one may have built on, so its manifests must stay.
var errBuried = fmt.Errorf("%w", errLost)

// checkNotBuried takes back a version whose name a vacuum had freed. Versions are deleted oldest first.
func (f Folder) checkNotBuried(ctx context.Context, number int64) error {
	if follows, err := f.has(ctx, number-1); err != nil || follows {
		return err
	}
	if newest, err := f.newest(ctx); err != nil || newest <= number {
		return err
	}
	return cmp.Or(f.Store.Delete(ctx, versionName(number)), errBuried)
}

// unlessOvertaken turns the lack of a version's files into errLost if there is a later one, since a vacuum may then take them.
func (f Folder) unlessOvertaken(ctx context.Context, number int64, err error) error {
	if errors.Is(err, errs.ErrCorrupt) {
		if newest, _ := f.newest(ctx); newest > number {
			return errLost
		}
	}
	return err
}

// hint announces a version, or any later one whose own hint it may have replaced.
func (f Folder) hint(ctx context.Context, number int64) error {
	for more := true; more; number++ {
		err := storage.Put(ctx, f.Store, hintName, []byte(strconv.FormatInt(number, 10)))
		if err == nil {
			more, err = f.has(ctx, number+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// untilPublished runs an attempt again while it loses.
func untilPublished(attempt func() error) (err error) {
	for range 100 {
		if err = attempt(); !errors.Is(err, errLost) {
			break
		}
	}
	return err
}

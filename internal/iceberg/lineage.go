package iceberg

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/storage"
)

// contains reports whether a table is in the folder, or the folder in it.
func (f Folder) contains(table *env.Env) bool {
	a, b := env.Identity(f.Root+f.URL)+"/", env.Identity(table.Root+table.URL)+"/"
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// checkOurs refuses to write over what a sync of this table has not made.
func (p Pair) checkOurs(ctx context.Context, base *Version, s *deltalog.Snapshot) error {
	switch {
	case base == nil && p.CopyTo != nil:
		return p.CopyTo.Store.Walk(ctx, func(file storage.Info) error {
			if _, name, _ := strings.Cut(file.Name, "/"); strings.HasPrefix(name, ownPrefix) || storage.IsTemporary(name) || file.Size == 0 {
				return nil // an earlier attempt's
			}
			if newest, _ := p.Folder().newest(ctx); newest > 0 {
				return errLost
			}
			return errs.New(errs.ErrExists, "the folder for the copy is not empty: it has %s", file.Name)
		})
	case base == nil:
	case !base.isOurs():
		return errs.New(errs.ErrExists, "another engine has written %s, and a sync would discard that", base.URL())
	case p.CopyTo != nil && (base.Properties[copyKey] == "" || base.Properties[tableKey] != s.Metadata.ID):
		return errs.New(errs.ErrExists, "the Iceberg table at %s is no copy of this Delta table", base.Location)
	case p.CopyTo != nil:
		return p.Folder().checkNotCutOver(ctx)
	}
	return nil
}

// checkNotCutOver finds the commits that went to a catalog, which leave no version in the folder, by their manifests.
func (f Folder) checkNotCutOver(ctx context.Context) error {
	files, err := f.Store.List(ctx, metadataDir, "")
	for _, file := range files {
		if strings.HasSuffix(file.Name, ".avro") && !isOwn(file) {
			return errs.New(errs.ErrExists, "another engine has written %s/%s, so the copy has been cut over, and takes no more syncs", metadataDir, file.Name)
		}
	}
	return err
}

// follows reports whether a version shows this very table, where it is now.
func (p Pair) follows(base *Version, s *deltalog.Snapshot) bool {
	return base != nil && base.Properties[tableKey] == s.Metadata.ID && base.DeltaVersion() <= s.Version && p.Folder().isAt(base.Location)
}

// isOurs reports whether no other engine has had a hand in a version of the folder's.
func (v *Version) isOurs() bool {
	return v.DeltaVersion() >= 0 && v.Properties[numberKey] == strconv.FormatInt(v.Number, 10)
}

// commitMark returns "" for a commit that cannot be found.
func (p Pair) commitMark(ctx context.Context, version int64) string {
	file, err := p.Env.Store.Stat(ctx, deltalog.CommitName(version))
	if err != nil {
		return ""
	}
	return fmt.Sprint(file.Size, "@", file.ModTime.UnixNano())
}

// continues reports whether the log still has the very commit that a version shows.
func (p Pair) continues(ctx context.Context, base *Version) bool {
	mark := p.commitMark(ctx, base.DeltaVersion())
	return mark != "" && mark == base.Properties[commitKey]
}

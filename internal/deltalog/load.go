package deltalog

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/storage"
)

// latest asks load for the newest version.
const latest = math.MaxInt64

// load builds a snapshot from a listing, passing over the checkpoints that start with these files.
func (l *Log) load(ctx context.Context, version int64, unusable ...storage.Info) (s *Snapshot, err error) {
	hinted := l.hintedVersion(ctx)
	if hinted > 0 && hinted <= version {
		s, err = l.loadFrom(ctx, hinted, version, unusable)
	} else if hinted > lookBack && unusable == nil {
		s, err = l.loadUnlisted(ctx, version)
	}
	if s == nil || err != nil { // the hint may be wrong
		s, err = l.loadFrom(ctx, 0, version, unusable)
	}
	if errors.Is(err, storage.ErrNotFound) { // clean-up may have run since the listing
		s, err = l.loadFrom(ctx, 0, version, unusable)
	}
	if err != nil {
		return nil, err
	}
	s.hinted = hinted
	return s, nil
}

// loadUnlisted spares an old version the listing of a long log, if there is a checkpoint where Spark, Tarn or delta-rs would put one by default.
func (l *Log) loadUnlisted(ctx context.Context, version int64) (*Snapshot, error) {
	for _, at := range slices.Compact([]int64{version / 10 * 10, version / 100 * 100, (version+1)/100*100 - 1}) {
		if at <= 0 {
			continue
		}
		file, err := l.env.Store.Stat(ctx, checkpointName(at))
		if err != nil || file.Size == 0 {
			continue
		}
		commit, err := l.env.Store.Stat(ctx, CommitName(at))
		if err != nil {
			return nil, err
		}
		found := &listing{commits: map[int64]storage.Info{at: commit}, checkpoints: []checkpoint{{at, []storage.Info{file}}}, latest: version}
		return l.loadListed(ctx, found, at, version, nil)
	}
	return nil, nil
}

func (l *Log) loadFrom(ctx context.Context, from, version int64, unusable []storage.Info) (*Snapshot, error) {
	found, err := l.list(ctx, from)
	if err != nil {
		return nil, err
	}
	return l.loadListed(ctx, found, from, version, unusable)
}

func (l *Log) loadListed(ctx context.Context, found *listing, from, version int64, unusable []storage.Info) (_ *Snapshot, err error) {
	s := l.emptySnapshot()
	switch {
	case found.latest < 0:
		return nil, ErrNoTable
	case version == latest:
		version = found.latest
	case version > found.latest:
		return nil, errs.New(errs.ErrNotFound, "there is no version %d; the latest is %d", version, found.latest)
	}
	var damage, spanErr error
	var commits []*Commit
	for _, c := range found.checkpoints {
		if c.version > version || slices.ContainsFunc(unusable, func(bad storage.Info) bool { return bad.Name == c.parts[0].Name && bad.Same(c.parts[0]) }) {
			continue
		}
		var start *Snapshot
		err := l.env.Together(func() (err error) {
			start, err = l.readCheckpointHeader(ctx, c)
			return err
		}, func() error {
			commits, spanErr = l.readSpan(ctx, found, c.version+1, version)
			return nil
		})
		if err == nil {
			s = start
			s.file = found.commits[c.version]
			break
		}
		if !isDamage(err) {
			return nil, err
		}
		damage = cmp.Or(damage, err)
	}
	if s.Version < 0 && from > 0 {
		return nil, ErrNoTable // the hint was wrong, and the caller lists everything
	}
	if err = spanErr; s.Version < 0 {
		commits, err = l.readSpan(ctx, found, 0, version)
	}
	if errors.Is(err, storage.ErrNotFound) {
		return nil, cmp.Or(damage, found.explainGap(s.Version+1, version, err))
	}
	if err != nil {
		return nil, err
	}
	return s.after(commits...)
}

func isDamage(err error) bool {
	return errors.Is(err, errs.ErrCorrupt) || errors.Is(err, storage.ErrNotFound)
}

// explainGap says why a commit between two versions is missing.
func (s *listing) explainGap(first, wanted int64, cause error) error {
	if earliest := s.earliest(); earliest > wanted {
		return errs.New(errs.ErrNotFound, "version %d is no longer in the log; versions %d to %d are", wanted, earliest, s.latest)
	}
	for _, ok := s.commits[first]; ok; _, ok = s.commits[first] {
		first++
	}
	return errs.New(errs.ErrCorrupt, "the log has no commit for version %d, and no checkpoint covers it: %w", first, cause)
}

package deltalog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tarn/tarn/internal/protocol"
)

// readSpan is readCommits, but takes a compacted log in place of its commits wherever there is a sound one.
func (l *Log) readSpan(ctx context.Context, found *listing, first, last int64) (commits []*Commit, err error) {
	for _, start := range slices.Sorted(maps.Keys(found.compactions)) {
		ends := slices.DeleteFunc(slices.Clone(found.compactions[start]), func(end int64) bool { return end > last })
		if start < first || len(ends) == 0 {
			continue
		}
		end := slices.Max(ends)
		actions, _, err := l.readActions(ctx, fmt.Sprintf("%s/%s.%s.compacted.json", protocol.LogFolder, versionPrefix(start), versionPrefix(end)))
		if isDamage(err) || found.commits[end].Name == "" || !isReconciled(actions) {
			continue
		}
		var before []*Commit
		if err == nil {
			before, err = l.readCommits(ctx, first, start-1)
		}
		if err != nil {
			return nil, err
		}
		commits, first = append(append(commits, before...), &Commit{Version: end, Actions: actions, File: found.commits[end], compacted: true}), end+1
	}
	rest, err := l.readCommits(ctx, first, last)
	return append(commits, rest...), err
}

// isReconciled reports whether no two actions are about one thing. Some writers have
// simply joined the commits together, in an order that nothing records.
func isReconciled(actions []protocol.Action) bool {
	type subject struct {
		kind string
		protocol.FileKey
	}
	var subjects []subject
	for _, action := range actions {
		switch {
		case action.Add != nil:
			key := action.Add.Key()
			subjects = append(subjects, subject{"file", key}, subject{"add", protocol.FileKey{Path: key.Path}})
		case action.Remove != nil:
			subjects = append(subjects, subject{"file", action.Remove.Key()})
		case action.Txn != nil:
			subjects = append(subjects, subject{kind: "txn " + action.Txn.AppID})
		case action.DomainMetadata != nil:
			subjects = append(subjects, subject{kind: "domain " + action.DomainMetadata.Domain})
		case action.Metadata != nil:
			subjects = append(subjects, subject{kind: "metadata"})
		case action.Protocol != nil:
			subjects = append(subjects, subject{kind: "protocol"})
		}
	}
	seen := make(map[subject]bool, len(subjects))
	for _, s := range subjects {
		seen[s] = true
	}
	return len(seen) == len(subjects)
}

package deltalog

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

const (
	hintName   = protocol.LogFolder + "/_last_checkpoint"
	sidecarDir = protocol.LogFolder + "/_sidecars"
)

func versionPrefix(version int64) string { return fmt.Sprintf("%020d", version) }

// CommitName is the object that holds a version's commit.
func CommitName(version int64) string {
	return protocol.LogFolder + "/" + versionPrefix(version) + ".json"
}

func checkpointName(version int64) string {
	return protocol.LogFolder + "/" + versionPrefix(version) + ".checkpoint.parquet"
}

// checkpoint is a complete set of checkpoint files.
type checkpoint struct {
	version int64
	parts   []storage.Info
}

// listing is what the log folder holds from some version on.
type listing struct {
	commits     map[int64]storage.Info
	checkpoints []checkpoint // newest first, and the fewest parts first within a version
	// files are all that have a version in their name, in its order.
	files  []versioned
	latest int64 // -1 if there is nothing
	// compactions gives, for a version, the last versions of the compacted logs that start with it.
	compactions map[int64][]int64
}

type versioned struct {
	version int64
	storage.Info
}

var (
	partName       = regexp.MustCompile(`^\.checkpoint\.(\d{10})\.(\d{10})\.parquet$`)
	uuidName       = regexp.MustCompile(`^\.checkpoint\.[^.]+\.(json|parquet)$`)
	compactionName = regexp.MustCompile(`^\.(\d{20})\.compacted\.json$`)
)

func (l *Log) list(ctx context.Context, from int64) (*listing, error) {
	start := versionPrefix(from)
	if from == 0 { // the last resort asks a service for no start, since OneLake has answered one with an empty listing
		start = "0"
	}
	infos, err := l.env.Store.List(ctx, protocol.LogFolder, start)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(infos, func(a, b storage.Info) int { return cmp.Compare(a.Name, b.Name) })
	found := &listing{commits: map[int64]storage.Info{}, compactions: map[int64][]int64{}, latest: -1}
	type setKey struct{ version, parts int64 }
	sets := map[setKey][]storage.Info{}
	for _, info := range infos {
		const digits = 20
		unsigned, err := strconv.ParseUint(info.Name[:min(digits, len(info.Name))], 10, 63)
		if err != nil || len(info.Name) <= digits {
			continue
		}
		found.files = append(found.files, versioned{int64(unsigned), info})
		switch version, suffix := int64(unsigned), info.Name[digits:]; {
		case suffix == ".json":
			found.commits[version], found.latest = info, max(found.latest, version)
		case info.Size == 0: // a failed writer's leftover
		case suffix == ".checkpoint.parquet", uuidName.MatchString(suffix):
			found.checkpoints = append(found.checkpoints, checkpoint{version, []storage.Info{info}})
		case partName.MatchString(suffix):
			numbers := partName.FindStringSubmatch(suffix)
			part, _ := strconv.ParseInt(numbers[1], 10, 64)
			parts, _ := strconv.ParseInt(numbers[2], 10, 64)
			if key := (setKey{version, parts}); part == int64(len(sets[key]))+1 {
				if sets[key] = append(sets[key], info); part == parts {
					found.checkpoints = append(found.checkpoints, checkpoint{version, sets[key]})
				}
			}
		case compactionName.MatchString(suffix):
			if last, err := strconv.ParseInt(compactionName.FindStringSubmatch(suffix)[1], 10, 64); err == nil && last > version {
				found.compactions[version] = append(found.compactions[version], last)
			}
		}
	}
	slices.SortStableFunc(found.checkpoints, func(a, b checkpoint) int {
		return cmp.Or(cmp.Compare(b.version, a.version), cmp.Compare(len(a.parts), len(b.parts)))
	})
	if len(found.checkpoints) > 0 {
		found.latest = max(found.latest, found.checkpoints[0].version)
	}
	return found, nil
}

// earliest returns the first version from which every later one can be rebuilt, or -1.
func (s *listing) earliest() int64 {
	firstCommit := s.latest + 1
	for _, ok := s.commits[firstCommit-1]; ok; _, ok = s.commits[firstCommit-1] {
		firstCommit--
	}
	if firstCommit == 0 && s.latest >= 0 {
		return 0
	}
	for _, c := range slices.Backward(s.checkpoints) {
		if c.version >= firstCommit-1 {
			return c.version
		}
	}
	return -1
}

// hint is the content of _last_checkpoint.
type hint struct {
	Version     int64 `json:"version"`
	Size        int64 `json:"size"`
	SizeInBytes int64 `json:"sizeInBytes,omitzero"`
	AddFiles    int64 `json:"numOfAddFiles"`
}

// HintIsPast reports whether a checkpoint has been announced that would let a version be cleaned up.
func (l *Log) HintIsPast(ctx context.Context, version int64) bool {
	return l.hintedVersion(ctx) > version
}

// hintedVersion returns 0 if the hint is missing or unreadable. A listing then settles the matter.
func (l *Log) hintedVersion(ctx context.Context) int64 {
	data, _, err := storage.ReadAll(ctx, l.env.Store, hintName)
	var h hint
	if err != nil || json.Unmarshal(data, &h) != nil {
		return 0
	}
	return max(0, h.Version)
}

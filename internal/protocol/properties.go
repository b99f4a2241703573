package protocol

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/errs"
)

const (
	appendOnlyKey         = "delta.appendOnly"
	checkpointIntervalKey = "delta.checkpointInterval"
	codecKey              = "delta.parquet.compression.codec"
	deletedRetentionKey   = "delta.deletedFileRetentionDuration"
	inCommitTimestampsKey = "delta.enableInCommitTimestamps"
	indexedColumnsKey     = "delta.dataSkippingNumIndexedCols"
	statsAsJSONKey        = "delta.checkpoint.writeStatsAsJson"
	statsAsStructKey      = "delta.checkpoint.writeStatsAsStruct"
	statsColumnsKey       = "delta.dataSkippingStatsColumns"
	targetFileSizeKey     = "delta.targetFileSize"
	featurePrefix         = "delta.feature."
)

type valueRule struct {
	expected string
	accepts  func(string) bool
	// folded values are stored in lower case, the only one that delta-rs understands.
	folded bool
}

func oneOf(words ...string) valueRule {
	return valueRule{strings.Join(words, " or "), func(s string) bool { return slices.Contains(words, strings.ToLower(s)) }, true}
}

func atLeast(lowest int) valueRule {
	return valueRule{"a whole number from " + strconv.Itoa(lowest), func(s string) bool {
		n, err := strconv.ParseInt(s, 10, 32)
		return err == nil && int(n) >= lowest
	}, false}
}

var (
	boolean  = oneOf("true", "false")
	interval = valueRule{"like 'interval 7 days'", func(s string) bool { _, ok := parseInterval(s); return ok }, true}
	byteSize = valueRule{"a size such as 134217728 or 128mb", func(s string) bool { _, ok := ParseSize(s); return ok }, false}
)

// settable lists the delta. properties that Tarn lets users set. Those that
// turn on a feature are then judged by the feature table.
var settable = map[string]valueRule{
	appendOnlyKey:                   boolean,
	checkpointIntervalKey:           atLeast(1),
	codecKey:                        oneOf("snappy", "zstd", "gzip", "lz4", "lz4_raw", "uncompressed", "none"),
	deletedRetentionKey:             interval,
	inCommitTimestampsKey:           boolean,
	indexedColumnsKey:               atLeast(-1),
	statsAsJSONKey:                  boolean,
	statsAsStructKey:                oneOf("false"),
	statsColumnsKey:                 {"a list of columns", func(string) bool { return true }, false},
	targetFileSizeKey:               byteSize,
	"delta.checkpointPolicy":        oneOf("classic", "v2"),
	"delta.columnMapping.mode":      oneOf("none", "name", "id"),
	"delta.enableChangeDataFeed":    boolean,
	"delta.enableDeletionVectors":   boolean,
	"delta.enableExpiredLogCleanup": boolean,
	"delta.enableIcebergCompatV1":   boolean,
	"delta.enableIcebergCompatV2":   boolean,
	"delta.enableRowTracking":       boolean,
	"delta.enableTypeWidening":      boolean,
	"delta.logRetentionDuration":    interval,
}

// checkProperties returns the properties to store, under their usual spelling, and the features asked for by name.
func checkProperties(given map[string]string) (stored map[string]string, wanted []string, err error) {
	stored = map[string]string{}
	known := slices.Sorted(maps.Keys(settable))
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value, folded := given[key], strings.ToLower(key)
		rule, isFeature := oneOf("supported", "enabled"), strings.HasPrefix(folded, featurePrefix)
		switch i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, key) }); {
		case !strings.HasPrefix(folded, "delta."):
			stored[key] = value
			continue
		case isFeature:
			wanted = append(wanted, featureNamed(key[len(featurePrefix):]).name)
		case i >= 0:
			if rule, stored[known[i]] = settable[known[i]], value; rule.folded {
				stored[known[i]] = strings.ToLower(value)
			}
		default:
			hint := ""
			if near := errs.Nearest(key, known); near != "" {
				hint = errs.Suggest(key, []string{near})
			}
			return nil, nil, errs.New(errs.ErrUnsupported, "Tarn cannot set the property %q%s", key, hint)
		}
		if !rule.accepts(value) {
			return nil, nil, errs.New(errs.ErrInvalid, "the property %s must be %s, not %q", key, rule.expected, value)
		}
	}
	return stored, wanted, nil
}

func overlayProperties(old, changes map[string]string) map[string]string {
	merged := make(map[string]string, len(old)+len(changes))
	maps.Copy(merged, old)
	maps.Copy(merged, changes)
	return merged
}

// Property returns a table property, or "".
func (d *Definition) Property(key string) string { return d.Metadata.Configuration[key] }

func (d *Definition) flag(key string, otherwise bool) bool {
	if value := d.Property(key); boolean.accepts(value) {
		return strings.EqualFold(value, "true")
	}
	return otherwise
}

func (d *Definition) number(key string, lowest, otherwise int) int {
	if n, err := strconv.Atoi(d.Property(key)); err == nil && n >= lowest {
		return n
	}
	return otherwise
}

// AppendOnly reports whether rows may only be added.
func (d *Definition) AppendOnly() bool { return d.flag(appendOnlyKey, false) }

// InCommitTimestamps reports whether commits carry their own time.
func (d *Definition) InCommitTimestamps() bool { return d.flag(inCommitTimestampsKey, false) }

// CheckpointInterval is the number of commits between checkpoints.
func (d *Definition) CheckpointInterval() int64 {
	return int64(d.number(checkpointIntervalKey, 1, 100))
}

// CheckpointStats reports whether checkpoints keep files' statistics, or why Tarn cannot write one.
func (d *Definition) CheckpointStats() (bool, error) {
	if d.flag(statsAsStructKey, false) {
		return false, errs.New(errs.ErrUnsupported, "Tarn cannot write checkpoints for a table with %s=true", statsAsStructKey)
	}
	return d.flag(statsAsJSONKey, true), nil
}

// Codec names the compression of new files, in lower case.
func (d *Definition) Codec() string {
	if name := d.Property(codecKey); name != "" {
		return strings.ToLower(name)
	}
	return "snappy"
}

// TargetFileSize is the size at which a writer starts another file.
func (d *Definition) TargetFileSize() int64 {
	if size, ok := ParseSize(d.Property(targetFileSizeKey)); ok {
		return size
	}
	return 128 << 20
}

// TombstoneRetention is how long removed files are remembered. If the property
// cannot be read they are kept for ever, which is always safe.
func (d *Definition) TombstoneRetention() time.Duration {
	text := d.Property(deletedRetentionKey)
	if text == "" {
		return 7 * 24 * time.Hour
	}
	if retention, ok := parseInterval(text); ok {
		return retention
	}
	return math.MaxInt64
}

var intervalUnits = map[string]time.Duration{
	"microsecond": time.Microsecond, "millisecond": time.Millisecond, "second": time.Second,
	"minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour, "week": 7 * 24 * time.Hour,
}

// parseInterval reads Spark's intervals of a fixed length, such as "interval 1 week 2 days".
func parseInterval(s string) (total time.Duration, ok bool) {
	words := strings.Fields(strings.ToLower(s))
	if len(words) > 0 && words[0] == "interval" {
		words = words[1:]
	}
	if len(words) == 0 || len(words)%2 != 0 {
		return 0, false
	}
	for pair := range slices.Chunk(words, 2) {
		count, err := strconv.ParseInt(pair[0], 10, 64)
		unit := intervalUnits[strings.TrimSuffix(pair[1], "s")]
		if err != nil || unit == 0 || count < 0 || time.Duration(count) > (math.MaxInt64-total)/unit {
			return 0, false
		}
		total += time.Duration(count) * unit
	}
	return total, true
}

// ParseSize reads a positive size such as 1048576, 128mb or 512MiB. As in Spark, units are powers of 1024.
func ParseSize(s string) (int64, bool) {
	s = strings.ToLower(strings.TrimSpace(s))
	digits := strings.TrimRight(s, "kmgtib ")
	unit, shift := strings.TrimSuffix(strings.TrimSpace(s[len(digits):]), "b"), 0
	if unit != "" {
		if shift = 1 + slices.Index([]string{"k", "m", "g", "t"}, strings.TrimSuffix(unit, "i")); shift == 0 {
			return 0, false
		}
	}
	n, err := strconv.ParseFloat(digits, 64)
	size := math.Ldexp(n, 10*shift)
	return int64(size), err == nil && size >= 1 && size < 1<<62
}

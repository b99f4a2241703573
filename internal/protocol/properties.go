package protocol

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

const (
	appendOnlyKey         = "delta.appendOnly"
	AutoCompactKey        = "delta.autoOptimize.autoCompact"
	logCleanupKey         = "delta.enableExpiredLogCleanup"
	logRetentionKey       = "delta.logRetentionDuration"
	protectedBeforeKey    = "delta.requireCheckpointProtectionBeforeVersion"
	changeFeedKey         = "delta.enableChangeDataFeed"
	checkpointIntervalKey = "delta.checkpointInterval"
	checkpointPolicyKey   = "delta.checkpointPolicy"
	codecKey              = "delta.parquet.compression.codec"
	deletedRetentionKey   = "delta.deletedFileRetentionDuration"
	deletionVectorsKey    = "delta.enableDeletionVectors"
	inCommitTimestampsKey = "delta.enableInCommitTimestamps"
	indexedColumnsKey     = "delta.dataSkippingNumIndexedCols"
	mappingModeKey        = "delta.columnMapping.mode"
	partitionsInFilesKey  = "delta.writePartitionColumnsToParquet"
	rowTrackingKey        = "delta.enableRowTracking"
	statsAsJSONKey        = "delta.checkpoint.writeStatsAsJson"
	statsAsStructKey      = "delta.checkpoint.writeStatsAsStruct"
	statsColumnsKey       = "delta.dataSkippingStatsColumns"
	targetFileSizeKey     = "delta.targetFileSize"
	txnRetentionKey       = "delta.setTransactionRetentionDuration"
	typeWideningKey       = "delta.enableTypeWidening"
	featurePrefix         = "delta.feature."
	// ConstraintPrefix starts the property of each CHECK constraint.
	ConstraintPrefix = "delta.constraints."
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
	appendOnlyKey:                          boolean,
	changeFeedKey:                          boolean,
	checkpointIntervalKey:                  atLeast(1),
	checkpointPolicyKey:                    oneOf("classic", "v2"),
	codecKey:                               oneOf("snappy", "zstd", "gzip", "lz4", "lz4_raw", "uncompressed", "none"),
	deletedRetentionKey:                    interval,
	deletionVectorsKey:                     boolean,
	inCommitTimestampsKey:                  boolean,
	indexedColumnsKey:                      atLeast(-1),
	mappingModeKey:                         oneOf("none", "name", "id"),
	partitionsInFilesKey:                   boolean,
	rowTrackingKey:                         boolean,
	statsAsJSONKey:                         boolean,
	statsAsStructKey:                       boolean,
	statsColumnsKey:                        {"a list of columns", func(s string) bool { _, err := types.ParsePaths(s); return err == nil }, false},
	targetFileSizeKey:                      byteSize,
	txnRetentionKey:                        interval,
	typeWideningKey:                        boolean,
	AutoCompactKey:                         oneOf("true", "false", "auto", "legacy"),
	"delta.autoOptimize.optimizeWrite":     boolean,
	"delta.checkpointRetentionDuration":    interval,
	"delta.dataSkippingStringPrefixLength": atLeast(0),
	logCleanupKey:                          boolean,
	"delta.enableIcebergCompatV1":          boolean,
	icebergCompatKey:                       boolean,
	formatsKey:                             oneOf("iceberg"),
	"delta.enableVariantShredding":         boolean,
	"delta.isolationLevel":                 {"Serializable", func(s string) bool { return s == "Serializable" }, false},
	logRetentionKey:                        interval,
	"delta.randomizeFilePrefixes":          boolean,
	"delta.randomPrefixLength":             atLeast(1),
}

// maintained are the delta. properties that writers keep up themselves.
var maintained = []string{maxColumnIDKey, rowIDColumnKey, rowVersionColumnKey, timestampsSinceKey, timestampsSinceTimeKey}

// request is what a change's properties ask for.
type request struct {
	properties map[string]string // under their usual spelling
	features   []string
	versions   Protocol // the least that are wanted
}

func parseRequest(given map[string]string) (r request, err error) {
	r.properties = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		value, folded := given[key], strings.ToLower(key)
		rule := valueRule{"text", func(s string) bool { return true }, false}
		switch {
		case key == "":
			return r, errs.New(errs.ErrInvalid, "a property needs a name")
		case !strings.HasPrefix(folded, "delta."):
			r.properties[key] = value
		case strings.HasPrefix(folded, ConstraintPrefix) && folded != ConstraintPrefix:
			r.properties[folded] = value
		case strings.HasPrefix(folded, featurePrefix):
			f, err := requestedFeature(key[len(featurePrefix):])
			if err != nil {
				return r, err
			}
			rule, r.features = oneOf("supported", "enabled"), append(r.features, f)
		case folded == "delta.minreaderversion":
			rule, r.versions.MinReaderVersion = oneOf("1", "2", "3"), parseVersion(value)
		case folded == "delta.minwriterversion":
			rule, r.versions.MinWriterVersion = oneOf("1", "2", "3", "4", "5", "6", "7"), parseVersion(value)
		default:
			if key, err = settableKey(key); err != nil {
				return r, err
			}
			if rule, r.properties[key] = settable[key], value; rule.folded {
				r.properties[key] = strings.ToLower(value)
			}
		}
		if !rule.accepts(value) {
			return r, errs.New(errs.ErrInvalid, "the property %s must be %s, not %q", key, rule.expected, value)
		}
	}
	return r, nil
}

func parseVersion(text string) int32 {
	n, _ := strconv.ParseInt(text, 10, 32) // its rule refuses anything else
	return int32(n)
}

// settableKey returns the usual spelling of a delta. property.
func settableKey(key string) (string, error) {
	known, sameKey := slices.Sorted(maps.Keys(settable)), func(k string) bool { return strings.EqualFold(k, key) }
	if i := slices.IndexFunc(known, sameKey); i >= 0 {
		return known[i], nil
	}
	if slices.ContainsFunc(maintained, sameKey) {
		return "", errs.New(errs.ErrInvalid, "the property %s is kept up by the table's writers, and cannot be changed", key)
	}
	hint := ""
	if near := errs.Nearest(key, known); near != "" {
		hint = errs.Suggest(key, []string{near})
	}
	return "", errs.New(errs.ErrUnsupported, "Tarn cannot set the property %q%s", key, hint)
}

// unset deletes a property. It is an error if there is none such, unless it is one that could have been set.
func unset(properties map[string]string, key string) (err error) {
	for stored := range properties {
		if folded := strings.ToLower(stored); strings.HasPrefix(folded, ConstraintPrefix) && strings.EqualFold(stored, key) {
			key = stored
		}
	}
	_, present := properties[key]
	switch isDelta := strings.HasPrefix(strings.ToLower(key), "delta."); {
	case isDelta && (!present || slices.Contains(maintained, key)):
		key, err = settableKey(key)
	case !present:
		err = errs.New(errs.ErrInvalid, "the table has no property %q%s", key, errs.Suggest(key, slices.Sorted(maps.Keys(properties))))
	}
	delete(properties, key)
	return err
}

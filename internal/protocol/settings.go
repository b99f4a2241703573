package protocol

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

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

// ChangeFeed reports whether commits record their changes.
func (d *Definition) ChangeFeed() bool {
	return d.flag(changeFeedKey, d.flag("delta.enableChangeDataCapture", false))
}

// MarksRows reports whether rows may be deleted by new deletion vectors.
func (d *Definition) MarksRows() bool {
	return d.flag(deletionVectorsKey, false) && d.Protocol.Has(DeletionVectors)
}

// TypeWidening reports whether columns may be given wider types.
func (d *Definition) TypeWidening() bool { return d.flag(typeWideningKey, false) }

// V2Checkpoints reports whether new checkpoints have sidecars.
func (d *Definition) V2Checkpoints() bool {
	return wantsV2Checkpoints(d) && d.Protocol.Has(v2Checkpoint)
}

// TxnsExpire reports whether other engines forget applications' versions after a time.
func (d *Definition) TxnsExpire() bool { return d.Property(txnRetentionKey) != "" }

// FileColumns returns the positions of the columns that new files hold, in their order there.
func (d *Definition) FileColumns() []int {
	if d.Protocol.Has(materializePartitions) || d.flag(partitionsInFilesKey, false) || d.IcebergCompatible() {
		return slices.Concat(d.DataColumns, d.PartitionColumns)
	}
	return d.DataColumns
}

// CheckpointInterval is the number of commits between checkpoints.
func (d *Definition) CheckpointInterval() int64 {
	return int64(d.number(checkpointIntervalKey, 1, 100))
}

// CheckpointStats reports in which forms checkpoints keep files' statistics.
func (d *Definition) CheckpointStats() (asJSON, asStruct bool) {
	return d.flag(statsAsJSONKey, true), d.flag(statsAsStructKey, false)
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
		return min(size, MaxFileSize)
	}
	return 128 << 20
}

// MaxFileSize stands for any larger target, whose multiples could overflow.
const MaxFileSize = 1 << 50

// AutoCompacts reports whether small files are merged after commits.
func (d *Definition) AutoCompacts() bool {
	return slices.Contains([]string{"true", "auto", "legacy"}, strings.ToLower(d.Property(AutoCompactKey)))
}

// TombstoneRetention is how long removed files are kept.
func (d *Definition) TombstoneRetention() time.Duration {
	return d.retention(deletedRetentionKey, 7*24*time.Hour)
}

// LogRetention is how long commits are kept.
func (d *Definition) LogRetention() time.Duration {
	if !d.flag(logCleanupKey, true) {
		return Forever
	}
	return d.retention(logRetentionKey, 30*24*time.Hour)
}

// Forever is the retention of a property that cannot be read, since that is always safe.
const Forever = time.Duration(math.MaxInt64)

func (d *Definition) retention(key string, otherwise time.Duration) time.Duration {
	if d.Property(key) == "" {
		return otherwise
	}
	if retention, ok := parseInterval(d.Property(key)); ok {
		return retention
	}
	return Forever
}

// ProtectedBefore returns the version below which the log may be cleaned up only all at once.
func (d *Definition) ProtectedBefore() int64 {
	if !d.Protocol.Has("checkpointProtection") || d.Property(protectedBeforeKey) == "" {
		return 0
	}
	return int64(d.number(protectedBeforeKey, 0, math.MaxInt))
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

package protocol

import (
	"maps"
	"strconv"
)

const (
	timestampsSinceKey     = "delta.inCommitTimestampEnablementVersion"
	timestampsSinceTimeKey = "delta.inCommitTimestampEnablementTimestamp"
)

// InCommitTimestamps reports whether commits carry their own time.
func (d *Definition) InCommitTimestamps() bool {
	return d.flag(inCommitTimestampsKey, false) && d.Protocol.Has(inCommitTimestamp)
}

// TimestampsSince returns the first version of those that have carried their own time without a break.
func (d *Definition) TimestampsSince() int64 { return int64(d.number(timestampsSinceKey, 0, 0)) }

// StartingTimestamps returns the metadata of the commit with which a table's commits begin to carry their time.
func (m Metadata) StartingTimestamps(version, millis int64) *Metadata {
	m.Configuration = maps.Clone(m.Configuration)
	m.Configuration[timestampsSinceKey] = strconv.FormatInt(version, 10)
	m.Configuration[timestampsSinceTimeKey] = strconv.FormatInt(millis, 10)
	return &m
}

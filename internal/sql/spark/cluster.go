// Package spark is the engine that hands work to a cluster, through Spark Connect. The rows stay there.
package spark

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/sql/spark/connect"
)

// Cluster is safe for concurrent use, and must be closed.
type Cluster struct {
	client *connect.Client
	// UploadLimit is the size of the largest files whose rows are sent along with a statement.
	UploadLimit int64
	// known has what has been found out once: that it has Delta, and which tables it sees.
	known sync.Map
}

const defaultUploadLimit = 8 << 20

// fixed are the settings on which the meaning of a statement rests.
var fixed = map[string]string{
	"spark.sql.ansi.enabled":                         "true",
	"spark.sql.ansi.doubleQuotedIdentifiers":         "false",
	"spark.sql.caseSensitive":                        "false",
	"spark.sql.storeAssignmentPolicy":                "ANSI",
	"spark.sql.timestampType":                        "TIMESTAMP_LTZ",
	"spark.sql.variable.substitute":                  "false",
	"spark.sql.parser.escapedStringLiterals":         "false",
	"spark.sql.parser.quotedRegexColumnNames":        "false",
	"spark.sql.files.ignoreCorruptFiles":             "false",
	"spark.sql.files.ignoreMissingFiles":             "false",
	"spark.sql.parquet.datetimeRebaseModeInWrite":    "CORRECTED",
	"spark.sql.parquet.outputTimestampType":          "TIMESTAMP_MICROS",
	"spark.databricks.delta.merge.materializeSource": "all",
	markKey: "", appKey: "", appVersionKey: "",
}

// defaults are the settings that a user may change.
var defaults = map[string]string{
	"spark.sql.sources.partitionOverwriteMode":                  "static",
	"spark.databricks.delta.schema.autoMerge.enabled":           "false",
	"spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true", // or each write makes hundreds of files
}

// Open makes no request.
func Open(address string) (*Cluster, error) {
	a, err := connect.ParseAddress(address)
	if err != nil {
		return nil, err
	}
	c := &Cluster{client: connect.NewClient(a), UploadLimit: defaultUploadLimit}
	for key, value := range maps.Clone(a.Settings) {
		switch key {
		case "tarn.uploadBytes":
			c.UploadLimit, err = strconv.ParseInt(value, 10, 64)
			c.UploadLimit = max(c.UploadLimit, 1)
		case "tarn.reconnect":
			c.client.Patience, err = time.ParseDuration(value)
		default:
			if _, isDefault := defaults[key]; isDefault || CheckSetting(key) != nil {
				return nil, errs.New(errs.ErrInvalid, "the engine's address cannot set %s", key)
			}
			continue
		}
		if delete(a.Settings, key); err != nil {
			return nil, errs.New(errs.ErrInvalid, "the engine's %s cannot be %s", key, literal.Quote(value))
		}
	}
	return c, nil
}

// CheckSetting refuses one that Tarn relies on.
func CheckSetting(key string) error {
	if _, isFixed := fixed[key]; isFixed || key == zoneKey || !strings.HasPrefix(key, "spark.") {
		return errs.New(errs.ErrUnsupported, "the setting %s cannot be changed", key)
	}
	return nil
}

// Close drops the connections.
func (c *Cluster) Close() { c.client.Close() }

func (c *Cluster) String() string { return "Spark at " + c.client.Host }

// once makes a check until it has passed.
func (c *Cluster) once(key string, check func() error) error {
	if _, passed := c.known.Load(key); passed {
		return nil
	}
	err := check()
	if err == nil {
		c.known.Store(key, true)
	}
	return err
}

// classes gives the starts of Spark's names for faults their class. Any other name is of a wrong statement.
var classes = []struct {
	starts string
	class  error
}{
	{"DELTA_CONCURRENT DELTA_METADATA_CHANGED DELTA_PROTOCOL_CHANGED", errs.ErrConflict},
	{"USER_RAISED DELTA_VIOLATE DELTA_NOT_NULL DELTA_MULTIPLE_SOURCE DELTA_EXCEED_CHAR DELTA_CANNOT_MODIFY_APPEND_ONLY", errs.ErrConstraint},
	{"TABLE_OR_VIEW_NOT_FOUND PATH_NOT_FOUND DELTA_PATH_DOES_NOT_EXIST DELTA_TABLE_NOT_FOUND DELTA_MISSING_DELTA_TABLE", errs.ErrNotFound},
	{"TABLE_OR_VIEW_ALREADY_EXISTS DELTA_LOG_ALREADY_EXISTS DELTA_TABLE_ALREADY_EXISTS", errs.ErrExists},
	{"UNSUPPORTED DELTA_UNSUPPORTED", errs.ErrUnsupported},
	{"INVALID_HANDLE INTERNAL_ERROR TASK_WRITE_FAILED FAILED_READ_FILE CHECKPOINT_RDD OPERATION_CANCELED SPARK_JOB_CANCELLED", nil}, // these may pass
}

// blame names the cluster in an error, and gives that a class.
func (c *Cluster) blame(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	failure, isAnswer := errors.AsType[*connect.Failure](err)
	if !isAnswer {
		return fmt.Errorf("%s: %w", c, err)
	}
	// What follows is a plan, a stack, or a place in text that the user has not written.
	message, _, _ := strings.Cut(strings.TrimSpace(failure.Message), " SQLSTATE:")
	message, _, _ = strings.Cut(message, "\n")
	class := map[bool]error{true: errs.ErrInvalid}[failure.Class() != ""]
	for _, known := range classes {
		for start := range strings.FieldsSeq(known.starts) {
			if strings.HasPrefix(failure.Class(), start) {
				class = known.class
			}
		}
	}
	if _, own, isOwn := strings.Cut(message, "[USER_RAISED_EXCEPTION] "); isOwn {
		message = own
	}
	if class == nil {
		return fmt.Errorf("%s: %s", c, message)
	}
	return errs.New(class, "%s: %s", c, message)
}

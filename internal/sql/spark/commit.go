package spark

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sql/spark/connect"
	"github.com/tarn/tarn/internal/txn"
)

// These settings go into the commits of a session.
const (
	markKey       = "spark.databricks.delta.commitInfo.userMetadata"
	appKey        = "spark.databricks.delta.write.txnAppId"
	appVersionKey = "spark.databricks.delta.write.txnVersion"
)

// Current returns nil if there is no table.
func Current(ctx context.Context, t dml.Table) (*deltalog.Snapshot, error) {
	s, err := t.Log.Latest(ctx)
	if errors.Is(err, deltalog.ErrNoTable) {
		return nil, nil
	}
	return s, err
}

// Commit runs a statement that changes one table, unless that has recorded a transaction, which may be nil.
// Its commit gets a mark. So the table's log, and not Spark's answer, tells what has happened.
func (s *Session) Commit(ctx context.Context, t dml.Table, once *protocol.Txn, statement string) (result dml.Result, err error) {
	if s.say(statement) {
		return result, nil
	}
	err = txn.UntilWon(ctx, func() error {
		before, err := Current(ctx, t)
		if outcome, skipped := txn.Skipped(before, once); skipped || err != nil {
			result = dml.Result{Outcome: outcome}
			return err
		}
		if err := s.See(ctx, t.Env, before); err != nil {
			return err
		}
		mark := "tarn " + uuid.NewString()
		if s.Set(markKey, mark); once != nil {
			s.Set(appKey, once.AppID)
			s.Set(appVersionKey, fmt.Sprint(once.Version))
		}
		failure := s.execute(ctx, connect.Command(statement), nil)
		for _, key := range []string{markKey, appKey, appVersionKey} {
			s.Set(key, "")
		}
		result, err = resolve(ctx, t, before, mark, once, failure)
		return err
	})
	return result, err
}

// resolve finds out what a statement has done, also after cancellation.
func resolve(ctx context.Context, t dml.Table, before *deltalog.Snapshot, mark string, once *protocol.Txn, failure error) (dml.Result, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	var commits []*deltalog.Commit
	after, err := Current(ctx, t)
	if first := firstAfter(before); after != nil && after.Version >= first {
		commits, err = t.Log.CommitsFrom(ctx, first, after)
	}
	commits = slices.DeleteFunc(commits, func(c *deltalog.Commit) bool { return c.Info().UserMetadata != mark })
	switch outcome, skipped := txn.Skipped(after, once); {
	case err != nil:
		return dml.Result{}, errs.New(errs.ErrOutcomeUnknown, "it is unknown whether Spark has committed, since the log cannot be read (%s); look at the table's history before running this again", err.Error())
	case len(commits) > 0:
		return settle(ctx, t, before, after, commits, failure)
	case skipped:
		return dml.Result{Outcome: outcome}, nil
	case errors.Is(failure, connect.ErrLost):
		return dml.Result{}, errs.New(errs.ErrOutcomeUnknown, "%s; the log has no commit of this yet, but Spark may still make one; look at the table's history before running this again", failure.Error())
	case failure == nil && after == nil:
		return dml.Result{}, errs.New(errs.ErrNotFound, "Spark has run the statement, but there is no table at %s", pathOf(t.Env))
	case failure == nil:
		return dml.Result{Outcome: txn.Outcome{Version: after.Version}}, nil
	case strings.Contains(failure.Error(), "No active or default Spark session"):
		return dml.Result{}, errs.New(errs.ErrUnsupported, "%w; delta-spark's purge of deletion vectors has this fault on a cluster, so run it without --engine", failure)
	}
	return dml.Result{}, failure
}

func firstAfter(s *deltalog.Snapshot) int64 {
	if s == nil {
		return 0
	}
	return s.Version + 1
}

// settle describes the commits of a statement. Only those of maintenance come in steps, and another's later ones are a compaction.
func settle(ctx context.Context, t dml.Table, before, after *deltalog.Snapshot, commits []*deltalog.Commit, failure error) (r dml.Result, _ error) {
	inSteps := slices.Contains([]string{"OPTIMIZE", "REORG", "DROP FEATURE", "SET TBLPROPERTIES", "UNSET TBLPROPERTIES"}, commits[0].Info().Operation)
	if !inSteps {
		commits = commits[:1]
	} else if failure != nil {
		return r, fmt.Errorf("after committing version %d: %w", commits[len(commits)-1].Version, failure)
	}
	for _, c := range commits {
		r.Version, r.Committed = c.Version, true
		count(&r, c)
	}
	if !inSteps && commits[0].Info().Operation != "MERGE" && r.RowsUpdated+r.RowsDeleted == 0 && r.FilesRemoved > 0 && before != nil {
		r.RowsDeleted = rowsRemoved(ctx, before, commits[0])
	}
	if failure != nil {
		r.Warnings = append(r.Warnings, "the log has the commit, though Spark has not confirmed it: "+failure.Error())
	}
	if entry := t.Env.Entry; entry != nil && before != nil && before.Metadata.SchemaString != after.Metadata.SchemaString {
		if err := entry.Update(ctx, after.Definition); err != nil {
			r.Warnings = append(r.Warnings, err.Error())
		}
	}
	return r, nil
}

func count(r *dml.Result, c *deltalog.Commit) {
	metric := func(name string) int64 {
		n, _ := strconv.ParseInt(c.Info().OperationMetrics[name], 10, 64) // one that is absent is 0
		return n
	}
	var added int64
	for _, action := range c.Actions {
		switch file := action.Add; {
		case file != nil && file.DeletionVector != nil:
			r.FilesMarked, r.FilesRemoved = r.FilesMarked+1, r.FilesRemoved-1
		case file != nil:
			r.FilesAdded, r.BytesWritten, added = r.FilesAdded+1, r.BytesWritten+file.Size, added+max(0, file.Rows())
		case action.Remove != nil:
			r.FilesRemoved++
		case action.ChangeFile != nil:
			r.BytesWritten += action.ChangeFile.Size
		}
	}
	switch c.Info().Operation {
	case "MERGE":
		r.RowsInserted, r.RowsUpdated = metric("numTargetRowsInserted"), metric("numTargetRowsUpdated")
		r.RowsDeleted, r.RowsCopied = metric("numTargetRowsDeleted"), metric("numTargetRowsCopied")
	case "UPDATE", "DELETE", "TRUNCATE":
		r.RowsUpdated, r.RowsDeleted, r.RowsCopied = metric("numUpdatedRows"), metric("numDeletedRows"), metric("numCopiedRows")
	case "OPTIMIZE", "REORG":
		r.RowsCopied += added
	default:
		r.RowsCopied = metric("numCopiedRows")
		r.RowsInserted, r.RowsDeleted = metric("numOutputRows")-r.RowsCopied, metric("numDeletedRows")
	}
}

// rowsRemoved counts those of the whole files that a commit takes away, which Spark does not.
func rowsRemoved(ctx context.Context, before *deltalog.Snapshot, c *deltalog.Commit) (rows int64) {
	removed := map[string]bool{}
	for _, action := range c.Actions {
		if action.Remove != nil {
			removed[action.Remove.Key().Path] = true
		}
	}
	files, _ := before.Files(ctx) // the commit stands, whether or not it can be described
	for _, file := range files {
		if removed[file.Key().Path] {
			rows += max(0, file.LiveRows())
		}
	}
	return rows
}

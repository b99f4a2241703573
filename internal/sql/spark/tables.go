package spark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/sql/spark/connect"
	"github.com/tarn/tarn/storage"
)

// hadoopPath spells an absolute path or a URL as Spark's file systems do.
func hadoopPath(location string) string {
	if !storage.IsRemote(location) {
		return "file:" + filepath.ToSlash(location)
	}
	if rest, isS3 := strings.CutPrefix(location, "s3://"); isS3 {
		return "s3a://" + rest
	}
	return location
}

func pathOf(e *env.Env) string { return hadoopPath(cmp.Or(e.Root, e.URL)) }

// NameOf is how a statement names a table.
func NameOf(e *env.Env) string { return deltaAt(pathOf(e)) }

func deltaAt(path string) string { return "delta." + sparksql.Name(path) }

// At is NameOf for one version.
func At(e *env.Env, version int64) string {
	return fmt.Sprint(NameOf(e), " VERSION AS OF ", version)
}

// ChangesOf stands for the feed of some versions.
func ChangesOf(e *env.Env, first, last int64) string {
	return fmt.Sprintf("table_changes_by_path(%s, %d, %d)", sparksql.Text(pathOf(e)), first, last)
}

// unseen explains that Spark has not found a path, unless the fault lies elsewhere.
func (s *Session) unseen(path string, err error) error {
	switch {
	case err == nil:
		err = errors.New("it has something else there")
	case errors.Is(err, connect.ErrLost), errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	}
	return errs.New(errs.ErrNotFound, "%s cannot see %s as Tarn does (%s); it needs the same storage at the same path, and credentials of its own",
		s.Cluster, path, strings.TrimPrefix(err.Error(), s.String()+": "))
}

// See makes sure that Spark finds this very table at its path. If there is none yet, it must find a file that is put there for a moment.
func (s *Session) See(ctx context.Context, e *env.Env, table *deltalog.Snapshot) error {
	if e.Owner() != nil || table != nil && table.Protocol.CatalogManaged() {
		return errs.New(errs.ErrUnsupported, "Spark is given tables by their paths, which this one's catalog does not allow; leave out the engine")
	}
	if err := s.start(ctx); err != nil {
		return s.blame(err)
	}
	path := pathOf(e)
	if table == nil {
		if s.Rehearses {
			return nil
		}
		return s.once(path, func() error { return s.probe(ctx, e) })
	}
	return s.once(path+" "+table.Metadata.ID, func() error {
		same := false
		err := s.execute(ctx, connect.SQL("DESCRIBE DETAIL "+deltaAt(path)).Query(), func(data []byte) error {
			schema, err := decode(data, nil)
			if err != nil || schema.Index("id") < 0 {
				return err
			}
			_, err = decode(data, func(b columnar.Batch) error {
				same = same || b.Rows > 0 && columnar.TextOf(b.Columns[schema.Index("id")]).At(0) == table.Metadata.ID
				return nil
			})
			return err
		})
		if !same {
			return s.unseen(path, err)
		}
		return err
	})
}

func (s *Session) probe(ctx context.Context, e *env.Env) error {
	name := "part-" + uuid.NewString() + ".parquet" // so that one which is left behind is vacuumed
	if err := e.Store.PutIfAbsent(ctx, name, []byte(name)); err != nil {
		return err
	}
	defer e.DeleteLeftovers(ctx, []string{name})
	relation := connect.Files("text", "", nil, []string{unglobbed(pathOf(e) + "/" + name)})
	if err := s.execute(ctx, relation.Query(), nil); err != nil {
		return s.unseen(pathOf(e), err)
	}
	return nil
}

// unglobbed keeps Spark from taking a file's path for a pattern.
var unglobbed = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`).Replace

// files returns a view of some, with more columns from what Spark knows of each.
func (s *Session) files(ctx context.Context, format, columns string, paths []string, more ...string) (string, error) {
	var patterns []string
	for _, path := range paths {
		patterns = append(patterns, unglobbed(path))
	}
	// Spark shares what it has cached among the plans that are alike, and a file may have been replaced.
	name, options := s.name("files"), map[string]string{"recursiveFileLookup": "true", "tarn.reading": uuid.NewString()}
	err := s.execute(ctx, connect.Files(format, columns, options, patterns).Select(append([]string{"*"}, more...)...).View(name), nil)
	if errors.Is(err, errs.ErrNotFound) {
		err = s.unseen(paths[0], err)
	}
	return name, err
}

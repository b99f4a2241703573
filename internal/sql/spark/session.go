package spark

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/progress"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/sql/spark/connect"
	"github.com/tarn/tarn/internal/types"
)

// Session has views and settings of its own. It does one thing at a time, and must be closed.
type Session struct {
	*Cluster
	// Scratch, if set, is a table in whose folder the rows of an input may wait for Spark.
	Scratch *env.Env
	Warn    func(string)
	// Rehearses says that queries are analysed, and nothing is computed or written. Said then has the statements.
	Rehearses bool
	Said      []string

	remote *connect.Session
	// settings are all that the server's session is to have, and pending those that it has yet to get.
	settings, pending map[string]string
	views             int
	cleanUps          []func(context.Context)
}

// View is rows that Spark has a name for.
type View struct {
	Name   string
	Schema *types.Type
}

const zoneKey = "spark.sql.session.timeZone"

// NewSession makes no request.
func (c *Cluster) NewSession(zone *time.Location) *Session {
	s := &Session{Cluster: c, Warn: func(string) {}, settings: maps.Clone(defaults), pending: map[string]string{}}
	maps.Copy(s.settings, c.client.Settings)
	maps.Copy(s.settings, fixed)
	s.SetZone(zone)
	return s
}

// Set changes a setting for the statements that follow. "" is the server's own.
func (s *Session) Set(key, value string) { s.settings[key], s.pending[key] = value, value }

// Try is Set, for a value that the server may refuse.
func (s *Session) Try(ctx context.Context, key, value string) error {
	err := s.start(ctx)
	if err == nil {
		err = s.remote.Set(ctx, map[string]string{key: value})
	}
	if err == nil {
		s.settings[key] = value
	}
	return s.blame(err)
}

// SetZone sets that of times that name none.
func (s *Session) SetZone(zone *time.Location) {
	name := zone.String()
	if _, isNamed := literal.ParseZone(name); !isNamed {
		name = time.Now().In(zone).Format("-07:00:00")
	}
	s.Set(zoneKey, name)
}

// Close frees the views, and deletes what has been left for Spark to read.
func (s *Session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	for _, cleanUp := range slices.Backward(s.cleanUps) {
		cleanUp(ctx)
	}
	if s.remote != nil {
		s.remote.Release(ctx)
	}
	s.remote, s.cleanUps = nil, nil
}

func (s *Session) start(ctx context.Context) error {
	if s.remote == nil {
		s.remote, s.pending = s.client.NewSession(), maps.Clone(s.settings)
	}
	if err := s.remote.Set(ctx, s.pending); err != nil {
		return err
	}
	clear(s.pending)
	return s.once("Delta", func() error {
		err := s.remote.Execute(ctx, connect.Command("DESCRIBE FUNCTION table_changes"), connect.Listener{})
		if failure, isAnswer := errors.AsType[*connect.Failure](err); isAnswer {
			return errs.New(errs.ErrUnsupported, "it has no Delta Lake (%s); start it with delta-spark's jars, spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension "+
				"and spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog", failure.Class())
		}
		return err
	})
}

// execute passes on the errors of rows as they are.
func (s *Session) execute(ctx context.Context, plan connect.Plan, rows func([]byte) error) error {
	task, err := progress.Begin(ctx, "Spark", 0), s.start(ctx)
	defer task.End()
	task.Say("planning")
	var own error
	listener := connect.Listener{Progress: func(p connect.Progress) {
		task.Say(fmt.Sprintf("%d of %s, %s read", p.Done, literal.Count(p.Tasks, "task"), literal.ByteSize(p.Bytes)))
	}}
	if rows != nil {
		listener.Rows = func(data []byte) error { own = rows(data); return own }
	}
	if err == nil {
		err = s.remote.Execute(ctx, plan, listener)
	}
	if failure, isAnswer := errors.AsType[*connect.Failure](err); isAnswer && strings.HasPrefix(failure.Class(), "INVALID_HANDLE.SESSION") {
		s.remote = nil // the next statement starts another
	}
	if own != nil {
		return own
	}
	return s.blame(err)
}

// say notes a statement, and reports whether it is to be left at that.
func (s *Session) say(statement string) bool {
	if s.Rehearses {
		s.Said = append(s.Said, expr.EndComments(statement))
	}
	return s.Rehearses
}

// name returns a new one for a view.
func (s *Session) name(role string) string {
	s.views++
	return fmt.Sprint(sparksql.Own, role, "_", s.views)
}

// View has a query analysed, and returns a name for it that tells its role.
func (s *Session) View(ctx context.Context, role, query string) (string, error) {
	name := s.name(role)
	s.say("CREATE TEMPORARY VIEW " + name + " AS\n" + query)
	return name, s.execute(ctx, connect.SQL(query).View(name), nil)
}

// StandIn returns a view without rows, in the place of some that a rehearsal does not read.
func (s *Session) StandIn(ctx context.Context, what string, schema *types.Type) (View, error) {
	name := s.name("source")
	s.say("-- " + name + " is " + strings.Join(strings.Fields(what), " "))
	return View{name, schema}, s.execute(ctx, connect.SQL(sparksql.Nothing(schema)).View(name), nil)
}

// Cache is View for rows that are computed now, and once. If a worker is lost, Spark computes its share again.
func (s *Session) Cache(ctx context.Context, role, query string) (string, error) {
	name, err := s.View(ctx, role, query)
	if err != nil || s.say("CACHE TABLE "+name) {
		return name, err
	}
	remote := s.remote
	s.cleanUps = append(s.cleanUps, func(ctx context.Context) {
		_ = remote.Execute(ctx, connect.Command("UNCACHE TABLE "+name), connect.Listener{}) // it only takes room
	})
	return name, s.execute(ctx, connect.Command("CACHE TABLE "+name), nil)
}

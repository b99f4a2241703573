package hive

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/tarn/tarn/internal/catalog/metastore"
	"github.com/tarn/tarn/internal/errs"
)

// Alter guards a pointer in both of the ways that Iceberg's writers do, since each excludes only writers
// that use the same: by the table's lock, and by a condition that servers from 2.3.10 and 4.0 check.
func (c *client) Alter(ctx context.Context, schema, table string, edit func(*metastore.Table) (bool, error)) error {
	s, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	entry, err := s.entry(ctx, schema, table)
	if err != nil {
		return err
	}
	t := tableOf(entry)
	hasPointer := t.Parameters[metastore.Pointer] != ""
	if changed, err := edit(t); !changed || err != nil {
		return err
	}
	if hasPointer {
		id, err := s.requestLock(ctx, schema, table, c.user)
		if err != nil {
			return err
		}
		defer c.unlock(ctx, id)
		if err := s.awaitLock(ctx, id); err != nil {
			return err
		}
		if entry, err = s.entry(ctx, schema, table); err != nil {
			return err
		}
		t = tableOf(entry)
		if changed, err := edit(t); !changed || err != nil {
			return err
		}
	}
	// Hive matches columns by position, as its own formats do, and so takes a dropped or moved one for a change
	// of type, which it refuses. It does let the last columns be dropped, and then others be added.
	old := tableOf(entry).Columns
	if kept := sameTypes(old, t.Columns); kept < min(len(old), len(t.Columns)) {
		shortened := *t
		shortened.Columns = t.Columns[:kept]
		if err := s.replace(ctx, schema, entry, &shortened); err != nil {
			return err
		}
	}
	return s.replace(ctx, schema, entry, t)
}

// sameTypes counts the columns before the first whose types differ.
func sameTypes(a, b []metastore.Column) (n int) {
	for n < min(len(a), len(b)) && a[n].Type == b[n].Type {
		n++
	}
	return n
}

// replace edits an entry, and writes it on condition that its pointer is still as it was.
func (s *session) replace(ctx context.Context, schema string, entry record, t *metastore.Table) error {
	condition := map[string]string{}
	if pointer := entry.texts(tableParameters)[metastore.Pointer]; pointer != "" {
		condition["expected_parameter_key"], condition["expected_parameter_value"] = metastore.Pointer, pointer
	}
	apply(entry, t)
	write := func(options map[string]string) error {
		options["DO_NOT_UPDATE_STATS"] = "true" // or the server lists the table's files
		_, err := s.call(ctx, "alter_table_with_environment_context", record{1: schema, 2: t.Name, 3: entry, 4: record{1: mapOf(options)}}, nil)
		return err
	}
	err := write(condition)
	// Hive 4.0 on Derby cannot check any condition. So no writer that relies on one can commit there, and the lock is enough.
	if says(err, "Comparisons between 'CLOB") {
		err = write(map[string]string{})
	}
	if says(err, "The table has been modified") {
		return errs.New(errs.ErrConflict, "another writer has changed the entry meanwhile")
	}
	return err
}

// The fields of a LockResponse.
const lockID, lockState = 1, 2

func (s *session) requestLock(ctx context.Context, schema, table, user string) (int64, error) {
	const exclusive, ofTable, noTransaction int32 = 3, 2, 6
	host, _ := os.Hostname() // it is only shown
	component := record{1: exclusive, 2: ofTable, 3: schema, 4: table, 6: noTransaction}
	answer, err := s.call(ctx, "lock", record{1: record{1: listOf(thrift.STRUCT, component), 3: user, 4: cmp.Or(host, "unknown"), 5: "Tarn"}}, nil)
	return field[int64](field[record](answer, 0), lockID), err
}

// lockTimeout is that of Iceberg's writers.
const lockTimeout = 3 * time.Minute

// awaitLock also renews the lock with each check, which then lasts for far longer than the few calls that follow.
func (s *session) awaitLock(ctx context.Context, id int64) error {
	const acquired, waiting = 1, 2
	for start, pause := time.Now(), 20*time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		answer, err := s.call(ctx, "check_lock", record{1: record{lockID: id}}, nil)
		switch state := field[int32](field[record](answer, 0), lockState); {
		case err != nil || state == acquired:
			return err
		case state != waiting || time.Since(start) > lockTimeout:
			return errors.New("the metastore has not granted the table's lock; SHOW LOCKS in Hive tells who holds it")
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// unlock has its own connection and time, since the operation's may be gone. If it fails, the server lets the lock expire.
func (c *client) unlock(ctx context.Context, id int64) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*dialTimeout)
	defer cancel()
	_, _ = c.call(ctx, "unlock", record{1: record{lockID: id}}, nil)
}

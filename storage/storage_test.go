package storage_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

func eachStore(t *testing.T, test func(t *testing.T, s storage.Store)) {
	t.Run("local", func(t *testing.T) { test(t, Must(storage.Local(filepath.Join(t.TempDir(), "new", "root")))) })
	t.Run("memory", func(t *testing.T) { test(t, storage.Memory()) })
}

func content(t *testing.T, s storage.Store, name string) string {
	data, _, err := storage.ReadAll(t.Context(), s, name)
	return string(Must(data, err))
}

func TestExactlyOneRacingPutWins(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store) {
		results := make([]error, 16)
		var racers sync.WaitGroup
		for i := range results {
			racers.Go(func() { results[i] = s.PutIfAbsent(t.Context(), "log/0", fmt.Append(nil, i)) })
		}
		racers.Wait()
		var winners []string
		for i, err := range results {
			if err == nil {
				winners = append(winners, fmt.Sprint(i))
			} else {
				WantError(t, err, storage.ErrExists)
			}
		}
		Equal(t, winners, []string{content(t, s, "log/0")})
		Equal(t, len(Must(s.List(t.Context(), "log", ""))), 1)
	})
}

func TestAnUploadShowsOnlyOnceCommitted(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store) {
		const name = "a b/é%3A"
		Check(storage.Put(t.Context(), s, name, []byte("old")))
		aborted, committed := Must(s.Create(t.Context(), name)), Must(s.Create(t.Context(), name))
		Must(aborted.Write([]byte("never")))
		Must(committed.Write([]byte("new")))
		aborted.Abort()
		Equal(t, content(t, s, name), "old")
		Check(committed.Commit())
		Equal(t, content(t, s, name), "new")
		Equal(t, len(Must(s.List(t.Context(), "a b", ""))), 1)
	})
}

func TestListGivesDirectChildrenFromAName(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store) {
		for _, name := range []string{"log/1", "log/2", "log/3", "log/4/5", "logs/6"} {
			Check(storage.Put(t.Context(), s, name, []byte(name)))
		}
		var got []string
		for _, info := range Must(s.List(t.Context(), "log", "2")) {
			got = append(got, fmt.Sprint(info.Name, " ", info.Size))
		}
		SameSet(t, got, []string{"2 5", "3 5"})
		Equal(t, len(Must(s.List(t.Context(), "absent", ""))), 0)
	})
}

func TestAbsenceAndCancellation(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store) {
		Check(storage.Put(t.Context(), s, "a", nil))
		Check(errors.Join(s.Delete(t.Context(), "a"), s.Delete(t.Context(), "a")))
		_, err := s.Open(t.Context(), "a")
		WantError(t, err, storage.ErrNotFound)

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		err = s.PutIfAbsent(ctx, "a", nil)
		WantError(t, err, context.Canceled)
		WantError(t, err, storage.ErrNotWritten)
		_, err = s.Stat(t.Context(), "a")
		WantError(t, err, storage.ErrNotFound)
	})
}

func TestLocalStaysInsideItsRoot(t *testing.T) {
	dir := t.TempDir()
	Check(os.WriteFile(filepath.Join(dir, "outside"), nil, 0o666))
	s := Must(storage.Local(filepath.Join(dir, "table")))
	if err := s.Delete(t.Context(), "../outside"); err == nil {
		t.Fatal("a name outside the root was accepted")
	}
	Must(os.Stat(filepath.Join(dir, "outside")))
}

func TestLocalMakesARemovedFolderAgain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "table")
	s := Must(storage.Local(dir))
	Check(s.PutIfAbsent(t.Context(), "log/0", []byte("first")))
	Check(os.RemoveAll(dir))
	Check(s.PutIfAbsent(t.Context(), "log/0", []byte("second")))
	Equal(t, content(t, s, "log/0"), "second")
}

func TestWalkGivesEveryObjectItsWholeName(t *testing.T) {
	for _, store := range []storage.Store{storage.Memory(), Must(storage.Local(filepath.Join(t.TempDir(), "new")))} {
		walk := func() (found []string) {
			Check(store.Walk(t.Context(), func(info storage.Info) error {
				found = append(found, fmt.Sprint(info.Name, " ", info.Size))
				return nil
			}))
			return found
		}
		Equal(t, walk(), nil)
		Check(errors.Join(storage.Put(t.Context(), store, "a", []byte("1")), storage.Put(t.Context(), store, "b c/.d/e%", []byte("22"))))
		SameSet(t, walk(), []string{"a 1", "b c/.d/e% 2"})
		WantError(t, store.Walk(t.Context(), func(storage.Info) error { return fs.ErrClosed }), fs.ErrClosed)
	}
}

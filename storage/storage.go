// Package storage is the narrow interface between Tarn and the place where a
// table's files live, with stores for the local disk and for memory.
package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"
)

var (
	// ErrNotFound means that an object is certainly absent. It is fs.ErrNotExist.
	ErrNotFound = fs.ErrNotExist
	// ErrExists means that PutIfAbsent found the name taken. It is fs.ErrExist.
	ErrExists = fs.ErrExist
	// ErrNotWritten marks a failed PutIfAbsent that certainly stored nothing,
	// and never will. A failure without this mark may have taken effect.
	ErrNotWritten = errors.New("nothing was written")
	// ErrNotDurable marks a failed PutIfAbsent whose object may be visible, but may
	// not survive a crash.
	ErrNotDurable = errors.New("written but not synced")
)

// Store holds the objects under one root. Names are slash-separated and
// relative to it. A Store is safe for concurrent use.
//
// An object appears whole or not at all, and is durable once the call that
// published it has returned nil.
type Store interface {
	// Open prepares an object for ranged reads, which ctx governs too.
	Open(ctx context.Context, name string) (Object, error)
	// Stat describes an object.
	Stat(ctx context.Context, name string) (Info, error)
	// List returns the objects directly in dir whose base names sort at or
	// after from, in any order. A missing dir is empty.
	List(ctx context.Context, dir, from string) ([]Info, error)
	// Walk visits every object at any depth, in any order, up to the first error. An Info's
	// Name is then the whole name. It follows no link to a folder.
	Walk(ctx context.Context, visit func(Info) error) error
	// Create starts an object that replaces any other of its name on Commit.
	Create(ctx context.Context, name string) (Upload, error)
	// PutIfAbsent stores an object, or fails with ErrExists. Of several callers
	// in any number of processes, at most one succeeds.
	PutIfAbsent(ctx context.Context, name string, data []byte) error
	// Delete removes an object. Removing an absent one is not an error.
	Delete(ctx context.Context, name string) error
}

// Info describes an object.
type Info struct {
	Name    string // the base name, except in Walk
	Size    int64
	ModTime time.Time
}

// Object is an open object. Its ReadAt is safe for concurrent use.
type Object interface {
	io.ReaderAt
	io.Closer
	Info() Info
}

// Upload is an object being written. Exactly one of Commit and Abort ends it.
type Upload interface {
	io.Writer
	// Commit publishes the object.
	Commit() error
	// Abort discards what was written.
	Abort()
}

// ReadAll returns an object's content and description.
func ReadAll(ctx context.Context, store Store, name string) ([]byte, Info, error) {
	object, err := store.Open(ctx, name)
	if err != nil {
		return nil, Info{}, err
	}
	defer object.Close()
	info := object.Info()
	data := make([]byte, info.Size)
	_, err = io.ReadFull(io.NewSectionReader(object, 0, info.Size), data)
	return data, info, err
}

// Put stores an object, replacing any other of its name.
func Put(ctx context.Context, store Store, name string, data []byte) error {
	upload, err := store.Create(ctx, name)
	if err != nil {
		return err
	}
	if _, err := upload.Write(data); err != nil {
		upload.Abort()
		return err
	}
	return upload.Commit()
}

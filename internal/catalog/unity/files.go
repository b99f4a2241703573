package unity

import (
	"context"
	"fmt"
	"time"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/remote"
	"github.com/tarn/tarn/internal/objectstore"
	"github.com/tarn/tarn/storage"
)

// files is a table's folder, reached with the catalog's credentials. Only a
// write asks for the right to write, so one who may just read is not refused.
type files struct {
	storage.Store
	writer storage.Store
}

// newFiles makes no request.
func newFiles(location string, vend vendor) (*files, error) {
	reader, err := openFor(read, location, vend)
	if err != nil {
		return nil, err
	}
	writer, err := openFor(readWrite, location, vend)
	return &files{reader, writer}, err
}

func openFor(operation, location string, vend vendor) (storage.Store, error) {
	url, _ := storage.ParseLocation(location) // what is none has no scheme
	open := objectstore.GrantedOpeners[url.Scheme]
	if open == nil { // there are no credentials for a local disk or HDFS
		return catalog.OpenStore(location)
	}
	grants := remote.NewLease(func(ctx context.Context) (objectstore.Grant, time.Time, error) {
		grant, expires, err := vend(ctx, operation)
		if err == nil && grant == (objectstore.Grant{}) {
			err = errNoGrant
		}
		if err != nil {
			err = fmt.Errorf("getting %s credentials from the catalog: %w", operation, err)
		}
		return grant, expires, err
	})
	return open.Renewing(url, grants.Get, grants.Discard)
}

func (f *files) Create(ctx context.Context, name string) (storage.Upload, error) {
	return f.writer.Create(ctx, name)
}

func (f *files) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	return f.writer.PutIfAbsent(ctx, name, data)
}

func (f *files) Delete(ctx context.Context, names ...string) error {
	return f.writer.Delete(ctx, names...)
}

func (f *files) CheckCommits(ctx context.Context) error {
	if remote, is := f.writer.(storage.Remote); is {
		return remote.CheckCommits(ctx)
	}
	return nil
}

func (f *files) Sync(ctx context.Context, dir string) error {
	if local, lags := f.writer.(storage.Syncer); lags {
		return local.Sync(ctx, dir)
	}
	return nil
}

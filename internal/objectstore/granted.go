package objectstore

import (
	"context"
	"errors"
	"io"

	"github.com/tarn/tarn/storage"
)

// Grant is the temporary credentials that a catalog hands out for one folder.
type Grant struct {
	// KeyID and Secret are S3's.
	KeyID, Secret string
	// Token is S3's session token, Azure's shared access signature or Google's access token.
	Token string
}

// Grants returns the current one. It is called for each request, so that long reads and uploads outlive a grant.
type Grants func(context.Context) (Grant, error)

// ForRequest marks a failure as one that no request followed.
func (g Grants) ForRequest(ctx context.Context) (Grant, error) {
	grant, err := g(ctx)
	if err != nil && ctx.Err() == nil {
		err = &Error{Message: err.Error()}
	}
	return grant, err
}

// GrantedOpener is a storage.Opener that takes no credentials from the environment. Its stores come from New.
type GrantedOpener func(storage.Location, Grants) (storage.Store, error)

// GrantedOpeners are by scheme. The stores' packages add theirs as they start.
var GrantedOpeners = map[string]GrantedOpener{}

// Renewing returns a store that discards a grant which the service denies, as it does one that ends early, and repeats the request once.
func (open GrantedOpener) Renewing(folder storage.Location, grants Grants, discard func(context.Context, Grant)) (storage.Store, error) {
	opened, err := open(folder, grants)
	if s, is := opened.(*store); is {
		s.bucket = &renewing{s.bucket, grants, discard}
	}
	return opened, err
}

type renewing struct {
	bucket  Bucket
	grants  Grants
	discard func(context.Context, Grant)
}

func (r *renewing) do(ctx context.Context, request func() error) error {
	grant, err := r.grants.ForRequest(ctx)
	if err != nil {
		return err
	}
	err = request()
	refused, is := errors.AsType[*Error](err)
	if !is || !refused.Is(storage.ErrDenied) && refused.Code != "ExpiredToken" { // to which S3 gives the status 400
		return err
	}
	r.discard(ctx, grant)
	return request()
}

func (r *renewing) Get(ctx context.Context, key string, offset, length int64) (body io.ReadCloser, info storage.Info, err error) {
	err = r.do(ctx, func() (err error) { body, info, err = r.bucket.Get(ctx, key, offset, length); return err })
	return body, info, err
}

func (r *renewing) Head(ctx context.Context, key string) (info storage.Info, err error) {
	err = r.do(ctx, func() (err error) { info, err = r.bucket.Head(ctx, key); return err })
	return info, err
}

func (r *renewing) List(ctx context.Context, query Query) (page []storage.Info, next string, err error) {
	err = r.do(ctx, func() (err error) { page, next, err = r.bucket.List(ctx, query); return err })
	return page, next, err
}

func (r *renewing) Put(ctx context.Context, key string, data []byte, ifAbsent bool) error {
	return r.do(ctx, func() error { return r.bucket.Put(ctx, key, data, ifAbsent) })
}

func (r *renewing) Delete(ctx context.Context, keys []string) error {
	return r.do(ctx, func() error { return r.bucket.Delete(ctx, keys) })
}

func (r *renewing) Begin(ctx context.Context, key string) (Parts, error) {
	parts := renewingParts{r: r}
	err := r.do(ctx, func() (err error) { parts.parts, err = r.bucket.Begin(ctx, key); return err })
	if err != nil {
		return nil, err
	}
	return parts, nil
}

type renewingParts struct {
	r     *renewing
	parts Parts
}

func (p renewingParts) Put(ctx context.Context, number int, data []byte) error {
	return p.r.do(ctx, func() error { return p.parts.Put(ctx, number, data) })
}

func (p renewingParts) Complete(ctx context.Context, count int) error {
	return p.r.do(ctx, func() error { return p.parts.Complete(ctx, count) })
}

func (p renewingParts) Abort(ctx context.Context) error {
	return p.r.do(ctx, func() error { return p.parts.Abort(ctx) })
}

package unity_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarn/tarn/internal/catalog/unity/unitytest"
	"github.com/tarn/tarn/internal/objectstore"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

// cloud is a bucket that takes only the credentials that it has issued, for their folder, operation and life.
type cloud struct {
	Bucket
	mu       sync.Mutex
	life     time.Duration
	readOnly bool
	valid    map[string]permit // by token
	issued   []string
	denials  int
}

type permit struct {
	url, operation string
	expires        time.Time
}

func (c *cloud) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func (c *cloud) vend(url, operation string) (g unitytest.Grant, allowed bool) {
	c.locked(func() {
		if allowed = !c.readOnly || operation == "READ"; allowed {
			g = unitytest.Grant{KeyID: "id", Secret: "hush", Token: fmt.Sprint("hush", time.Now().UnixNano()), Expires: time.Now().Add(c.life)}
			c.valid[g.Token], c.issued = permit{url, operation, g.Expires}, append(c.issued, operation)
		}
	})
	return g, allowed
}

type grantsKey struct{}

func (c *cloud) admit(ctx context.Context, kind, key string, _ int64, do func() error) error {
	grants, isClient := ctx.Value(grantsKey{}).(objectstore.Grants)
	if !isClient {
		return do()
	}
	g, err := grants.ForRequest(ctx)
	c.locked(func() {
		p, reads := c.valid[g.Token], kind == "get" || kind == "head" || kind == "list"
		if err == nil && (g.KeyID != "id" || g.Secret != "hush" || time.Now().After(p.expires) || !strings.HasPrefix("vend://bucket/"+key, p.url+"/") || !reads && p.operation == "READ") {
			c.denials++
			err = &objectstore.Error{Status: http.StatusForbidden}
		}
	})
	if err != nil {
		return err
	}
	return do()
}

// signed gives each of a client's requests its credentials.
type signed struct {
	*Bucket
	grants objectstore.Grants
}

func (s signed) sign(ctx context.Context) context.Context {
	return context.WithValue(ctx, grantsKey{}, s.grants)
}

func (s signed) Get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, storage.Info, error) {
	return s.Bucket.Get(s.sign(ctx), key, offset, length)
}

func (s signed) Head(ctx context.Context, key string) (storage.Info, error) {
	return s.Bucket.Head(s.sign(ctx), key)
}

func (s signed) List(ctx context.Context, query objectstore.Query) ([]storage.Info, string, error) {
	return s.Bucket.List(s.sign(ctx), query)
}

func (s signed) Put(ctx context.Context, key string, data []byte, ifAbsent bool) error {
	return s.Bucket.Put(s.sign(ctx), key, data, ifAbsent)
}

func (s signed) Delete(ctx context.Context, keys []string) error {
	return s.Bucket.Delete(s.sign(ctx), keys)
}

func (s signed) Begin(ctx context.Context, key string) (objectstore.Parts, error) {
	parts, err := s.Bucket.Begin(s.sign(ctx), key)
	return signedParts{parts, s}, err
}

type signedParts struct {
	objectstore.Parts
	by signed
}

func (p signedParts) Put(ctx context.Context, number int, data []byte) error {
	return p.Parts.Put(p.by.sign(ctx), number, data)
}

func (p signedParts) Complete(ctx context.Context, count int) error {
	return p.Parts.Complete(p.by.sign(ctx), count)
}

// inCloud runs a test on a managed table s.t and on an external one, each with the id 0. Their scheme has no other opener.
func inCloud(t *testing.T, life time.Duration, test func(*testing.T, lake, *cloud)) {
	for kind, location := range map[string]string{"managed": "", "external": "vend://bucket/external"} {
		t.Run(kind, func(t *testing.T) {
			c, traits := &cloud{life: life, valid: map[string]permit{}}, objectstore.Traits{DeleteBatch: 1000, DeletesAtOnce: 1, MostParts: 100}
			c.Hook = c.admit
			objectstore.GrantedOpeners["vend"] = func(l storage.Location, grants objectstore.Grants) (storage.Store, error) {
				return objectstore.New(signed{&c.Bucket, grants}, l, traits), nil
			}
			l := start(t, unitytest.Options{Storage: "vend://bucket", Vend: c.vend, Open: func(url string) (storage.Store, error) {
				return objectstore.New(&c.Bucket, Must(storage.ParseLocation(url)), traits), nil
			}})
			Must(l.Append(Must(l.Target("s.t", location)), 0))
			c.locked(func() { c.issued = nil })
			test(t, l, c)
		})
	}
}

func TestOnlyAWriteAsksForTheRightToWrite(t *testing.T) {
	inCloud(t, time.Hour, func(t *testing.T, l lake, c *cloud) {
		c.locked(func() { c.readOnly = true })
		l.Has("s.t", "0")
		Equal(t, c.issued, []string{"READ"})
		table := l.table()
		_, err := l.Append(table, 1)
		keepsSecret(t, err, "getting READ_WRITE credentials", "Access denied")

		c.locked(func() { c.readOnly = false })
		Must(l.Append(table, 1))
		Must(l.Append(table, 2))
		Equal(t, c.issued, []string{"READ", "READ", "READ_WRITE"})
		Equal(t, c.denials, 0)
	})
}

func TestCredentialsAreRenewedBeforeTheyExpire(t *testing.T) {
	const life = 2 * time.Second
	inCloud(t, life, func(t *testing.T, l lake, c *cloud) {
		// Its first credentials are those of a location or a staged table, which the catalog gives no longer.
		location := ""
		if !l.table().Entry.Managed {
			location = "vend://bucket/another"
		}
		table := Must(l.Target("s.new", location))
		Must(l.Append(table, 1))
		store, data := table.Entry.Store, make([]byte, 20<<20)
		Check(storage.Put(t.Context(), store, "large", data))
		object := Must(store.Open(t.Context(), "large", 0))
		defer object.Close()
		upload := Must(store.Create(t.Context(), "slow"))
		Must(upload.Write(data))
		time.Sleep(life)
		Check(upload.Commit())
		Must(object.ReadAt(data, 0))
		Must(l.Append(table, 2))
		l.Has("s.new", "1", "2")
		Equal(t, c.denials, 0)
	})
}

func TestCredentialsThatEndEarlyAreReplaced(t *testing.T) {
	inCloud(t, time.Hour, func(t *testing.T, l lake, c *cloud) {
		table := l.table()
		Must(l.Append(table, 1))
		c.locked(func() { clear(c.valid) })
		SameSet(t, l.Rows(table.Table), []string{"0", "1"})
		Must(l.Append(table, 2))
		l.Has("s.t", "0", "1", "2")

		upload := Must(table.Entry.Store.Create(t.Context(), "large"))
		Must(upload.Write(make([]byte, objectstore.PartSize+1)))
		c.locked(func() { clear(c.valid) })
		Check(upload.Commit())

		c.locked(func() { c.life = -time.Hour })
		_, err := l.table().Latest(t.Context())
		WantError(t, err, storage.ErrDenied)
	})
}

func TestAnAnswerWithoutCredentialsIsNoReasonToUseOthers(t *testing.T) {
	inCloud(t, time.Hour, func(t *testing.T, l lake, _ *cloud) {
		l.on("credentials", answering(http.StatusOK, "{}"))
		_, err := l.table().Latest(t.Context())
		WantError(t, err, nil, "getting READ credentials", "has none")
		l.on("credentials", answering(http.StatusOK, `{"aws_temp_credentials": "hush", "storage-credentials": "hush"}`))
		_, err = l.table().Latest(t.Context())
		keepsSecret(t, err, "not the JSON")
	})
}

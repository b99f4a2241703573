package spark

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/output"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/sql/spark/connect"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// Send hands over rows that Tarn has read from files of some size.
func (s *Session) Send(ctx context.Context, rows columnar.Stream, size int64) (View, error) {
	if size <= s.UploadLimit && !rows.Schema.Contains(types.Variant) {
		return s.upload(ctx, rows)
	}
	if s.Scratch == nil {
		return View{}, errs.New(errs.ErrUnsupported, "Spark cannot read this input as Tarn does, and it cannot be uploaded since it has a variant or over %s; write it to a table first", literal.ByteSize(s.UploadLimit))
	}
	return s.convert(ctx, rows)
}

// upload sends a part at a time, each well below what a server takes in one message.
func (s *Session) upload(ctx context.Context, rows columnar.Stream) (View, error) {
	const partBytes = 8 << 20
	parts, schema := []string{sparksql.Nothing(rows.Schema)}, rows.Schema.Bare().AsNullable()
	for batches, err := range rows.Parts(partBytes) {
		var data bytes.Buffer
		w := ipc.NewWriter(&data, ipc.WithSchema(schema.ArrowSchema()))
		for _, b := range batches {
			err = cmp.Or(err, w.Write(b.Record(schema.ArrowSchema())))
		}
		name := s.name("upload")
		if err = cmp.Or(err, w.Close()); err == nil {
			err = s.execute(ctx, connect.Local(data.Bytes()).View(name), nil)
		}
		if parts = append(parts, "SELECT * FROM "+name); err != nil {
			return View{}, err
		}
	}
	name, err := s.View(ctx, "input", strings.Join(parts, "\nUNION ALL "))
	return View{name, schema}, err
}

// convert leaves the rows as Parquet. If Tarn is killed, a vacuum takes that file for one of a failed write.
func (s *Session) convert(ctx context.Context, rows columnar.Stream) (View, error) {
	e, name, schema := s.Scratch, "part-"+uuid.NewString()+".parquet", rows.Schema.Bare().AsNullable()
	stored := protocol.StorableType(schema)
	rows, err := write.Convert(rows, stored, e.Zone)
	if err != nil {
		return View{}, err
	}
	folders := missingFolders(e.Root)
	s.cleanUps = append(s.cleanUps, func(ctx context.Context) {
		e.DeleteLeftovers(ctx, []string{name})
		for _, folder := range folders {
			_ = os.Remove(folder) // which leaves one that has a table by now
		}
	})
	upload, err := e.Store.Create(ctx, name)
	if err != nil {
		return View{}, err
	}
	if err := output.Write(ctx, upload, rows, output.Options{Format: "parquet", Zone: e.Zone, Pool: e.Pool}); err != nil {
		upload.Abort()
		return View{}, err
	}
	if err := upload.Commit(); err != nil {
		return View{}, err
	}
	files, err := s.files(ctx, "parquet", sparksql.Columns(stored), []string{pathOf(e) + "/" + name})
	if err != nil {
		return View{}, err
	}
	view, err := s.View(ctx, "input", "SELECT "+sparksql.As(withVoids("", schema), schema.Names())+" FROM "+files)
	return View{view, schema}, err
}

// missingFolders returns those on a local path that do not exist yet, the deepest first.
func missingFolders(path string) (folders []string) {
	for ; path != "" && path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		folders = append(folders, path)
	}
	return folders
}

// withVoids returns the fields of rows that were stored with text in the place of VOID.
func withVoids(of string, schema *types.Type) []string {
	return sparksql.ConvertRow(of, protocol.StorableType(schema), schema)
}

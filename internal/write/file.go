package write

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// dataFile is a file being written.
type dataFile struct {
	name    string
	upload  storage.Upload
	parquet *parquetio.Writer
}

var codecSuffixes = map[string]string{"snappy": ".snappy", "zstd": ".zstd", "gzip": ".gz", "lz4": ".lz4hadoop", "lz4_raw": ".lz4raw"}

// store appends a row group, which may be nil, and finishes the file if it is the last or the file is large enough.
func (w *Writer) store(p *partition, group *parquetio.RowGroup, last bool) (err error) {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	if group != nil && p.file == nil {
		if p.file, err = w.begin(p); err != nil {
			return fmt.Errorf("creating a data file: %w", err)
		}
	}
	file := p.file
	if group != nil {
		err = file.parquet.Append(group)
	}
	if err == nil && file != nil && (last || file.parquet.Size() >= w.fileBytes) {
		err = w.finish(p)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", file.name, err)
	}
	return nil
}

func (w *Writer) begin(p *partition) (*dataFile, error) {
	prefix := p.folder + "part"
	if w.changes {
		prefix = "_change_data/" + p.folder + "cdc"
	}
	name := fmt.Sprintf("%s-%05d-%s-c000%s.parquet", prefix, len(p.finished), uuid.NewString(), codecSuffixes[w.table.Codec()])
	upload, err := w.env.Store.Create(w.ctx, name)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.names = append(w.names, name)
	return &dataFile{name: name, upload: upload, parquet: w.layout.NewWriter(upload)}, nil
}

func (w *Writer) finish(p *partition) error {
	file := p.file
	if err := file.parquet.Close(); err != nil {
		return err
	}
	p.file = nil
	if err := file.upload.Commit(); err != nil {
		return err
	}
	var columns []protocol.ColumnStats
	for _, c := range file.parquet.Stats() { // both lists are in the schema's order
		if len(columns) < len(w.indexed) && slices.Equal(c.Path, w.indexed[len(columns)].Path) {
			columns = append(columns, c)
		}
	}
	add := &protocol.Add{
		Path: protocol.EncodePath(file.name), PartitionValues: p.values, Size: file.parquet.Size(),
		ModificationTime: time.Now().UnixMilli(), DataChange: true, Stats: new(protocol.EncodeStats(file.parquet.Rows(), columns)),
		Tags: p.tags, ClusteringProvider: p.provider,
	}
	if slices.ContainsFunc(columns, func(c protocol.ColumnStats) bool { return c.Type.Kind.IsFloat() }) {
		add.Tags = map[string]*string{protocol.NaNAwareTag: new("true")}
		maps.Copy(add.Tags, p.tags)
	}
	p.finished = append(p.finished, add)
	return nil
}

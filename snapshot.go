package tarn

import (
	"context"
	"maps"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
)

// Snapshot is a table at one version. It never changes, and is safe for concurrent use.
type Snapshot struct {
	table *Table
	log   *deltalog.Snapshot
}

func (s *Snapshot) scanner() scan.Scanner {
	return scan.Scanner{Env: s.table.dml.Env, Table: s.log.Definition}
}

// Version returns the snapshot's version.
func (s *Snapshot) Version() int64 { return s.log.Version }

// Schema returns the table's columns, partition columns included.
func (s *Snapshot) Schema() *arrow.Schema { return s.log.Schema.ArrowSchema() }

// TxnVersion returns the version that an application last recorded with a [Txn], if it has recorded any.
func (s *Snapshot) TxnVersion(app string) (version int64, ok bool) { return s.log.TxnVersion(app) }

// Description is a summary of a table at one version.
type Description struct {
	ID, Name, Comment string
	Created           time.Time // zero if the table does not say
	PartitionBy       []string
	Properties        map[string]string
	// ReaderVersion, WriterVersion and Features are what the Delta protocol demands of other engines.
	ReaderVersion, WriterVersion int
	Features                     []string
	Files                        int
	Rows, Bytes                  int64
}

// Describe summarises the table. It reads the log, and the footers of any files for which that has no row count.
func (s *Snapshot) Describe(ctx context.Context) (*Description, error) {
	files, err := s.log.Files(ctx)
	if err != nil {
		return nil, s.table.fail("describe", err)
	}
	m, p := s.log.Metadata, s.log.Protocol
	d := &Description{
		ID: m.ID, Name: *orDefault(m.Name), Comment: *orDefault(m.Description),
		PartitionBy: s.log.PartitionSchema().Names(), Properties: map[string]string{},
		ReaderVersion: int(p.MinReaderVersion), WriterVersion: int(p.MinWriterVersion), Features: p.Features(), Files: len(files),
	}
	maps.Copy(d.Properties, m.Configuration)
	if m.CreatedTime != nil {
		d.Created = time.UnixMilli(*m.CreatedTime).UTC()
	}
	for _, file := range files {
		d.Bytes += file.Size
	}
	if d.Rows, err = s.scanner().CountRows(ctx, files); err != nil {
		return nil, s.table.fail("describe", err)
	}
	return d, nil
}

// File is one of a snapshot's data files.
type File struct {
	Path     string // relative to the table
	Bytes    int64
	Rows     int64 // -1 if the log does not say
	Modified time.Time
	// Partition holds the partition values as the log spells them. Those that are NULL are left out.
	Partition map[string]string
}

// Files lists the snapshot's data files, oldest first.
func (s *Snapshot) Files(ctx context.Context) ([]File, error) {
	adds, err := s.log.Files(ctx)
	if err != nil {
		return nil, s.table.fail("describe", err)
	}
	files, stats := make([]File, len(adds)), protocol.NewStatsReader(nil)
	for i, add := range adds {
		files[i] = File{add.Key().Path, add.Size, stats.Read(add, nil), time.UnixMilli(add.ModificationTime).UTC(), map[string]string{}}
		for column, text := range add.PartitionValues {
			if text != nil && *text != "" {
				files[i].Partition[column] = *text
			}
		}
	}
	return files, nil
}

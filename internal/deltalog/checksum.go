package deltalog

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// Totals sum up a version's live files.
type Totals struct {
	Bytes int64 `json:"tableSizeBytes"`
	Files int64 `json:"numFiles"`
}

// Add counts files in, or with a sign of -1, out.
func (t *Totals) Add(files []*protocol.Add, sign int64) {
	for _, file := range files {
		t.Bytes, t.Files = t.Bytes+sign*file.Size, t.Files+sign
	}
}

// checksum is the content of a version's .crc file, by which other engines check a table and open it quickly.
type checksum struct {
	TxnID string `json:"txnId,omitzero"`
	Totals
	NumMetadata       int                        `json:"numMetadata"`
	NumProtocol       int                        `json:"numProtocol"`
	InCommitTimestamp *int64                     `json:"inCommitTimestampOpt,omitzero"`
	Txns              []*protocol.Txn            `json:"setTransactions,omitzero"`
	Domains           []*protocol.DomainMetadata `json:"domainMetadata,omitzero"`
	Metadata          *protocol.Metadata         `json:"metadata"`
	Protocol          *protocol.Protocol         `json:"protocol"`
}

// maxListedTxns keeps the file small. Without the list, readers get it from the log.
const maxListedTxns = 100

func checksumName(version int64) string {
	return protocol.LogFolder + "/" + versionPrefix(version) + ".crc"
}

// WriteChecksum records a version that this process has committed.
func (l *Log) WriteChecksum(ctx context.Context, s *Snapshot, totals Totals) error {
	s.files.totals.Store(&totals)
	c := checksum{
		TxnID: s.info.TxnID, Totals: totals, NumMetadata: 1, NumProtocol: 1, InCommitTimestamp: s.info.InCommitTimestamp,
		Txns: []*protocol.Txn{}, Domains: []*protocol.DomainMetadata{}, Protocol: s.Protocol,
	}
	for _, action := range s.headerActions() {
		switch {
		case action.Metadata != nil:
			c.Metadata = action.Metadata
		case action.Txn != nil:
			c.Txns = append(c.Txns, action.Txn)
		case action.DomainMetadata != nil:
			c.Domains = append(c.Domains, action.DomainMetadata)
		}
	}
	if len(c.Txns) > maxListedTxns || s.TxnsExpire() {
		c.Txns = nil
	}
	data, err := json.Marshal(c, json.Deterministic(true))
	if err == nil {
		err = l.env.Store.PutIfAbsent(ctx, checksumName(s.Version), append(data, '\n'))
	}
	if errors.Is(err, storage.ErrExists) {
		return nil
	}
	return err
}

// CountedTotals returns a version's totals if its files are at hand.
func (s *Snapshot) CountedTotals() (totals Totals, known bool) {
	state := s.files.loaded.Load()
	if state != nil {
		totals.Add(state.live, 1)
	}
	return totals, state != nil
}

// Totals returns those of a version, which may be nil, unless that would take reading its list of files.
func (s *Snapshot) Totals(ctx context.Context) (Totals, bool) {
	if s == nil {
		return Totals{}, true
	}
	if totals := s.files.totals.Load(); totals != nil {
		return *totals, true
	}
	if totals, known := s.CountedTotals(); known {
		return totals, true
	}
	last := checksum{Totals: Totals{-1, -1}}
	data, _, err := storage.ReadAll(ctx, s.log.env.Store, checksumName(s.Version))
	// A file may be left over from a table that was here before.
	known := err == nil && json.Unmarshal(data, &last) == nil && min(last.Bytes, last.Files) >= 0 && last.Metadata != nil &&
		last.Metadata.ID == s.Metadata.ID && (s.info == nil || last.TxnID == "" || last.TxnID == s.info.TxnID)
	return last.Totals, known
}

// keptChecksums is how many of the newest versions keep theirs.
const keptChecksums = 1000

// ThinChecksums, at a checkpoint, deletes those that have grown old since the last. They would make up half of a long log's listing.
func (l *Log) ThinChecksums(ctx context.Context, s *Snapshot) {
	var names []string
	for age := range min(s.CheckpointInterval(), s.Version-keptChecksums+1) {
		names = append(names, checksumName(s.Version-keptChecksums-age))
	}
	if permits, _ := l.env.Permits(ctx, env.CleaningLog); permits { // without an answer they just stay
		l.env.DeleteLeftovers(ctx, names)
	}
}

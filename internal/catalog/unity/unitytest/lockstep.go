package unitytest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn/tarn/storage"
)

const stagedDir = "_delta_log/_staged_commits/"

func published(version int64) string { return fmt.Sprintf("_delta_log/%020d.json", version) }

func text(value any) string {
	encoded, _ := json.Marshal(value) // all values here came from JSON
	return string(encoded)
}

func (s *Server) read(t *table, name string) ([]byte, error) {
	store, err := s.Open(t.Location)
	if err != nil {
		return nil, err
	}
	data, _, err := storage.ReadAll(context.Background(), store, name)
	return data, err
}

// forget drops the commits up to a version, which must all have been published.
func (s *Server) forget(t *table, version int64) *failure {
	if version > t.latest {
		return s.broken("version %d is reported as published, and is not ratified", version)
	}
	for len(t.commits) > 0 && t.commits[0].Version <= version {
		staged, _ := s.read(t, stagedDir+t.commits[0].File)
		if copied, err := s.read(t, published(t.commits[0].Version)); err != nil || !bytes.Equal(staged, copied) {
			return s.broken("version %d is reported as published, and is not: %v", t.commits[0].Version, err)
		}
		t.commits = t.commits[1:]
	}
	return nil
}

type action struct {
	CommitInfo *struct {
		InCommitTimestamp int64
		TxnID             string
	}
	Protocol *struct{ WriterFeatures []string }
	MetaData *struct {
		Description, SchemaString string
		PartitionColumns          []string
		Configuration             map[string]string
	}
	DomainMetadata *struct {
		Domain, Configuration string
		Removed               bool
	}
}

// view is what the catalog and the log must agree on.
type view struct {
	Schema     any
	Partitions []string
	Comment    string
	Properties map[string]string
}

func (t *table) view() view {
	if t == nil {
		return view{Properties: map[string]string{}}
	}
	return view{t.schema(), t.partitions(), t.Comment, maps.Clone(t.Properties)}
}

// checkCommit makes sure that a commit's file is as announced, and changes the table just as the request does.
func (s *Server) checkCommit(after, before *table, name string, c commit) *failure {
	data, err := s.read(after, name)
	if err != nil || before != nil && int64(len(data)) != c.Size {
		return s.broken("%s does not have %d bytes: %v", name, c.Size, err)
	}
	logged := before.view()
	for i, line := range slices.Collect(bytes.Lines(data)) {
		var a action
		if err := json.Unmarshal(line, &a); err != nil {
			return s.broken("%s: %v", name, err)
		}
		if info := a.CommitInfo; i == 0 && (info == nil || info.TxnID == "" || info.InCommitTimestamp != c.Timestamp || before != nil && c.Timestamp <= before.timestamp) {
			return s.broken("%s does not start with a txnId and the later timestamp %d", name, c.Timestamp)
		}
		logged.apply(a)
	}
	if text(logged) != text(after.view()) {
		return s.broken("after %s the log has\n%s\nand the catalog\n%s", name, text(logged), text(after.view()))
	}
	return nil
}

func (v *view) apply(a action) {
	if m := a.MetaData; m != nil {
		v.Schema, v.Partitions, v.Comment = nil, m.PartitionColumns, m.Description
		_ = json.Unmarshal([]byte(m.SchemaString), &v.Schema) // none differs from the catalog's
		maps.DeleteFunc(v.Properties, func(key, _ string) bool { return !isDerived(key) })
		maps.Copy(v.Properties, m.Configuration)
	}
	if a.Protocol != nil {
		maps.DeleteFunc(v.Properties, func(key, _ string) bool { return strings.HasPrefix(key, "delta.feature.") })
		for _, feature := range a.Protocol.WriterFeatures {
			v.Properties["delta.feature."+feature] = "supported"
		}
	}
	if d := a.DomainMetadata; d != nil && domainKeys[d.Domain] != "" {
		var configuration map[string]json.RawMessage
		_ = json.Unmarshal([]byte(d.Configuration), &configuration) // as above
		key := domainKeys[d.Domain]
		if v.Properties[key] = string(configuration[strings.TrimPrefix(key, d.Domain+".")]); d.Removed {
			delete(v.Properties, key)
		}
	}
}

package protocol_test

import (
	"cmp"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/tarn/tarn/internal/protocol"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

const seedSchema = `{"type":"struct","fields":[
{"name":"id","type":"long","nullable":false,"metadata":{"delta.columnMapping.id":1,"delta.columnMapping.physicalName":"a","delta.identity.start":1,"delta.identity.step":2}},
{"name":"p","type":"decimal(5,2)","nullable":true,"metadata":{"delta.columnMapping.id":2,"delta.columnMapping.physicalName":"b","delta.typeChanges":[{"fromType":"decimal(4,1)","toType":"decimal(5,2)"}]}},
{"name":"s","type":{"type":"struct","fields":[{"name":"t","type":"timestamp","nullable":true,"metadata":{"delta.columnMapping.id":4,"delta.columnMapping.physicalName":"d"}},
{"name":"m","type":{"type":"map","keyType":"string","valueType":"variant","valueContainsNull":true},"nullable":true,"metadata":{"delta.columnMapping.id":5,"delta.columnMapping.physicalName":"e"}}]},
"nullable":true,"metadata":{"delta.columnMapping.id":3,"delta.columnMapping.physicalName":"c","__CHAR_VARCHAR_TYPE_STRING":"struct<t:timestamp,m:map<char(2),variant>>"}}]}`

const seedStats = `{"numRecords":2,"minValues":{"a":1,"b":1e-2,"c":{"d":"2024-01-01T00:00:00.000Z"}},"maxValues":{"a":3},"nullCount":{"c":{"d":0,"e":2}}}`

const seedCommit = `{"commitInfo":{"inCommitTimestamp":1,"operationParameters":{"a":[1]},"tags":{"b":"c"}}}
{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["columnMapping"],"writerFeatures":["columnMapping","rowTracking"]}}
{"metaData":{"id":"x","format":{"provider":"parquet"},"partitionColumns":["p"],"configuration":{"delta.columnMapping.mode":"name","delta.dataSkippingStatsColumns":"id,s.t","delta.deletedFileRetentionDuration":"interval 1 week"}}}
{"add":{"path":"file:///b=1.5/a%20b","partitionValues":{"b":"1.5"},"size":1,"deletionVector":{"storageType":"u","pathOrInlineDv":"x","offset":1},"baseRowId":0}}
{"remove":{"path":"x"}}
{"cdc":{"path":"y"}}
{"txn":{"appId":"a","version":1}}
{"domainMetadata":{"domain":"delta.clustering","configuration":"{\"clusteringColumns\":[[\"c\",\"d\"]]}"}}`

// The schema and statistics are inputs of their own, since within a commit they are escaped twice over.
func FuzzActions(f *testing.F) {
	f.Add([]byte(seedCommit), seedSchema, seedStats)
	f.Fuzz(func(t *testing.T, commit []byte, schema, stats string) {
		Bounded(t, func() error {
			actions, err := protocol.DecodeCommit(commit)
			if err != nil {
				return err
			}
			Equal(t, len(Must(protocol.DecodeCommit(Must(protocol.EncodeCommit(actions))))), len(actions))
			var state protocol.Action
			for _, a := range actions {
				state = protocol.Action{
					Protocol: cmp.Or(a.Protocol, state.Protocol), Metadata: cmp.Or(a.Metadata, state.Metadata),
					Add: cmp.Or(a.Add, state.Add), DomainMetadata: cmp.Or(a.DomainMetadata, state.DomainMetadata),
				}
			}
			if state.Protocol == nil || state.Metadata == nil || state.Add == nil {
				return nil
			}
			state.Metadata.SchemaString, state.Add.Stats = schema, &stats
			return use(state)
		})
	})
}

// use does with the actions what reads and writes would.
func use(state protocol.Action) error {
	d, err := protocol.Define(state.Protocol, state.Metadata)
	if err != nil {
		return err
	}
	var refs []protocol.ColumnRef
	d.Schema.Walk(func(path []string, f types.Field) {
		refs = append(refs, protocol.ColumnRef{Path: slices.Clone(path), Type: f.Type})
	})
	d.StatsReader(refs).Read(state.Add, make([]types.Range, len(refs)))
	state.Add.Key()
	d.TombstoneRetention()
	for _, column := range d.PartitionSchema().Fields {
		_, valueErr := state.Add.PartitionValues.Get(column, time.UTC)
		err = errors.Join(err, valueErr)
	}
	clustering, clusteringErr := protocol.ClusteringColumns(state.DomainMetadata)
	for _, section := range d.StatsSchema(clustering).Fields {
		for _, cell := range section.Type.Fields {
			protocol.ParseCells(*state.Add.Stats).Within(section.Name).Value(cell.Name, cell.Type)
		}
	}
	_, _, applyErr := d.Apply(d.Unchanged())
	return errors.Join(err, clusteringErr, d.CheckClustering(clustering), applyErr)
}

package pipeline_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// splitStream serves a shard that has been closed, and its child. Each has one record, whose data is {"n":1} or {"n":2}.
func splitStream(t *testing.T) string {
	const hashes = `"HashKeyRange":{"StartingHashKey":"0","EndingHashKey":"340282366920938463463374607431768211455"}`
	now := time.Now().Unix()
	record := func(sequence int, data string) string {
		return fmt.Sprintf(`"Records":[{"SequenceNumber":"%d","PartitionKey":"k","Data":%q,"ApproximateArrivalTimestamp":%d}]`, sequence, data, now-int64(sequence))
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in struct{ ShardID, ShardIterator string }
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			t.Error(err)
		}
		_, call, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		fmt.Fprint(w, map[string]string{
			"DescribeStreamSummary": fmt.Sprintf(`{"StreamDescriptionSummary":{"StreamARN":"s","StreamCreationTimestamp":%d,"RetentionPeriodHours":24}}`, now-60),
			"ListShards": `{"Shards":[{"ShardId":"shardId-0","SequenceNumberRange":{"EndingSequenceNumber":"1"},` + hashes + `},` +
				`{"ShardId":"shardId-1","ParentShardId":"shardId-0",` + hashes + `}]}`,
			"GetShardIterator":    `{"ShardIterator":"` + in.ShardID + `"}`,
			"GetRecordsshardId-0": `{` + record(1, "eyJuIjoxfQ==") + `}`,
			"GetRecordsshardId-1": `{` + record(2, "eyJuIjoyfQ==") + `,"NextShardIterator":"Tip"}`,
			"GetRecordsTip":       `{"Records":[],"NextShardIterator":"Tip"}`,
		}[call+in.ShardIterator])
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// readKinesis returns the start of a call that reads a splitStream.
func readKinesis(t *testing.T) string {
	t.Setenv("AWS_ACCESS_KEY_ID", "test")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	return "STREAM read_kinesis(streamName => 's', region => 'eu-west-1', endpoint => '" + splitStream(t) + "'"
}

func TestAPipelineReadsKinesisParentsFirst(t *testing.T) {
	from := readKinesis(t)
	w := workbench{}.start(t, "CREATE STREAMING TABLE raw AS SELECT shardId, sequenceNumber, CAST(data AS STRING) v FROM "+from+");"+
		"CREATE STREAMING TABLE ordered AS SELECT n, _change.sequence.arrival FROM "+from+", format => 'json', key => 'n')")
	for range 2 {
		w.run()
		w.equals("raw", `VALUES ('shardId-0', '1', '{"n":1}'), ('shardId-1', '2', '{"n":2}')`)
		w.equals("ordered", "VALUES (1, 1), (2, 2)")
	}
}

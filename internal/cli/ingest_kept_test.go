//go:build cgo

package cli

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/testkit/topic"
)

var keep = flag.String("keep", "", "a new zip file for what this release stores of its streams")

// keptTopic has the messages that each kept state has taken, so they must never change.
func keptTopic(t *testing.T) *intake {
	t.Chdir(t.TempDir())
	in := &intake{Topic: topic.New(t, 2), t: t}
	in.Produce(event(0, "c", 10, `{"id":1,"v":"a"}`), event(1, "c", 11, `{"id":2,"v":"b"}`), event(0, "u", 20, `{"id":1,"v":"c"}`), event(1, "d", 30, `{"id":2}`))
	in.Produce(&kgo.Record{Partition: 1, Value: []byte("{")})
	return in
}

func (in *intake) topicID() string {
	return base64.RawURLEncoding.EncodeToString(in.TopicInfo(topic.Name).TopicID[:])
}

func (in *intake) drainEachWay() {
	for table, flags := range map[string][]string{"log": nil, "mirror": {"--debezium"}, "history": {"--debezium", "--scd2"}} {
		in.table = table
		in.drain(append(flags, "--on-bad-row=quarantine")...)
	}
	in.tarn("pipeline", "run", "feed", "--var", "servers="+in.Servers)
	in.table = ""
}

func TestKeepStreams(t *testing.T) {
	if *keep == "" {
		t.Skip("-keep has it write the state of a new format")
	}
	file := Must(os.OpenFile(*keep, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666))
	in := keptTopic(t)
	Check(errors.Join(os.Mkdir("feed", 0o777),
		os.WriteFile("topic_id", []byte(in.topicID()), 0o666),
		os.WriteFile("feed/pipeline.yml", []byte("name: feed\nstorage: lake\nvariables: {servers: ''}\n"), 0o666),
		os.WriteFile("feed/feed.sql", []byte(`CREATE STREAMING TABLE events AS SELECT * FROM STREAM
  read_kafka(bootstrapServers => '${servers}', subscribe => 'events', debezium => true, onBadRow => 'quarantine');
CREATE STREAMING TABLE mirror;
CREATE FLOW apply AS AUTO CDC INTO mirror FROM STREAM events KEYS (id) SEQUENCE BY _change.sequence;
`), 0o666)))
	in.drainEachWay()
	archive := zip.NewWriter(file)
	Check(errors.Join(archive.AddFS(os.DirFS(".")), archive.Close(), file.Close()))
}

// unpack fills the working folder. A broker draws its topic's id at random, so the records are given this one's.
func (in *intake) unpack(name string) {
	archive := Must(zip.OpenReader(name))
	defer archive.Close()
	Check(os.CopyFS(".", archive))
	keptID := Must(os.ReadFile("topic_id"))
	Check(filepath.WalkDir(".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".json") {
			return err
		}
		return os.WriteFile(name, bytes.ReplaceAll(Must(os.ReadFile(name)), keptID, []byte(in.topicID())), 0o666)
	}))
}

func TestAStreamOfAnEarlierReleaseGoesOnWhereItWas(t *testing.T) {
	archives := Must(filepath.Glob(Must(filepath.Abs("../../release/testdata/streams-*.zip"))))
	Equal(t, len(archives) > 0, true)
	for _, name := range archives {
		t.Run(filepath.Base(name), func(t *testing.T) {
			in := keptTopic(t)
			in.unpack(name)
			// Were the state to start again, the first messages would now be missed.
			Check(errors.Join(in.DeleteRecords(topic.Name, 0, 2), in.DeleteRecords(topic.Name, 1, 3)))
			// The first two are older than what their keys have had, which only the state remembers.
			in.Produce(event(0, "c", 10, `{"id":1,"v":"a"}`), event(1, "c", 11, `{"id":2,"v":"b"}`), event(0, "c", 40, `{"id":3,"v":"d"}`))
			in.drainEachWay()

			SameSet(t, strings.Fields(in.tarn("sql", "SELECT source.lsn FROM delta.`log`"))[1:], []string{"10", "10", "11", "11", "20", "30", "40"})
			current := []string{`{"id":1,"v":"c"}`, `{"id":3,"v":"d"}`}
			SameSet(t, in.rows("mirror"), current)
			SameSet(t, in.rows("feed/lake/mirror"), current)
			SameSet(t, in.rows("history", "--columns=id,v", "--where=__END_AT IS NULL"), current)
			SameSet(t, in.rows("history", "--columns=id,v", "--where=__END_AT IS NOT NULL"), []string{`{"id":1,"v":"a"}`, `{"id":2,"v":"b"}`})
			for _, table := range []string{"log_quarantine", "mirror_quarantine", "history_quarantine", "feed/lake/events_bad_rows"} {
				SameSet(t, in.rows(table, "--columns=partition,offset"), []string{`{"partition":1,"offset":2}`})
			}
		})
	}
}

package cli

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/testkit/registry"
	"github.com/tarn/tarn/internal/testkit/topic"
)

const unavailable = `"__debezium_unavailable_value"`

// event returns one of PostgreSQL's connector, without a schema. The row is that before a delete, and otherwise that after.
func event(partition int32, op string, lsn int, row string) *kgo.Record {
	r, images := &kgo.Record{Partition: partition}, `"before":null,"after":`+cmp.Or(row, "null")
	if op == "d" {
		images = `"after":null,"before":` + row
	}
	if id := regexp.MustCompile(`"id":\d+`).FindString(row); id != "" {
		r.Key = []byte("{" + id + "}")
	}
	r.Value = fmt.Appendf(nil, `{%s,"source":{"connector":"postgresql","ts_ms":1000,"table":"t","lsn":%d},"op":%q}`, images, lsn, op)
	return r
}

func withHeader(r *kgo.Record, name string) *kgo.Record {
	r.Headers = []kgo.RecordHeader{{Key: "__debezium." + name, Value: []byte("{}")}}
	return r
}

// inEveryBatching sends the records all at once, and then one at a time.
func inEveryBatching(t *testing.T, flags []string, records func() []*kgo.Record, want ...string) {
	t.Helper()
	for _, size := range []int{100, 1} {
		in := newIntake(t, 2, append(flags, "--debezium")...)
		for some := range slices.Chunk(records(), size) {
			in.Produce(some...)
			in.drain()
		}
		in.has(want...)
	}
}

func TestUnchangedLargeColumnsKeepTheirValues(t *testing.T) {
	t.Parallel()
	const marked = `"t":` + unavailable + `,"b":"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==","ts":[` + unavailable + `],"us":["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],` +
		`"ns":[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]}`
	const own = `"t":"x","b":"AQ==","ts":["y"],"us":["z"],"ns":[95]}`
	inEveryBatching(t, []string{"--schema=id INT, n INT, t STRING, b BINARY"}, func() []*kgo.Record {
		return []*kgo.Record{
			event(0, "c", 1, `{"id":1,"n":0,`+own), event(0, "u", 2, `{"id":1,"n":1,`+marked), event(0, "u", 3, `{"id":1,"n":2,`+marked),
			event(0, "c", 4, `{"id":2,"n":0,`+own), event(0, "u", 5, `{"id":2,"n":1,"t":null}`), event(0, "u", 6, `{"id":2,"n":2,`+marked),
			event(0, "c", 7, `{"id":3,"t":`+unavailable+`}`), // a user's own text
		}
	}, `{"id":1,"n":2,`+own, `{"id":2,"n":2,"t":null,"b":null,"ts":null,"us":null,"ns":null}`, `{"id":3,"n":null,"t":`+unavailable+`,"b":null,"ts":null,"us":null,"ns":null}`)
}

func TestAnUnchangedColumnOfAnUnknownRowStopsTheMirror(t *testing.T) {
	t.Parallel()
	in := newIntake(t, 1, "--debezium")
	in.Produce(event(0, "u", 1, `{"id":1,"t":`+unavailable+`}`))
	in.fails("the row with id = 1 leaves t as it was, and its earlier value is not known")
	Equal(t, strings.Contains(in.drain("--on-bad-row=quarantine"), "so it is NULL"), true)
	in.has(`{"id":1,"t":null}`)
}

func TestTheLogOrdersAKeysChanges(t *testing.T) {
	t.Parallel()
	inEveryBatching(t, nil, func() []*kgo.Record {
		return []*kgo.Record{
			event(0, "r", 50, `{"id":1,"v":"snapshot"}`), event(0, "u", 40, `{"id":1,"v":"begun before the snapshot"}`),
			event(0, "c", 60, `{"id":2,"v":"a"}`), event(0, "d", 61, `{"id":2}`), event(0, "c", 62, `{"id":2,"v":"b"}`),
			event(0, "c", 60, `{"id":2,"v":"a"}`), event(0, "d", 61, `{"id":2}`), // sent again
			event(1, "u", 70, `{"id":3,"v":"new"}`), event(0, "r", 50, `{"id":3,"v":"late snapshot"}`), event(0, "u", 65, `{"id":3,"v":"overtaken"}`),
			event(0, "c", 80, `{"id":4,"v":"old"}`), event(0, "r", 90, `{"id":4,"v":"second snapshot"}`),
		}
	}, `{"id":1,"v":"begun before the snapshot"}`, `{"id":2,"v":"b"}`, `{"id":3,"v":"new"}`, `{"id":4,"v":"second snapshot"}`)
}

func TestTheManualsPipelineMirrorsATopic(t *testing.T) {
	t.Parallel()
	in, dir := newIntake(t, 1), t.TempDir()
	script := strings.NewReplacer("broker:9092", in.Servers, "shop.orders", topic.Name).Replace(blocksOf(manualPages()["ingest.md"], "sql")[0])
	Check(os.WriteFile(dir+"/pipeline.yml", []byte("name: shop\nstorage: lake"), 0o666))
	Check(os.WriteFile(dir+"/orders.sql", []byte(script), 0o666))
	in.Produce(event(0, "c", 1, `{"id":1,"v":"a"}`), event(0, "c", 2, `{"id":2,"v":"b"}`), event(0, "u", 3, `{"id":1,"v":"c"}`), event(0, "d", 4, `{"id":2}`))
	in.tarn("pipeline", "run", dir)
	in.table = dir + "/lake/orders"
	in.has(`{"id":1,"v":"c"}`)
}

func TestATruncationHoldsAcrossPartitions(t *testing.T) {
	t.Parallel()
	inEveryBatching(t, nil, func() []*kgo.Record {
		return []*kgo.Record{event(0, "t", 1, ""), event(1, "c", 2, `{"id":1}`), event(1, "c", 5, `{"id":2}`), event(0, "t", 4, ""), event(0, "c", 3, `{"id":3}`)}
	}, `{"id":2}`)
}

func TestAChangedKeyTakesItsRowAlong(t *testing.T) {
	t.Parallel()
	in := newIntake(t, 2, "--debezium", "--partition-by=region")
	in.Produce(event(0, "c", 1, `{"id":1,"region":"north","t":"large"}`), event(0, "c", 2, `{"id":9,"region":"south"}`))
	in.drain()
	// The new key's half comes first, and the run must wait for the other. A delete has no partition value.
	in.Produce(withHeader(event(1, "c", 3, `{"id":2,"region":"west","t":`+unavailable+`}`), "oldkey"))
	defer time.AfterFunc(300*time.Millisecond, func() {
		in.Produce(withHeader(event(0, "d", 3, `{"id":1}`), "newkey"), withHeader(&kgo.Record{Key: []byte(`{"id":1}`)}, "newkey"))
	}).Stop()
	in.drain()
	in.Produce(event(0, "d", 4, `{"id":9,"region":null}`))
	in.drain()
	in.has(`{"id":2,"region":"west","t":"large"}`)
}

func TestAMirrorStopsAtWhatItCannotDecode(t *testing.T) {
	t.Parallel()
	in := newIntake(t, 1, "--debezium")
	in.Produce(event(0, "c", 1, `{"id":1}`))
	in.Send(0, `{"id": 2}`)
	in.Produce(event(0, "c", 3, `{"id":3}`))
	for range 2 {
		in.fails("offset 1 .* no envelope of Debezium's")
		in.has(`{"id":1}`)
	}
	in.drain("--on-bad-row=quarantine")
	in.has(`{"id":1}`, `{"id":3}`)
	other := event(0, "c", 4, `{"id":4,"code":1}`)
	other.Key = []byte(`{"code":1}`)
	in.Produce(other)
	in.fails("its key has other columns than id")
}

func TestATableWithoutAKeyIsMirroredByANamedOne(t *testing.T) {
	t.Parallel()
	in := newIntake(t, 1, "--debezium")
	in.Send(0, `{"after":{"a":1},"op":"c"}`, `{"after":{"a":2},"op":"c"}`, `{"before":{"a":1},"after":{"a":3},"op":"u"}`, `{"before":{"a":2},"after":{"a":2,"b":1},"op":"u"}`)
	in.fails("name them with --key")
	in.drain("--key=a")
	in.has(`{"a":2,"b":1}`, `{"a":3,"b":null}`)
}

func TestAMirrorTakesOverATablesRows(t *testing.T) {
	t.Parallel()
	in := newIntake(t, 1, "--debezium")
	in.tarn("write", in.table, saved(t, "id,n,t\n1,0,a\n2,0,b\n3,0,c\n"))
	in.fails("a history must start empty", "--scd2")
	in.Produce(event(0, "u", 1, `{"id":1,"n":1,"t":`+unavailable+`}`), event(0, "d", 2, `{"id":2}`))
	in.drain()
	in.has(`{"id":1,"n":1,"t":"a"}`, `{"id":3,"n":0,"t":"c"}`)
	in.Produce(event(0, "t", 3, ""))
	in.drain()
	in.has()
	Check(os.RemoveAll(in.table))
	in.fails("t_cdc_state is the state of another source")
}

func TestDebeziumsLogicalTypes(t *testing.T) {
	t.Parallel()
	in := newIntake(t, 1, "--debezium")
	var fields, values []string
	send := func(lsn int, columns ...[4]string) {
		for _, c := range columns {
			fields, values = append(fields, fmt.Sprintf(`{"field":%q,"type":%q%s}`, c[0], c[1], c[2])), append(values, fmt.Sprintf("%q:%s", c[0], c[3]))
		}
		schema := `{"type":"struct","fields":[{"field":"after","type":"struct","fields":[` + strings.Join(fields, ",") + `]}]}`
		in.Produce(&kgo.Record{
			Key:   []byte(`{"schema":{"type":"struct","fields":[{"field":"id","type":"int32"}]},"payload":{"id":1}}`),
			Value: fmt.Appendf(nil, `{"payload":%s,"schema":%s}`, event(0, "c", lsn, "{"+strings.Join(values, ",")+"}").Value, schema),
		})
	}
	named := func(name string) string { return `,"name":"io.debezium.` + name + `"` }
	send(1, [4]string{"id", "int32", "", "1"})
	in.drain()
	send(2,
		[4]string{"amount", "bytes", `,"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2","connect.decimal.precision":"10"}`, `"/x8="`},
		[4]string{"any", "struct", named("data.VariableScaleDecimal") + `,"fields":[{"field":"scale","type":"int32"},{"field":"value","type":"bytes"}]`, `{"scale":3,"value":"AJY="}`},
		[4]string{"day", "int32", named("time.Date"), "18262"},
		[4]string{"clock", "int64", named("time.MicroTime"), "3600000001"},
		[4]string{"wall", "int64", named("time.MicroTimestamp"), "1529507596945104"},
		[4]string{"instant", "string", named("time.ZonedTimestamp"), `"2018-06-20T17:13:16.945104+02:00"`},
		[4]string{"doc", "string", named("data.Json"), `"{\"a\": 1}"`},
		[4]string{"odd", "double", "", `"NaN"`},
		[4]string{"pairs", "map", `,"keys":{"type":"int16"},"values":{"type":"boolean"}`, `[[1,true]]`})
	in.fails("delta.feature.timestampNtz=supported")
	in.drain("--property=delta.feature.timestampNtz=supported")
	Equal(t, in.types(), "STRUCT<id: INT, amount: DECIMAL(10,2), any: STRING, day: DATE, clock: STRING, wall: TIMESTAMP_NTZ, instant: TIMESTAMP, doc: STRING, odd: DOUBLE, pairs: MAP<SMALLINT, BOOLEAN>>")
	in.has(`{"id":1,"amount":-2.25,"any":"0.150","day":"2020-01-01","clock":"01:00:00.000001","wall":"2018-06-20T15:13:16.945104","instant":"2018-06-20T15:13:16.945104Z","doc":"{\"a\": 1}","odd":"NaN","pairs":{"1":true}}`)
}

func TestDeclaredTypesReadDebeziumWithoutASchema(t *testing.T) {
	t.Parallel()
	in := newIntake(t, 1, "--debezium", "--schema=id INT, amount DECIMAL(10,2), day DATE, at TIMESTAMP")
	in.Produce(event(0, "c", 1, `{"id":1,"amount":"/x8=","day":18262,"at":"2020-01-01T00:00:00Z","note":"2020-01-01"}`), event(0, "c", 2, `{"id":2,"amount":"1.50"}`))
	Equal(t, strings.Contains(in.drain(), "the messages have no schema"), true)
	in.has(`{"id":1,"amount":-2.25,"day":"2020-01-01","at":"2020-01-01T00:00:00Z","note":"2020-01-01"}`, `{"id":2,"amount":1.50,"day":null,"at":null,"note":null}`)
	Equal(t, strings.HasSuffix(in.types(), "note: STRING>"), true)
	in.Produce(event(0, "c", 3, `{"id":3,"at":1529507596945}`))
	in.fails("the unit of the time")
}

func TestDebeziumInAvro(t *testing.T) {
	t.Parallel()
	schemas := registry.New(t)
	in := newIntake(t, 1, "--debezium", "--schema-registry", schemas.URL)
	key := schemas.Register(`{"type":"record","name":"Key","fields":[{"name":"id","type":"int"}]}`)
	envelope := schemas.Register(`{"type":"record","name":"Envelope","fields":[
		{"name":"before","type":["null",{"type":"record","name":"Value","fields":[{"name":"id","type":"int"},{"name":"t","type":["null","string"]},
			{"name":"day","type":{"type":"int","connect.name":"io.debezium.time.Date"}}]}]},
		{"name":"after","type":["null","Value"]},
		{"name":"source","type":{"type":"record","name":"Source","fields":[{"name":"file","type":"string"},{"name":"pos","type":"long"}]}},
		{"name":"op","type":"string"}]}`)
	send := func(op, file string, pos, id, day int, text string) {
		value := map[string]any{"before": nil, "after": nil, "op": op, "source": map[string]any{"file": file, "pos": pos}}
		value[map[bool]string{true: "before", false: "after"}[op == "d"]] = map[string]any{"id": id, "t": text, "day": day}
		in.Produce(&kgo.Record{Key: schemas.Encode(key, map[string]any{"id": id}), Value: schemas.Encode(envelope, value)})
	}
	send("c", "bin.000009", 500, 1, 0, "large")
	send("c", "bin.000009", 600, 2, 0, "")
	send("u", "bin.000010", 4, 1, 1, strings.Trim(unavailable, `"`))
	send("d", "bin.000010", 9, 2, 0, "")
	send("c", "bin.000009", 600, 2, 0, "") // sent again
	in.drain()
	in.has(`{"id":1,"t":"large","day":"1970-01-02"}`)
}

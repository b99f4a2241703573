//go:build interop

package interop_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarn/tarn/internal/progress"
	sparkengine "github.com/tarn/tarn/internal/sql/spark"
	. "github.com/tarn/tarn/internal/testkit"
)

// slowRow takes each of its rows 100 ms on a worker.
const slowRow = "SELECT id FROM range(0, %d, 1, 2) WHERE reflect('java.lang.Thread', 'sleep', 100 + 0 * id) IS NOT NULL"

func emptyTable(t *testing.T) (table, insert string) {
	table = t.TempDir()
	onTable(t, table, "CREATE TABLE @ (id BIGINT)")
	return table, "INSERT INTO delta.`" + table + "` "
}

func TestSparkEngineResolvesADroppedConnectionFromTheLog(t *testing.T) {
	onSpark(t)
	run := func(whenSent func(r *relay, table string), patience string) (ending, string) {
		table, insert := emptyTable(t)
		var sent atomic.Int32
		r := &relay{text: "INSERT INTO"}
		r.after = func() {
			sent.Add(1)
			time.Sleep(time.Second)
			whenSent(r, table)
		}
		end := attempt(t, "sql", r.start(t, sharedCluster().address, nil).flag("tarn.reconnect="+patience), insert+fmt.Sprintf(slowRow, 40))
		Equal(t, sent.Load(), 1)
		return end, table
	}
	staysDown := func(r *relay, _ string) { r.refuses.Store(true); r.cut() }

	end, table := run(func(r *relay, _ string) { r.cut() }, "1m")
	end.is(t, 0, "40 rows inserted")
	Equal(t, end.stderr, "")
	Equal(t, writers(t, table), []string{"Spark"})

	end, table = run(staysDown, "15s")
	end.is(t, 0, "40 rows inserted", "the log has the commit")
	Equal(t, writers(t, table), []string{"Spark"})

	end, table = run(staysDown, "1ms")
	end.is(t, 4, "Spark may still make one")
	eventually(t, func() bool { return writers(t, table) != nil })
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it has not happened")
		}
	}
}

func TestSparkEngineCancelsTheJobAtAnInterrupt(t *testing.T) {
	spark, sent := onSpark(t), make(chan bool, 1)
	table, insert := emptyTable(t)
	r := (&relay{text: "INSERT INTO", after: func() { sent <- true }}).start(t, sharedCluster().address, nil)
	process, wait := begin(t, "sql", r.flag(), insert+fmt.Sprintf(slowRow, 20_000))
	<-sent
	time.Sleep(3 * time.Second)
	Check(process.Signal(os.Interrupt))
	wait().is(t, 1, "interrupted")
	// That job would hold both of the cluster's cores for a quarter of an hour.
	attempt(t, "sql", spark, insert+"VALUES (-1)").is(t, 0)
	sameRows(t, "Tarn", tarnRows(t, table), []string{"-1"})
}

func TestSparkEngineReportsItsProgress(t *testing.T) {
	remote := Must(sparkengine.Open(strings.TrimPrefix(onSpark(t), "--engine=")))
	defer remote.Close()
	session, meter, ended := remote.NewSession(time.UTC), &progress.Meter{}, make(chan error)
	defer session.Close()
	go func() {
		_, err := session.Aggregate(progress.With(t.Context(), meter), "("+fmt.Sprintf(slowRow, 100)+")", "sum(id)")
		ended <- err
	}()
	eventually(t, func() bool {
		task := meter.Oldest()
		return task != nil && task.String() == "Spark: 0 of 2 tasks, 0 B read"
	})
	Check(<-ended)
}

func TestSparkEngineSaysWhatItCannotSee(t *testing.T) {
	spark, rows := onSpark(t), saveFile(t, "rows.csv", []byte("id\n1\n"))
	t.Chdir(t.TempDir())
	const here = "/proc/self/cwd/" // which is another folder for the server
	tarn(t, "write", "t", rows)
	attempt(t, "sql", spark, "SELECT * FROM delta.`"+here+"t`").is(t, 1, "cannot see file:"+here+"t as Tarn does")
	attempt(t, "merge", here+"new", rows, "--key", "id", spark).is(t, 1, "cannot see")
	attempt(t, "sql", spark, "CREATE TABLE delta.`"+here+"new` AS SELECT 1 id").is(t, 1, "cannot see")
	Equal(t, Must(filepath.Glob("new/*")), nil)
	attempt(t, "sql", "--engine", "sc://"+freeAddress(), "SELECT 1").is(t, 1, "cannot be reached")
}

func TestSparkEngineTakesTLSAndATokenAndNeedsDelta(t *testing.T) {
	onSpark(t) // before the token is in the environment, where a server would find it too
	plain, id := startCluster("--without-delta", "--token", "s3cret"), newIdentity("spark")
	defer plain.stop()
	secure := new(relay).start(t, plain.address, &id)
	query := func(parameters ...string) ending {
		end := attempt(t, "sql", secure.flag(parameters...), "SELECT 1")
		Equal(t, strings.Contains(end.stderr, "s3cre"), false)
		return end
	}
	query("token=s3cret").is(t, 1, "needs ;use_ssl=true")
	query("use_ssl=true", "token=s3cret").is(t, 1, "SSL_CERT_FILE")
	t.Setenv("SSL_CERT_FILE", id.certificate)
	query("use_ssl=true").is(t, 1, "refuses the caller")
	query("use_ssl=true", "token=s3cres").is(t, 1, "refuses the caller")
	query("use_ssl=true", "token=s3cret").is(t, 1, "has no Delta Lake")

	t.Setenv("SPARK_CONNECT_AUTHENTICATE_TOKEN", "s3cret")
	query("use_ssl=true").is(t, 1, "has no Delta Lake")
	attempt(t, "sql", new(relay).start(t, sharedCluster().address, &id).flag("use_ssl=true"), "SELECT 6 * 7").is(t, 0, "42")
}

const ordersPipeline = `
CREATE STREAMING TABLE clean (CONSTRAINT odd EXPECT (n % 10 > 0) ON VIOLATION QUARANTINE) AS SELECT * FROM STREAM delta.~source~;
CREATE STREAMING TABLE history;
APPLY CHANGES INTO history FROM STREAM clean KEYS (id) SEQUENCE BY seq STORED AS SCD TYPE 2;`

// orders is a pipeline whose batches take long enough to be broken into.
type orders struct {
	copies
	round int
}

func newOrders(t *testing.T) *orders {
	o := &orders{copies: newCopies(t, 2, strings.ReplaceAll(ordersPipeline, "~", "`"))}
	for _, dir := range o.dirs {
		onTable(t, dir+"/source", "CREATE TABLE @ (id BIGINT, seq BIGINT, n BIGINT)")
	}
	return o
}

func (o *orders) add() {
	o.round++
	for _, dir := range o.dirs {
		onTable(o.T, dir+"/source", fmt.Sprintf("INSERT INTO @ SELECT id, %d, id + %[1]d FROM range(5000)", o.round))
	}
}

// whenSent starts a run on a cluster, and calls something a while after it has sent a statement that changes a table.
func (o *orders) whenSent(c cluster, table string, after time.Duration, strike func(*os.Process)) ending {
	sent := make(chan bool, 9)
	r := &relay{text: "/lake/" + table + "` ", after: func() { sent <- true }}
	if strings.HasPrefix(table, "history") { // where the name alone may be that of a reading
		r.text += "t USING"
	} else {
		r.text += "(`id`"
	}
	r.start(o.T, c.address, nil)
	process, wait := begin(o.T, "pipeline", "run", o.dirs[1], r.flag())
	ended := make(chan ending)
	go func() { ended <- wait() }()
	select {
	case early := <-ended:
		o.Fatalf("the run has not changed %s: %v", table, early)
	case <-sent:
	}
	time.Sleep(after)
	strike(process)
	return <-ended
}

func TestSparkEngineLosesAndDoublesNothingWhenTarnIsKilled(t *testing.T) {
	spark, o := onSpark(t), newOrders(t)
	// Spark goes on with the statement, and so races with the run that follows.
	for i, table := range []string{"clean", "clean_quarantine", "history", "history_cdc_state", "clean", "history"} {
		o.add()
		o.whenSent(sharedCluster(), table, time.Duration(i%3)*200*time.Millisecond, func(p *os.Process) { Check(p.Kill()) }).is(t, -1)
		o.run([]string{[]string{spark, embedded, embedded, spark, embedded, spark}[i]})
	}
	o.run([]string{spark})
	Equal(t, len(Must(ReadLines(tarnRows(t, o.dirs[1]+"/lake/history")))), 6*4500)
}

func TestSparkEngineLosesAndDoublesNothingWhenAWorkerIsKilled(t *testing.T) {
	onlyInFullRuns(t)
	c, o := startCluster(), newOrders(t)
	defer c.stop()
	o.add()
	o.run([]string{c.flag()})
	o.add()
	o.whenSent(c, "history", time.Second, func(*os.Process) { c.killWorker("worker0") }).is(t, 0)
	if log := string(Must(os.ReadFile(c.folder + "/driver.log"))); !strings.Contains(log, "Lost executor") {
		t.Error("the driver has not missed the worker")
	}
	o.run([]string{embedded})
	Equal(t, writers(t, o.dirs[1]+"/lake/history"), []string{"Spark", "Spark"})
}

func TestSparkEngineAndStructuredStreamingShareAChangeFeed(t *testing.T) {
	spark, table, seen := onSpark(t), t.TempDir(), t.TempDir()
	onTable(t, table, "CREATE TABLE @ (id BIGINT, n BIGINT) TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.enableDeletionVectors = true)")
	sparkServer.call(t, "follow", args{"table": table, "into": seen, "checkpoint": t.TempDir()})
	model, want := map[int]int{}, []string(nil)
	for round := 1; round <= 40; round++ {
		rows, changes := "id,n,gone\n", []string(nil)
		for id := round; id < round+12; id++ {
			old, had := model[id]
			switch gone := (id+round)%5 == 0; {
			case gone && had:
				delete(model, id)
				changes = append(changes, fmt.Sprintf(`%d|%d|"delete"`, id, old))
			case gone:
			case had:
				model[id], changes = round, append(changes, fmt.Sprintf(`%d|%d|"update_preimage"`, id, old), fmt.Sprintf(`%d|%d|"update_postimage"`, id, round))
			default:
				model[id], changes = round, append(changes, fmt.Sprintf(`%d|%d|"insert"`, id, round))
			}
			rows += fmt.Sprintf("%d,%d,%t\n", id, round, (id+round)%5 == 0)
		}
		engine := map[bool]string{true: spark, false: embedded}[round%10 == 0]
		version := strings.Split(strings.Fields(string(tarn(t, "merge", table, saveFile(t, "in.csv", []byte(rows)), "--key", "id", "--delete-when", "gone", engine, "--format", "csv")))[1], ",")[0]
		for _, change := range changes {
			want = append(want, change+"|"+version)
		}
		if round%15 == 0 {
			tarn(t, "optimize", table)
			eventually(t, func() bool { return len(writers(t, seen)) > round/15 })
		}
	}
	sparkServer.call(t, "finish_streams", args{})
	sameRows(t, "the stream", tarnRows(t, seen), want)
}

//go:build interop

package interop_test

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tarn/tarn/internal/catalog/catalogtest"
	_ "github.com/tarn/tarn/internal/catalog/glue"
	_ "github.com/tarn/tarn/internal/catalog/hive"
	. "github.com/tarn/tarn/internal/testkit"
)

// startHive runs a metastore, by default on an embedded Derby, and returns its URL. The last command is the server, and is given the port.
func startHive(name, classPath string, own map[string]string, commands ...[]string) string {
	address, data := freeAddress(), daemonFolder()
	settings := map[string]string{
		"javax.jdo.option.ConnectionURL": "jdbc:derby:" + data + "/db;create=true", "hive.metastore.warehouse.dir": "file:" + data + "/warehouse",
		"hive.metastore.server.min.threads": "2",
	}
	maps.Copy(settings, own)
	conf := hadoopConfiguration(settings)
	Check(os.Rename(conf+"/hdfs-site.xml", conf+"/hive-site.xml"))
	java := func(arguments ...string) *exec.Cmd {
		options := []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dderby.system.durability=test", "--add-opens=java.base/java.net=ALL-UNNAMED", "-cp", conf + ":" + classPath}
		command := exec.CommandContext(context.Background(), "java", append(options, arguments...)...)
		command.Dir, command.Env = data, append(os.Environ(), "METASTORE_HOME="+tools+"/hive")
		return command
	}
	for _, arguments := range commands[:len(commands)-1] {
		if output, err := java(arguments...).CombinedOutput(); err != nil {
			log.Panicf("%v; run make interop, which installs the servers: %s", err, output)
		}
	}
	runDaemon(name, address, java(append(commands[len(commands)-1], portOf(address))...))
	return "thrift://" + address
}

// hive2 is the server in Spark's own jars.
var hive2 = sync.OnceValue(func() string {
	jars := Must(filepath.Glob(tools + "/venv/lib/*/site-packages/pyspark/jars"))
	return startHive("hive2", strings.Join(jars, "")+"/*", map[string]string{
		"datanucleus.schema.autoCreateAll": "true", "hive.metastore.schema.verification": "false", "datanucleus.connectionPoolingType": "HikariCP",
	}, []string{Must(filepath.Abs("hive/Hive2.java"))})
})

var hive4URL string

// hive4 keeps its entries in PostgreSQL, since on Derby it deadlocks when two ask for a lock at once.
func hive4(t *testing.T) string {
	const inHive, option = "org.apache.hadoop.hive.metastore.", "javax.jdo.option."
	if hive4URL == "" {
		name := newDatabase(t)
		hive4URL = startHive("hive4", tools+"/hive/lib/*", map[string]string{
			option + "ConnectionURL": "jdbc:postgresql://" + postgresAddress() + "/" + string(name), option + "ConnectionUserName": "postgres",
			option + "ConnectionDriverName": "org.postgresql.Driver", "metastore.thrift.bind.host": "127.0.0.1",
			// The defaults of these two are classes of Hive's query engine.
			"metastore.expression.proxy": inHive + "DefaultPartitionExpressionProxy", "metastore.task.threads.always": inHive + "events.EventCleanerTask",
		}, []string{inHive + "tools.schematool.MetastoreSchemaTool", "-dbType", "postgres", "-initSchema"}, []string{inHive + "HiveMetaStore", "-p"})
	}
	return hive4URL
}

var moto = sync.OnceValue(func() string {
	minio()                                                         // for the credentials that it sets
	setEnvironment("AWS_DEFAULT_REGION=" + os.Getenv("AWS_REGION")) // the one that boto3 reads
	address := freeAddress()
	startDaemon("moto", address, nil, tools+"/moto/bin/python", "-m", "moto.server", "--host", "127.0.0.1", "--port", portOf(address))
	return "http://" + address
})

// metastore is a server, declared as the catalog c.
type metastore struct {
	catalogtest.Lake
	url string
}

func declareMetastore(t *testing.T, start func() string) metastore {
	onlyInFullRuns(t)
	url := start()
	if strings.HasPrefix(url, "thrift:") {
		return metastore{catalogtest.Declare(t, "type: hive, url: '"+url+"'"), url}
	}
	return metastore{catalogtest.Declare(t, "type: glue, warehouse: lake, url: '"+url+"'"), url}
}

func onEachMetastore(t *testing.T, test func(*testing.T, metastore)) {
	onMetastores(t, []string{"Hive2", "Hive4", "Glue"}, test)
}

func onMetastores(t *testing.T, names []string, test func(*testing.T, metastore)) {
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			starts := map[string]func() string{"Hive2": hive2, "Hive4": func() string { return hive4(t) }, "Glue": moto}
			test(t, declareMetastore(t, starts[name]))
		})
	}
}

func (m metastore) sql(statements string) string {
	m.T.Helper()
	return string(tarn(m.T, "sql", "--config", m.File, statements))
}

// ask calls a function of metastore_peer.py on this catalog.
func ask[T any](m metastore, call string, arguments ...string) (answer T) {
	m.T.Helper()
	output, err := exec.CommandContext(m.T.Context(), tools+"/moto/bin/python", append([]string{"metastore_peer.py", call, m.url}, arguments...)...).Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		m.T.Fatalf("%s: %s", call, exit.Stderr)
	}
	Check(errors.Join(err, json.Unmarshal(output, &answer)))
	return answer
}

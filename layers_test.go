package tarn_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

const module = "github.com/tarn/tarn"

// layers runs from the top down. A package imports only from the lines below its own.
var layers = []string{
	"internal/testkit/model internal/catalog/catalogtest",
	"cmd/tarn bench/worker bench/queries bench/latency bench/feed internal/testkit internal/testkit/faulty internal/testkit/topic internal/testkit/registry",
	"internal/cli",
	"internal/web",
	"sqldriver pipeline examples",
	"internal/flow internal/ingest",
	"internal/stream",
	"internal/message internal/broker/kafka internal/broker/kinesis",
	"internal/cdc internal/message/avro internal/broker",
	"internal/message/logical",
	"internal/sql internal/shell",
	"internal/sql/duckdb internal/sql/spark",
	"internal/sql/translate internal/sql/spark/connect",
	"internal/sql/engine",
	"internal/sql/syntax",
	"internal/input internal/output",
	"internal/input/csv internal/input/xlsx",
	"internal/input/cell internal/input/jsonscan",
	"internal/catalog/hive internal/catalog/glue internal/catalog/rest internal/catalog/unity internal/catalog/unity/unitytest",
	"internal/catalog/metastore internal/catalog/remote",
	"internal/catalog",
	".",
	"internal/inside",
	"internal/dml internal/alter internal/maintain",
	"internal/iceberg",
	"internal/diff internal/iceberg/format",
	"internal/scan internal/write",
	"internal/join internal/curve",
	"internal/txn",
	"internal/deltalog",
	"internal/parquetio internal/expr internal/spill internal/env internal/dv",
	"internal/structs internal/fetch",
	"internal/variant",
	"internal/protocol internal/columnar internal/javaregex internal/datepattern internal/progress internal/sparksql",
	"internal/literal",
	"internal/types internal/parallel internal/snappy",
	"storage/s3 storage/azure storage/gcs storage/hdfs",
	"internal/objectstore storage/storagetest",
	"internal/errs storage",
}

func TestTheLibraryLinksNoCloudSDK(t *testing.T) {
	linked := string(Must(exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "./sqldriver").Output()))
	for _, vendor := range []string{"github.com/aws/", "github.com/Azure/", "cloud.google.com/", "google.golang.org/api", "github.com/colinmarc/"} {
		if strings.Contains(linked, vendor) {
			t.Errorf("it links %s", vendor)
		}
	}
}

func TestImportsPointDownTheLayers(t *testing.T) {
	layerOf := func(path string) int {
		name := strings.TrimPrefix(strings.Replace(path, module, ".", 1), "./")
		layer := slices.IndexFunc(layers, func(names string) bool { return slices.Contains(strings.Fields(names), name) })
		if layer < 0 {
			t.Errorf("%s is in no layer", name)
		}
		return layer
	}
	listing := Must(exec.CommandContext(t.Context(), "go", "list", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`, "./...").Output())
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, module) && layerOf(imported) <= layerOf(paths[0]) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}

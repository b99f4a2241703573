package pipeline_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/flow"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/testkit/topic"
	"github.com/tarn/tarn/pipeline"
)

// The tests of SQL hold the embedded engine to Spark's answers to these queries.
func TestEachPortableFunctionIsComparedWithSpark(t *testing.T) {
	var queries string
	for _, name := range Must(filepath.Glob("../internal/sql/testdata/*.sql")) {
		queries += strings.ToLower(string(Must(os.ReadFile(name))))
	}
	for _, name := range flow.Portable {
		if !regexp.MustCompile(`\b` + name + `\(`).MatchString(queries) {
			t.Error("no query calls", name)
		}
	}
}

func TestAGoStepStaysHereWhateverTheEngine(t *testing.T) {
	same := func(_ context.Context, rows arrow.RecordBatch) (arrow.RecordBatch, error) { return rows, nil }
	p := &pipeline.Pipeline{Storage: t.TempDir(), Engine: "sc://127.0.0.1:0", Datasets: []pipeline.Dataset{{Name: "a", Kind: pipeline.MaterializedView, Query: "SELECT 1 id", Step: same}}}
	Check(p.Run(t.Context(), nil))
	planned := Must(p.Plan(t.Context(), nil))[0]
	Equal(t, planned.Engine == "embedded" && strings.HasSuffix(planned.Reason, "stays on this machine, since it has a Go step"), true)

	p.Datasets[0].Step = nil
	Equal(t, strings.Contains(p.Run(t.Context(), nil).Error(), "Spark at 127.0.0.1:0: it cannot be reached"), true)
}

func TestABrokersMessagesStayHereWhateverTheEngine(t *testing.T) {
	k := topic.New(t, 1)
	k.Send(0, `{"n": 1}`, `{"n": 2}`)
	w := workbench{}.start(t, "CREATE STREAMING TABLE a AS SELECT n FROM "+readKafka(k, ", format => 'json'")+";"+
		"CREATE VIEW records AS SELECT n FROM "+readKinesis(t)+", format => 'json'); CREATE STREAMING TABLE b AS SELECT * FROM STREAM records")
	w.Engine = "sc://127.0.0.1:0" // which cannot be reached
	w.run()
	w.equals("a", "VALUES (1), (2)")
	w.equals("b", "VALUES (1), (2)")
	for _, planned := range Must(w.Plan(t.Context(), nil)) {
		Equal(t, planned.Kind == pipeline.View || planned.Engine == "embedded" && strings.HasSuffix(planned.Reason, "since it reads a broker"), true)
	}
}

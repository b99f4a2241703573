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

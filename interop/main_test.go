//go:build interop

// Package interop_test checks the tarn binary against other engines. Run it with make interop.
package interop_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	. "github.com/tarn/tarn/internal/testkit"
)

var tools = Must(filepath.Abs("../.tools"))

type args = map[string]any

// server is a Python script that answers calls, as serving.py describes. The first call starts it.
type server struct {
	script   string
	command  *exec.Cmd
	requests io.WriteCloser
	answers  *json.Decoder
}

var (
	deltaRsServer = &server{script: "peer.py"}
	sparkServer   = &server{script: "spark.py"}
	otherEngines  = &server{script: "engines.py"}
	pyIceberg     = &server{script: "iceberg_peer.py"}
)

func TestMain(m *testing.M) {
	// These have no quick run, so no seed is left out.
	Check(os.Setenv("TARN_TEST_ALL", "1"))
	m.Run()
	stopDaemons()
	for _, s := range []*server{deltaRsServer, sparkServer, otherEngines, pyIceberg} {
		if s.command != nil {
			Check(errors.Join(s.requests.Close(), s.command.Wait()))
		}
	}
}

func (s *server) start() {
	s.command = exec.CommandContext(context.Background(), tools+"/venv/bin/python", s.script)
	s.command.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1", "TZ=UTC", "PYSPARK_PYTHON="+s.command.Path)
	s.requests, s.answers = Must(s.command.StdinPipe()), json.NewDecoder(Must(s.command.StdoutPipe()))
	s.command.Stderr = Must(os.Create(s.logPath()))
	if err := s.command.Start(); err != nil {
		log.Fatalf("%v; run make interop, which installs the peers", err)
	}
}

func (s *server) logPath() string { return filepath.Join(tools, s.script+".log") }

// try calls a function of the script, and returns its error's text, if any.
func (s *server) try(call string, request args) (problem string) {
	if s.command == nil {
		s.start()
	}
	request["call"] = call
	if err := errors.Join(json.NewEncoder(s.requests).Encode(request), s.answers.Decode(&problem)); err != nil {
		log.Fatalf("%s has stopped (%v); see %s", s.script, err, s.logPath())
	}
	return problem
}

func (s *server) call(t *testing.T, call string, request args) {
	t.Helper()
	if problem := s.try(call, request); problem != "" {
		t.Fatalf("%v: %s", request, problem)
	}
}

// rows calls a function that gives rows.
func (s *server) rows(t *testing.T, call string, request args) array.RecordReader {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows.arrow")
	request["rows"] = path
	s.call(t, call, request)
	return Must(ipc.NewReader(bytes.NewReader(Must(os.ReadFile(path)))))
}

var peer, peerRows = deltaRsServer.call, deltaRsServer.rows

// spark runs statements.
func spark(t *testing.T, statements ...string) {
	t.Helper()
	sparkServer.call(t, "sql", args{"statements": statements})
}

func sparkRows(t *testing.T, query string) array.RecordReader {
	t.Helper()
	return sparkServer.rows(t, "sql", args{"statements": []string{query}})
}

func tarn(t *testing.T, arguments ...string) []byte {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), tools+"/bin/tarn", arguments...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("tarn %s: %v: %s", arguments, err, &stderr)
	}
	return out
}

func tarnRows(t *testing.T, table string, flags ...string) array.RecordReader {
	t.Helper()
	return Must(ipc.NewReader(bytes.NewReader(tarn(t, append([]string{"read", table, "--format", "arrow"}, flags...)...))))
}

func saveRows(t *testing.T, record arrow.RecordBatch) string {
	var out bytes.Buffer
	w := ipc.NewWriter(&out, ipc.WithSchema(record.Schema()))
	Check(errors.Join(w.Write(record), w.Close()))
	return saveFile(t, "rows.arrow", out.Bytes())
}

func saveFile(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	Check(os.WriteFile(path, content, 0o666))
	return path
}

// sameRows compares in any order. It sorts only to show a difference, since some tables are large.
func sameRows(t *testing.T, engine string, got array.RecordReader, want []string) {
	t.Helper()
	digest := func(lines []string) (sum uint64) {
		for _, line := range lines {
			h := fnv.New64a()
			h.Write([]byte(line))
			sum += h.Sum64()
		}
		return sum
	}
	if lines := Must(ReadLines(got)); len(lines) != len(want) || digest(lines) != digest(want) {
		t.Log(engine, "differs")
		SameSet(t, lines, want)
	}
}

// bothRead checks one version in Tarn and in delta-rs.
func bothRead(t *testing.T, table string, version int, want []string) {
	t.Helper()
	sameRows(t, "Tarn", tarnRows(t, table, "--version", fmt.Sprint(version)), want)
	sameRows(t, "delta-rs", peerRows(t, "read", args{"table": table, "version": version}), want)
}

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

var (
	tools    = Must(filepath.Abs("../.tools"))
	toPeer   *json.Encoder
	fromPeer *json.Decoder
)

func TestMain(m *testing.M) {
	command := exec.CommandContext(context.Background(), tools+"/venv/bin/python", "peer.py")
	requests := Must(command.StdinPipe())
	toPeer, fromPeer, command.Stderr = json.NewEncoder(requests), json.NewDecoder(Must(command.StdoutPipe())), os.Stderr
	if err := command.Start(); err != nil {
		log.Fatalf("%v; run make interop, which installs the peers", err)
	}
	m.Run()
	Check(errors.Join(requests.Close(), command.Wait()))
}

type args = map[string]any

// peer calls a function of peer.py.
func peer(t *testing.T, call string, request args) {
	t.Helper()
	request["call"] = call
	var problem string
	if Check(errors.Join(toPeer.Encode(request), fromPeer.Decode(&problem))); problem != "" {
		t.Fatalf("%v: %s", request, problem)
	}
}

// peerRows calls a function that gives rows.
func peerRows(t *testing.T, call string, request args) array.RecordReader {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows.arrow")
	request["rows"] = path
	peer(t, call, request)
	return Must(ipc.NewReader(bytes.NewReader(Must(os.ReadFile(path)))))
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

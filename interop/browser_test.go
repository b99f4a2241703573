//go:build interop

package interop_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"testing"
	"time"

	. "github.com/tarn/tarn/internal/testkit"
)

func TestTheWebPagesInABrowser(t *testing.T) {
	onlyInFullRuns(t)
	dir := t.TempDir()
	tarn(t, "demo", dir)
	tarn(t, "write", dir+"/invoices", saveFile(t, "markup.csv", []byte("id,account,region\n3000,<img src=x onerror=alert(1)>,north\n")), "--mode", "append")
	for run := range 9 {
		name, rows := fmt.Sprintf("%s/shop/landing/orders/more-%d.jsonl", dir, run), ""
		for i := range 10 {
			rows += fmt.Sprintf(`{"id":%d,"customer":2,"day":"2024-07-03","amount":%d,"op":"I","seq":10}`+"\n", 200+10*run+i, i+1-run%4)
		}
		Check(os.WriteFile(name, []byte(rows), 0o666))
		Check(os.Chtimes(name, time.Time{}, time.Now().Add(-time.Minute)))
		if run < 8 { // the last leaves some tables behind
			tarn(t, "pipeline", "run", dir+"/shop")
		}
	}
	server := exec.CommandContext(t.Context(), tools+"/bin/tarn", "ui", "--listen", "127.0.0.1:0")
	server.Dir = dir
	said := bufio.NewReader(Must(server.StdoutPipe()))
	Check(server.Start())
	url := regexp.MustCompile(`http://\S+`).FindString(Must(said.ReadString('\n')))
	if out, err := exec.CommandContext(t.Context(), tools+"/venv/bin/python", "browser.py", url, tools+"/screenshots").CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	Check(server.Process.Signal(os.Interrupt))
	Check(server.Wait())
}

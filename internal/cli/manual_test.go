package cli

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/cobra"

	"github.com/tarn/tarn/internal/catalog"
	. "github.com/tarn/tarn/internal/testkit"
)

// needsAServerOrNeverEnds picks the examples whose flags and arguments are only checked.
var needsAServerOrNeverEnds = regexp.MustCompile(`://|\bmain\.sales|polaris|--follow|--continuous|^ui\b`)

func runDocumented() {
	if !needsAServerOrNeverEnds.MatchString(strings.Join(os.Args[1:], " ")) {
		os.Exit(Main())
	}
	root := (&app{console: console{stdout: io.Discard, stderr: os.Stderr}}).rootCommand()
	for _, command := range withDescendants(root)[1:] {
		command.RunE = func(*cobra.Command, []string) error { return nil }
	}
	root.SilenceErrors = false
	if root.Execute() != nil {
		os.Exit(exitUsage)
	}
}

func shellIn(t *testing.T, dir, script string) {
	t.Helper()
	shell := exec.CommandContext(t.Context(), "sh", "-ec", "tarn() { documented \"$@\"; }\n"+script)
	shell.Dir, shell.Env = dir, append(os.Environ(), "TMPDIR="+t.TempDir())
	if out, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%s\n%v: %s", script, err, out)
	}
}

func manualPages() map[string]string {
	pages := map[string]string{}
	for _, name := range append(Must(filepath.Glob("../../docs/*.md")), "../../README.md") {
		pages[filepath.Base(name)] = string(Must(os.ReadFile(name)))
	}
	return pages
}

func blocksOf(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// Each example starts from the files and tables of testdata/manual, less those that it makes itself.
func TestTheExamplesOfTheManualAndOfTheHelpRun(t *testing.T) {
	examples, start := map[string]string{}, t.TempDir()
	for _, command := range withDescendants(new(app).rootCommand()) {
		if examples[command.CommandPath()] = command.Example; !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("the help of %s has no example of it", command.CommandPath())
		}
	}
	forCI := regexp.MustCompile(`(?m)^(go|make|tar|sha256sum) .*$`)
	for name, page := range manualPages() {
		page, _, _ = strings.Cut(page, "## Erasing a person") // which has a test of its own
		for i, block := range blocksOf(page, "sh") {
			examples[fmt.Sprint(name, " sh ", i)] = forCI.ReplaceAllString(block, "")
		}
		for i, block := range blocksOf(page, "sql") {
			if strings.HasPrefix(block, "ALTER") || strings.HasPrefix(block, "MERGE") {
				examples[fmt.Sprint(name, " sql ", i)] = "tarn sql <<'END'\n" + block + "END"
			}
		}
	}
	archive := Must(txtar.ParseFile("testdata/manual/start.txtar"))
	Check(txtar.Write(archive, start))
	shellIn(t, start, string(archive.Comment))
	for name, script := range examples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for made, by := range map[string]string{"lake/sales": "tarn write lake/sales sales.csv", "shop": "tarn pipeline init shop"} {
				if strings.Contains(script, by) {
					script = "rm -r " + made + "\n" + script
				}
			}
			shellIn(t, t.TempDir(), "cp -pR "+shellQuote(start)+"/. .\n"+script)
		})
	}
}

func TestTheManualsConfigFilesLoad(t *testing.T) {
	loaded := 0
	for _, page := range manualPages() {
		for _, block := range blocksOf(page, "yaml") {
			loaded += len(Must(catalog.LoadConfig(saved(t, block))).Names()) - 1
		}
	}
	Equal(t, loaded >= 5, true)
}

func TestTheManualNamesOnlyFlagsAndCommandsThatExist(t *testing.T) {
	listed := strings.Split(string(Must(os.ReadFile("../../release/commands.txt"))), "\n")
	has := func(words string) bool {
		return slices.ContainsFunc(listed, func(line string) bool { return strings.HasPrefix(line+" ", words+" ") })
	}
	for name, page := range manualPages() {
		for _, match := range regexp.MustCompile("`(tarn [a-z]+)((?: (?:init|plan|run|status|sync|verify))?)([^`]*)`").FindAllStringSubmatch(page, -1) {
			if !has(match[1]) {
				t.Errorf("%s: there is no command %s", name, match[1])
			}
			for _, flag := range regexp.MustCompile(`--[a-z0-9-]+`).FindAllString(match[3], -1) {
				if !has(match[1]+match[2]+" "+flag) && !has("tarn "+flag) && flag != "--help" {
					t.Errorf("%s: %s has no %s", name, match[1]+match[2], flag)
				}
			}
		}
	}
}

package release_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

func readFile(name string) string { return string(Must(os.ReadFile(name))) }

func manualPages() []string { return append(Must(filepath.Glob("../docs/*.md")), "../README.md") }

func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// testSource returns that of all the test files whose names end so.
func testSource(suffix string) string {
	var all strings.Builder
	Check(filepath.WalkDir("..", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != ".." && entry.Name()[0] == '.' {
			return fs.SkipDir
		}
		if strings.HasSuffix(name, suffix) {
			all.WriteString(readFile(name))
		}
		return err
	}))
	return all.String()
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	notInAnchors := regexp.MustCompile(`[^a-z0-9 _-]`)
	for _, page := range manualPages() {
		if name := filepath.Base(page); name != "README.md" && !strings.Contains(readFile("../README.md"), "(docs/"+name+")") {
			t.Errorf("the README does not list %s", name)
		}
		for _, link := range matches(`\]\(([^): ]+)\)`, readFile(page)) {
			file, anchor, _ := strings.Cut(link, "#")
			if file = filepath.Join(filepath.Dir(page), file); link[0] == '#' {
				file = page
			}
			_, err := os.Stat(file)
			if err != nil || anchor != "" && !slices.ContainsFunc(matches(`(?m)^#+ (.*)`, readFile(file)), func(heading string) bool {
				return strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: %s leads nowhere", page, link)
			}
		}
	}
}

func TestEveryTestThatTheManualNamesExists(t *testing.T) {
	source := testSource("_test.go")
	for _, page := range manualPages() {
		for _, name := range matches("`(Test[A-Z]\\w+)`", readFile(page)) {
			if !strings.Contains(source, "\nfunc "+name) {
				t.Errorf("%s: there is no %s", page, name)
			}
		}
	}
}

func TestTheManualsGoIsTakenFromExamples(t *testing.T) {
	plain := func(line string) string {
		line, _, _ = strings.Cut(line, " // ")
		return strings.Join(strings.Fields(strings.TrimPrefix(line, "import")), " ")
	}
	run := map[string]bool{"": true, "// ...": true}
	for line := range strings.Lines(testSource("example_test.go")) {
		run[plain(line)] = true
	}
	api := readFile("go_api.txt")
	for _, page := range manualPages() {
		for _, block := range matches("(?ms)^```go\n(.*?)^```", readFile(page)) {
			for line := range strings.Lines(block) {
				if !run[plain(line)] {
					t.Errorf("%s: no example has the line %s", page, line)
				}
			}
		}
		for _, name := range matches("`(?:tarn|[tT]able|[sS]napshot)\\.([A-Z]\\w+)", readFile(page)) {
			if !strings.Contains(api, " "+name+" ") {
				t.Errorf("%s: the API has no %s", page, name)
			}
		}
	}
}

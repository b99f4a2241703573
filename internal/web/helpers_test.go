package web_test

import (
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/web"
)

type sale struct {
	ID     int64   `tarn:"id"`
	Region string  `tarn:"region"`
	Note   *string `tarn:"note"`
}

func sales(region string, first, last int64) (rows []sale) {
	for id := first; id <= last; id++ {
		rows = append(rows, sale{ID: id, Region: region})
	}
	return rows
}

func newTable[T any](t *testing.T, location string, rows []T, options *tarn.WriteOptions) *tarn.Table {
	table := Must(tarn.NewTable(location, nil))
	Must(table.Write(t.Context(), tarn.FromStructs(rows), options))
	return table
}

func save(name, content string) {
	Check(os.MkdirAll(filepath.Dir(name), 0o777))
	Check(os.WriteFile(name, []byte(content), 0o666))
}

type browser struct {
	*testing.T
	site *web.Site
}

// browse serves paths that are relative to the test's working directory.
func browse(t *testing.T, paths ...string) browser {
	site := Must(web.New(t.Context(), web.Options{Paths: paths, Catalogs: catalog.New(""), Tables: tarn.Options{TimeZone: time.UTC}}))
	t.Cleanup(site.Close)
	return browser{t, site}
}

func (b browser) send(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	b.site.ServeHTTP(w, r)
	return w
}

// get wants a status, and takes parameters as pairs.
func (b browser) get(status int, path string, parameters ...string) document {
	b.Helper()
	query := url.Values{}
	for pair := range slices.Chunk(parameters, 2) {
		query.Set(pair[0], pair[1])
	}
	for {
		w := b.send(httptest.NewRequestWithContext(b.Context(), http.MethodGet, "http://localhost:1"+path+"?"+query.Encode(), nil))
		d := document{b.T, w.Body.String()}
		if w.Code != status {
			b.Fatalf("%s %v: status %d, want %d: %s", path, query, w.Code, status, d.text())
		}
		if !strings.Contains(d.html, `http-equiv="refresh"`) {
			return d
		}
	}
}

type document struct {
	*testing.T
	html string
}

var tags = regexp.MustCompile(`<[^>]*>`)

func textOf(markup string) string {
	return strings.Join(strings.Fields(html.UnescapeString(tags.ReplaceAllString(markup, " "))), " ")
}

func (d document) text() string { return textOf(d.html) }

func (d document) shows(parts ...string) document {
	d.Helper()
	for _, part := range parts {
		if !strings.Contains(d.text(), part) {
			d.Errorf("the page lacks %q: %s", part, d.text())
		}
	}
	return d
}

func (d document) hides(part string) {
	d.Helper()
	if strings.Contains(d.html, part) {
		d.Errorf("the page has %q: %s", part, d.html)
	}
}

var smallPrint = regexp.MustCompile(`<small.*?</small>`)

// rows returns some cells of each row of the page's tables, with bars between them.
func (d document) rows(columns ...int) (lines []string) {
	for _, row := range regexp.MustCompile(`(?s)<tr[^>]*><td.*?</tr>`).FindAllString(smallPrint.ReplaceAllString(d.html, ""), -1) {
		cells := strings.Split(row, "</td>")
		var chosen []string
		for _, i := range columns {
			chosen = append(chosen, textOf(cells[min(i, len(cells)-1)]))
		}
		lines = append(lines, strings.Join(chosen, "|"))
	}
	return lines
}

var tablePages = []string{"/table", "/table/history", "/table/rows", "/table/diff", "/table/files", "/table/doctor"}

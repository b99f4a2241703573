package web

import (
	"fmt"
	"html/template"
	"net/url"
	"reflect"
	"slices"
	"time"

	"github.com/tarn/tarn/internal/flow"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/output"
)

// formats are the templates' functions. All that comes from a table or a user passes through text or cut.
func formats(zone *time.Location) template.FuncMap {
	return template.FuncMap{
		"text": output.Printable, "cut": cut, "ending": ending, "link": link, "size": literal.ByteSize, "rate": rate,
		"number": func(n any) string {
			if v := reflect.Indirect(reflect.ValueOf(n)); v.IsValid() {
				return literal.Grouped(v.Int())
			}
			return "?"
		},
		"count":  func(n any, noun string) string { return literal.Count(reflect.ValueOf(n).Int(), noun) },
		"isZero": func(n *int64) bool { return n != nil && *n == 0 },
		"time": func(t time.Time) string {
			if t.IsZero() {
				return ""
			}
			return t.In(zone).Format(time.DateTime)
		},
		"lag":      func(d time.Duration) string { return max(time.Second, d.Round(time.Second)).String() },
		"sum":      func(a, b float64) float64 { return a + b },
		"times":    func(a, b int) int { return a * b },
		"contains": slices.Contains[[]string],
	}
}

// cut is text for what may be too long to show whole.
func cut(limit int, s string) string {
	count := 0
	for i := range s {
		if count++; count > limit {
			return output.Printable(s[:i]) + "…"
		}
	}
	return output.Printable(s)
}

// ending is cut for a path, whose end tells it from others.
func ending(limit int, s string) string {
	if runes := []rune(s); len(runes) > limit {
		return "…" + output.Printable(string(runes[len(runes)-limit:]))
	}
	return output.Printable(s)
}

// link takes parameters as pairs of a name and a value, and leaves out the empty ones.
func link(path string, parameters ...any) string {
	query := url.Values{}
	for pair := range slices.Chunk(parameters, 2) {
		if value := fmt.Sprint(pair[1]); value != "" {
			query.Set(fmt.Sprint(pair[0]), value)
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// share is a percentage that is wide enough to see, unless it is nothing.
func share(part, whole int64) float64 {
	if part <= 0 {
		return 0
	}
	return max(1, float64(int64(1000*float64(part)/float64(whole)))/10)
}

// rate never rounds to none or to all.
func rate(o flow.Outcome) string {
	switch percent := 100 * failureRate(o); {
	case o.Failed == 0:
		return "0%"
	case o.Passed == 0:
		return "100%"
	case percent < 0.05:
		return "<0.1%"
	default:
		return fmt.Sprintf("%.1f%%", min(99.9, percent))
	}
}

package flow

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/syntax"
)

// definition sums up all that decides the dataset's rows, whatever its spacing and comments.
func (d *Dataset) definition() string {
	sum := sha256.New()
	note := func(text string) {
		for _, t := range expr.Tokens(text) {
			fmt.Fprintf(sum, "%d%q", t.Kind, t.Text)
		}
	}
	fmt.Fprintf(sum, "%v %q %q %q %q %v %v %v", d.Kind, d.Comment, d.Key, d.PartitionBy, d.ClusterBy, d.Properties, d.graph.DeletionVectors, d.graph.Options.TimeZone)
	note(d.Columns)
	for _, e := range d.Expectations {
		fmt.Fprint(sum, e.Text, e.OnViolation)
		note(e.Condition.Text)
	}
	for _, f := range d.Flows {
		note(f.Name + " " + f.text)
		for _, view := range f.views {
			note(view.QueryText)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:12])
}

func (d *Dataset) layout() string {
	c := d.Flows[0].CDC
	switch {
	case d.Kind == syntax.MaterializedView:
		return d.Kind.String()
	case c == nil:
		return layoutOf(nil)
	}
	// Several flows may each name it differently.
	sequence := "its flows'"
	if len(d.Flows) == 1 {
		sequence = ""
		for _, part := range c.SequenceBy {
			sequence += spelling(part.Text) + " "
		}
	}
	return layoutOf(c) + sequenceMark + sequence
}

const sequenceMark = ", by "

// spelling is the same for expressions that differ only in spacing, and in the case and quotes of names.
func spelling(text string) (tokens string) {
	for _, t := range expr.Tokens(text) {
		if t.IsName() {
			t.Text = strings.ToLower(t.Text)
		} else if t.Kind == expr.StringToken {
			tokens += "'" // 'a' is not a
		}
		tokens += strconv.Quote(t.Text)
	}
	return tokens
}

func sameLayout(a, b string) bool {
	optionsA, sequenceA, _ := strings.Cut(a, sequenceMark)
	optionsB, sequenceB, _ := strings.Cut(b, sequenceMark)
	return optionsA == optionsB && (sequenceA == sequenceB || sequenceA == "its flows'" || sequenceB == "its flows'")
}

package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tarn/tarn/internal/flow"
)

// The measures of a graph, in pixels. A lane is where an edge passes a column.
const (
	boxWidth, boxHeight  = 184, 64
	columnGap, rowGap    = 36, 14
	laneHeight, boundary = 4, 2
)

// node is a dataset, a source outside the pipeline, or a lane.
type node struct {
	datasetRow
	X, Y   int
	column int
	isLane bool
	inputs []*node
}

func (n *node) height() int {
	if n.isLane {
		return laneHeight
	}
	return boxHeight
}

func (n *node) middle() int { return n.Y + n.height()/2 }

// level is where its inputs would have its middle.
func (n *node) level() (y int) {
	for _, input := range n.inputs {
		y += input.middle()
	}
	return y / max(1, len(n.inputs))
}

// drawing is a graph that flows from left to right. Edges are SVG paths.
type drawing struct {
	Width, Height int
	Nodes         []*node
	Edges         []string
}

func draw(g *flow.Graph, states []datasetRow) *drawing {
	d := &drawing{}
	for i, column := range columnsOf(g, states) {
		slices.SortStableFunc(column, func(a, b *node) int { return cmp.Compare(a.level(), b.level()) })
		y := boundary
		for _, n := range column {
			n.X, n.Y = boundary+i*(boxWidth+columnGap), max(y, n.level()-n.height()/2)
			y = n.Y + n.height() + rowGap
			d.Width, d.Height = n.X+boxWidth+boundary, max(d.Height, n.Y+n.height()+boundary)
			for _, input := range n.inputs {
				bend := n.X - columnGap/2
				d.Edges = append(d.Edges, fmt.Sprintf("M%d %dC%d %[2]d %[3]d %d %d %[4]d", n.X-columnGap, input.middle(), bend, n.middle(), n.X))
			}
			if n.isLane {
				d.Edges = append(d.Edges, fmt.Sprintf("M%d %dh%d", n.X, n.middle(), boxWidth))
			} else {
				d.Nodes = append(d.Nodes, n)
			}
		}
	}
	return d
}

// columnsOf puts each node to the right of its inputs, and joins it to them through lanes, so that no edge crosses a box.
func columnsOf(g *flow.Graph, states []datasetRow) (columns [][]*node) {
	add := func(n *node) *node {
		for len(columns) <= n.column {
			columns = append(columns, nil)
		}
		columns[n.column] = append(columns[n.column], n)
		return n
	}
	ways := map[string][]*node{} // a node, and then its lanes
	for _, dataset := range g.Datasets {
		n := &node{datasetRow: datasetRow{Status: flow.Status{Dataset: dataset.Text, Kind: dataset.Kind.String()}}}
		if i := slices.IndexFunc(states, func(s datasetRow) bool { return s.Dataset == dataset.Text }); i >= 0 {
			n.datasetRow = states[i]
		}
		for _, name := range dataset.Reads() {
			if ways[name] == nil {
				ways[name] = []*node{add(&node{datasetRow: datasetRow{Status: flow.Status{Dataset: name, Kind: "source"}}})}
			}
			n.column = max(n.column, ways[name][0].column+1)
		}
		for _, name := range dataset.Reads() {
			for last := ways[name][len(ways[name])-1]; last.column < n.column-1; ways[name] = append(ways[name], last) {
				last = add(&node{column: last.column + 1, isLane: true, inputs: []*node{last}})
			}
			n.inputs = append(n.inputs, ways[name][n.column-1-ways[name][0].column])
		}
		ways[dataset.Text] = []*node{add(n)}
	}
	return columns
}

package maintain

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
)

// Layout is how a version's bytes are spread.
type Layout struct {
	Sizes []SizeClass
	// Partitions come with the largest first. A table that is not partitioned has none.
	Partitions []Partition
}

// Partition is the files that have the same partition values.
type Partition struct {
	Name  string
	Files int
	Bytes int64
}

// LayoutOf reads nothing.
func LayoutOf(scanner scan.Scanner, files []*protocol.Add) (Layout, error) {
	layout := Layout{Sizes: sizeClasses(files)}
	if len(scanner.Table.PartitionColumns) == 0 {
		return layout, nil
	}
	partitions, err := partitionsOf(scanner, files)
	for _, files := range partitions {
		layout.Partitions = append(layout.Partitions, Partition{partitionName(scanner.Table, files[0]), len(files), sizeOf(files)})
	}
	slices.SortStableFunc(layout.Partitions, func(a, b Partition) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return layout, err
}

func sizeClasses(files []*protocol.Add) (sizes []SizeClass) {
	for _, below := range []int64{16 << 10, 128 << 10, 1 << 20, 8 << 20, 64 << 20, 512 << 20, math.MaxInt64} {
		sizes = append(sizes, SizeClass{Below: below})
	}
	for _, file := range files {
		class := &sizes[slices.IndexFunc(sizes, func(c SizeClass) bool { return file.Size < c.Below || c.Below == math.MaxInt64 })]
		class.Files, class.Bytes = class.Files+1, class.Bytes+file.Size
	}
	return sizes
}

// Label names it for people.
func (c SizeClass) Label() string {
	if c.Below == math.MaxInt64 {
		return "larger"
	}
	return "under " + strings.Replace(literal.ByteSize(c.Below), ".0", "", 1)
}

func partitionName(table *protocol.Definition, file *protocol.Add) string {
	var values []string
	for _, column := range table.PartitionSchema().Fields {
		values = append(values, column.Name+"="+cmp.Or(file.PartitionValues.Text(column), "NULL"))
	}
	return strings.Join(values, "/")
}

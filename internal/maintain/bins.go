package maintain

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
)

// bin is some files of one partition that are rewritten together.
type bin struct {
	files []*protocol.Add
	// order, if set, is how the rows are to be arranged. Otherwise they keep their order.
	order *ordering
	// cube and provider are what the new files are marked with.
	cube     map[string]*string
	provider *string
}

// partitionsOf groups files by their parsed partition values, since writers spell those in several ways. Each group keeps its order.
func partitionsOf(scanner scan.Scanner, files []*protocol.Add) (partitions [][]*protocol.Add, err error) {
	rows, err := scanner.PartitionRows(files)
	if err != nil {
		return nil, err
	}
	schema := scanner.Table.PartitionSchema()
	view, places := rows.Select(scanner.Table.PartitionColumns).View(schema), map[string]int{}
	var key []byte
	for i, file := range files {
		key = view.AppendKey(key[:0], i, columnar.Identical)
		for _, column := range schema.Fields {
			key = append(append(key, 0), file.PartitionValues.Zoneless(column)...)
		}
		place, known := places[string(key)]
		if !known {
			place, places[string(key)], partitions = len(partitions), len(partitions), append(partitions, nil)
		}
		partitions[place] = append(partitions[place], file)
	}
	return partitions, nil
}

// isSmall reports whether two such files would fit in one.
func isSmall(file *protocol.Add, target int64) bool { return file.Size < target/2 }

// isOrdered reports whether merging a file with others would undo someone's work.
func isOrdered(file *protocol.Add) bool {
	id, _ := file.Cube()
	return id != "" || file.ClusteringProvider != nil
}

// purgeBin rewrites one file without its deleted rows, and keeps its place in a cube.
func purgeBin(file *protocol.Add) bin {
	return bin{files: []*protocol.Add{file}, cube: protocol.CubeTags(file.Cube()), provider: file.ClusteringProvider}
}

// cut divides files into runs of about so many bytes, and at most so many files.
func cut(files []*protocol.Add, bytes int64, count int) (runs [][]*protocol.Add) {
	for len(files) > 0 {
		n := 0
		for size := int64(0); n < min(len(files), count) && size < bytes; n++ {
			size += files[n].Size
		}
		runs, files = append(runs, files[:n]), files[n:]
	}
	return runs
}

// packBins merges a partition's small files, and purges those that have deleted rows.
func packBins(files []*protocol.Add, target int64) (bins []bin) {
	var loose []*protocol.Add
	for _, file := range files {
		switch {
		case file.DeletionVector != nil && isOrdered(file) && !isSmall(file, target):
			bins = append(bins, purgeBin(file))
		case file.DeletionVector != nil || isSmall(file, target):
			loose = append(loose, file)
		}
	}
	for _, run := range cut(loose, filesPerStep*target, maxStepFiles) {
		if len(run) > 1 {
			bins = append(bins, bin{files: run})
		} else if run[0].DeletionVector != nil {
			bins = append(bins, purgeBin(run[0]))
		}
	}
	return bins
}

// cubeBytes bounds what is ordered together, and so the temporary space and the work that one conflict can waste.
const cubeBytes = 4 << 30

// orderBins orders a partition's files that are not yet, together with the cubes that are not much larger than
// they are. So cubes grow by steps, a row is rewritten only a few times, and a small append leaves a large cube alone.
func orderBins(files []*protocol.Add, o *ordering, target int64, full bool) (bins []bin) {
	var loose, left []*protocol.Add
	cubes := map[string][]*protocol.Add{}
	for _, file := range files {
		id, columns := file.Cube()
		switch same := slices.Equal(columns, o.names); {
		case file.ClusteringProvider != nil && *file.ClusteringProvider != protocol.LiquidProvider, id != "" && !same && o.liquid && !full:
			left = append(left, file)
		case id != "" && same && !full && (file.ClusteringProvider != nil) == o.liquid:
			cubes[id] = append(cubes[id], file)
		default:
			loose = append(loose, file)
		}
	}
	size := sizeOf(loose)
	for _, cube := range slices.SortedFunc(maps.Values(cubes), func(a, b []*protocol.Add) int { return cmp.Compare(sizeOf(a), sizeOf(b)) }) {
		if more := sizeOf(cube); size > 0 && more <= max(2*size, target/2) && size+more <= max(cubeBytes, 4*target) {
			loose, size = append(loose, cube...), size+more
		} else {
			left = append(left, cube...)
		}
	}
	for _, run := range cut(loose, max(cubeBytes, 4*target), math.MaxInt) {
		b := bin{files: run, order: o, cube: protocol.CubeTags(uuid.NewString(), o.names)}
		if o.liquid {
			b.provider = new(protocol.LiquidProvider)
		}
		bins = append(bins, b)
	}
	return append(bins, purgeBins(left, nil)...)
}

func purgeBins(files []*protocol.Add, also map[string]bool) (bins []bin) {
	for _, file := range files {
		if file.DeletionVector != nil || also[file.Key().Path] {
			bins = append(bins, purgeBin(file))
		}
	}
	return bins
}

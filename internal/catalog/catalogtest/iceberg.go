package catalogtest

import (
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	. "github.com/tarn/tarn/internal/testkit"
)

// SetIceberg points a table at a version of the metadata in a location, with columns in DDL.
func (l Lake) SetIceberg(name, location string, version int, columns string) error {
	n := l.Name(name)
	return Must(l.Catalogs().Catalog("c")).(catalog.IcebergRegistry).SetIceberg(l.T.Context(), n.Schema, n.Table, catalog.IcebergTable{
		Location: location, MetadataLocation: MetadataFile(location, version), UUID: "0b9d3c52-7f0e-4a61-9c35-6d1e8a2f4b70", Columns: Must(expr.ParseSchema(columns)),
	})
}

// MetadataFile returns the location of one of Tarn's.
func MetadataFile(location string, version int) string {
	return fmt.Sprintf("%s/metadata/v%d.metadata.json", location, version)
}

// RunIceberg checks a registry that has no schema named ice. It is given an independent way to read the parameters of the table ice.t,
// and how many syncs to make at once.
func RunIceberg(l Lake, atOnce int, parameters func() map[string]string) {
	t, dir := l.T, l.T.TempDir()
	location := "file://" + dir
	Check(os.Mkdir(dir+"/metadata", 0o777))
	const newest = 6
	for version := range newest {
		Check(os.WriteFile(MetadataFile(dir, version+1), nil, 0o666))
	}
	WantError(t, l.SetIceberg("ice.t", location, 1, "a INT"), catalog.ErrNoSchema)
	Check(l.Catalogs().CreateSchema(t.Context(), catalog.Name{Catalog: "c", Schema: "ice"}, "", ""))
	Check(l.SetIceberg("ice.t", location, 1, "a ARRAY<INT>, b INT"))
	for range 2 {
		Check(l.SetIceberg("ice.t", location, 2, "b INT, `c d` DATE"))
	}
	p := parameters()
	Equal(t, []string{p["table_type"], p["EXTERNAL"], p["previous_metadata_location"], p["metadata_location"]},
		[]string{"ICEBERG", "TRUE", MetadataFile(location, 1), MetadataFile(location, 2)})

	// In whatever order syncs arrive, the newest stays.
	var syncs errgroup.Group
	syncs.SetLimit(atOnce)
	for _, version := range []int{3, newest, 4, 5} {
		syncs.Go(func() error { return l.SetIceberg("ice.t", location, version, "b INT") })
	}
	Check(syncs.Wait())
	Equal(t, parameters()["metadata_location"], MetadataFile(location, newest))
	Check(os.Remove(MetadataFile(dir, newest)))
	Check(l.SetIceberg("ice.t", location, 1, "b INT"))

	WantError(t, l.SetIceberg("ice.t", location+"/other", 9, "b INT"), errs.ErrExists, "Iceberg table at")
	Must(l.Append(Must(l.Target("ice.delta", dir)), 1))
	WantError(t, l.SetIceberg("ice.delta", location, 2, "b INT"), errs.ErrExists, "kind delta")
	l.Has("ice.delta", "1")
	_, err := l.Open("ice.t")
	WantError(t, err, errs.ErrUnsupported, "kind iceberg")
	_, err = l.Catalogs().DropTable(t.Context(), l.Name("ice.t"))
	WantError(t, err, errs.ErrUnsupported, "kind iceberg")
	Equal(t, parameters()["metadata_location"], MetadataFile(location, 1))
}

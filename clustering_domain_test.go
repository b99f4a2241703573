package tarn_test

import (
	"testing"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestHoweverClusteringIsTurnedOnItsColumnsAreListedOnce(t *testing.T) {
	listing := func(columns string) []object {
		return []object{{"domain": "delta.clustering", "configuration": `{"clusteringColumns":` + columns + `}`, "removed": false}}
	}
	f := created(t, "id BIGINT", "", "delta.feature.clustering=supported")
	Equal(t, f.actions(0, "domainMetadata"), listing("[]"))
	f.write(ids(1), appending)
	Equal(t, f.actions(1, "domainMetadata"), nil)

	for columns, change := range map[string]tarn.Alteration{"[]": tarn.SetProperty("delta.feature.clustering", "supported"), `[["id"]]`: tarn.ClusterBy("id")} {
		f = created(t, "id BIGINT", "")
		f.alter(change)
		Equal(t, f.actions(1, "domainMetadata"), listing(columns))
	}
}

package maintain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/protocol"
)

// What delta-rs 1.7 refuses. The interop tests hold the list to it.
const (
	deltaRsWrites = "writing by delta-rs 1.7"
	deltaRsPandas = "to_pandas() of delta-rs 1.7"
	deltaRsReads  = "delta-rs 1.7"
)

// barriers gives for a feature the first release of delta-spark that has it, as its manual says, and what of delta-rs it keeps out.
var barriers = map[string]struct{ spark, deltaRs string }{
	"allowColumnDefaults":         {"3.1", deltaRsWrites},
	"changeDataFeed":              {"2.0", ""},
	"checkpointProtection":        {"4.0", ""},
	"clustering":                  {"3.1", deltaRsWrites},
	"columnMapping":               {"1.2", deltaRsPandas},
	"deletionVectors":             {"2.3", deltaRsPandas},
	"domainMetadata":              {"3.0", ""},
	"icebergCompatV2":             {"3.1", deltaRsWrites},
	"identityColumns":             {"3.3", deltaRsWrites},
	"materializePartitionColumns": {"", deltaRsWrites},
	"rowTracking":                 {"3.2", deltaRsWrites},
	"timestampNtz":                {"2.4", ""},
	"typeWidening":                {"4.0", deltaRsReads},
	"v2Checkpoint":                {"3.0", ""},
	"vacuumProtocolCheck":         {"", deltaRsPandas},
	"variantShredding":            {"4.0", deltaRsReads},
	"variantType":                 {"4.0", ""},
}

func (e *examination) checkEngines(context.Context) error {
	if err := e.s.CheckWrite(); err != nil {
		e.find("engines", Note, "", "%v", err)
	}
	for _, name := range e.s.Protocol.Features() {
		barrier, whom, fix := barriers[name], "writers", "tarn write NEW_LOCATION TABLE"
		isListed := slices.Contains(e.s.Protocol.WriterFeatures, name)
		if slices.Contains(e.s.Protocol.ReaderFeatures, name) || name == "columnMapping" {
			whom = "readers and writers"
		} else if !isListed && barrier.deltaRs == "" || slices.Contains([]string{"appendOnly", "invariants", "checkConstraints", "generatedColumns"}, name) {
			continue // every engine that is still in use has it
		}
		var known []string
		if barrier.spark != "" {
			known = append(known, "delta-spark before "+barrier.spark)
		}
		if barrier.deltaRs != "" && (name != "columnMapping" || e.s.MapsColumns()) {
			known = append(known, barrier.deltaRs)
		}
		detail := fmt.Sprintf("the feature %s keeps out %s that lack it", name, whom)
		if known != nil {
			detail += ", such as " + strings.Join(known, " and ")
		}
		if name == protocol.DeletionVectors {
			fix = "tarn optimize TABLE --drop-feature " + name
		}
		e.find("engines", Note, fix, "%s", detail)
	}
	return nil
}

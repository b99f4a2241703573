package protocol

import (
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

type feature struct {
	name string
	// forReaders features bind readers as well as writers.
	forReaders bool
	// legacyReader and legacyWriter are the first versions that imply the feature, or 0.
	legacyReader, legacyWriter int32
	// inUse reports whether a table's metadata needs the feature. So does a column of columnType, unless that is Void.
	inUse      func(*Definition) bool
	columnType types.Kind
	requires   string
	// onlyUnused says that Tarn writes to a table that lists the feature only as long as it makes no use of it.
	onlyUnused bool
}

// The features that code asks for by name.
const (
	catalogManaged        = "catalogManaged"
	columnMapping         = "columnMapping"
	inCommitTimestamp     = "inCommitTimestamp"
	materializePartitions = "materializePartitionColumns"
	rowTracking           = "rowTracking"
	v2Checkpoint          = "v2Checkpoint"
	DeletionVectors       = "deletionVectors"
	Clustering            = "clustering"
	DomainMetadataFeature = "domainMetadata"
)

// features is the one table of what Tarn reads and writes. A name that is not here is refused.
var features = []feature{
	{name: "appendOnly", legacyWriter: 2, inUse: propertyIsTrue(appendOnlyKey)},
	{name: "invariants", legacyWriter: 2, inUse: hasInvariants},
	{name: "checkConstraints", legacyWriter: 3, inUse: hasConstraints},
	{name: "changeDataFeed", legacyWriter: 4, inUse: (*Definition).ChangeFeed},
	{name: "generatedColumns", legacyWriter: 4, inUse: columnHas(GenerationKey)},
	{name: columnMapping, forReaders: true, legacyReader: 2, legacyWriter: 5, inUse: func(d *Definition) bool { return d.mappingMode() != "none" }},
	{name: "identityColumns", legacyWriter: 6, inUse: columnHas(identityStartKey)},
	{name: "timestampNtz", forReaders: true, columnType: types.TimestampNTZ},
	{name: "variantType", forReaders: true, columnType: types.Variant},
	{name: "variantShredding", forReaders: true, requires: "variantType", inUse: propertyIsTrue("delta.enableVariantShredding")},
	{name: DeletionVectors, forReaders: true, inUse: propertyIsTrue(deletionVectorsKey)},
	{name: "typeWidening", forReaders: true, inUse: (*Definition).TypeWidening},
	{name: v2Checkpoint, forReaders: true, inUse: wantsV2Checkpoints},
	{name: "vacuumProtocolCheck", forReaders: true},
	{name: catalogManaged, forReaders: true, requires: inCommitTimestamp},
	{name: "allowColumnDefaults", inUse: columnHas(DefaultKey)},
	{name: "checkpointProtection"},
	{name: DomainMetadataFeature},
	{name: Clustering, requires: DomainMetadataFeature},
	{name: rowTracking, requires: DomainMetadataFeature, inUse: propertyIsTrue(rowTrackingKey)},
	{name: inCommitTimestamp, inUse: propertyIsTrue(inCommitTimestampsKey)},
	{name: materializePartitions},
	{name: "icebergCompatV1", onlyUnused: true, inUse: propertyIsTrue("delta.enableIcebergCompatV1")},
	{name: icebergCompat, inUse: propertyIsTrue(icebergCompatKey)},
}

// earlyNames are those under which real logs hold features from before they were final.
var earlyNames = map[string]string{
	"timestampWithoutTimezone": "timestampNtz", "typeWidening-preview": "typeWidening",
	"variantType-preview": "variantType", "variantShredding-preview": "variantShredding",
}

func propertyIsTrue(key string) func(*Definition) bool {
	return func(d *Definition) bool { return d.flag(key, false) }
}

func wantsV2Checkpoints(d *Definition) bool {
	return strings.EqualFold(d.Property(checkpointPolicyKey), "v2")
}

func hasConstraints(d *Definition) bool {
	constraints, _ := d.Constraints()
	return slices.ContainsFunc(constraints, func(c Constraint) bool { return c.Name != "" })
}

func hasInvariants(d *Definition) bool {
	found := columnHas(invariantKey)(d)
	d.Schema.MapFields(func(f types.Field) types.Field { found = found || !f.Nullable; return f })
	return found
}

func columnHas(key string) func(*Definition) bool {
	return func(d *Definition) (found bool) {
		d.Schema.Walk(func(_ []string, f types.Field) { found = found || f.Metadata[key] != nil })
		return found
	}
}

// featureNamed returns the table's entry, or one with an empty name.
func featureNamed(name string) feature {
	if final, ok := earlyNames[name]; ok {
		name = final
	}
	if i := slices.IndexFunc(features, func(f feature) bool { return strings.EqualFold(f.name, name) }); i >= 0 {
		return features[i]
	}
	return feature{}
}

// requestedFeature returns the usual spelling of a feature that a user has named.
func requestedFeature(name string) (string, error) {
	if f := featureNamed(name); f.name != "" {
		return f.name, nil
	}
	var known []string
	for _, f := range features {
		known = append(known, f.name)
	}
	return "", errs.New(errs.ErrUnsupported, "Tarn cannot write to a table with the feature %s%s", name, errs.Suggest(name, known))
}

// FeatureProperty returns the property that adds a feature to a table's protocol.
func FeatureProperty(name string) map[string]string {
	return map[string]string{featurePrefix + name: "supported"}
}

func refuse(verb string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	noun := "feature"
	if len(names) > 1 {
		noun += "s"
	}
	return errs.New(errs.ErrUnsupported, "Tarn cannot %s a table with the %s %s", verb, noun, strings.Join(names, ", "))
}

// checkKnown refuses what Tarn cannot read. It needs no schema, so an unknown feature is named before its types fail to parse.
func (p *Protocol) checkKnown() error {
	if p.MinReaderVersion > featureReaderVersion {
		return errs.New(errs.ErrUnsupported, "the table needs reader version %d, and Tarn reads up to %d", p.MinReaderVersion, featureReaderVersion)
	}
	if p.MinReaderVersion == featureReaderVersion && p.ReaderFeatures == nil {
		return errs.New(errs.ErrCorrupt, "the table has reader version %d but no list of reader features", featureReaderVersion)
	}
	return refuse("read", slices.DeleteFunc(slices.Clone(p.ReaderFeatures), func(name string) bool { return featureNamed(name).name != "" }))
}

// CheckWrite refuses a table whose rules Tarn could break. Checkpoints are writes too.
func (d *Definition) CheckWrite() (err error) {
	if v := d.Protocol.MinWriterVersion; v > featureWriterVersion {
		return errs.New(errs.ErrUnsupported, "the table needs writer version %d, and Tarn writes up to %d", v, featureWriterVersion)
	}
	if d.Protocol.MinWriterVersion == featureWriterVersion && d.Protocol.WriterFeatures == nil { // it has been lost, and could have named anything
		return errs.New(errs.ErrCorrupt, "the table has writer version %d but no list of writer features", featureWriterVersion)
	}
	d.Stored.Walk(func(path []string, f types.Field) {
		if f.UnknownLengths() { // Spark cannot update a table whose values are too long
			err = errs.New(errs.ErrUnsupported, "Tarn cannot write to the table, because it cannot tell the lengths of the CHAR or VARCHAR in column %s", types.QuotePath(path))
		}
		if f.Mapping != nil && f.Mapping.ByID && f.Mapping.ID == 0 {
			err = errs.New(errs.ErrUnsupported, "Tarn cannot write to the table, because column %s has the id 0", types.QuotePath(path))
		}
	})
	if err != nil {
		return err
	}
	return refuse("write to", slices.DeleteFunc(d.Protocol.Features(), func(name string) bool {
		f := featureNamed(name)
		return f.name != "" && (!f.onlyUnused || !f.inUse(d))
	}))
}

// missingFeatures returns the features that the table uses but its protocol lacks.
func (d *Definition) missingFeatures() (missing []string) {
	for _, f := range features {
		if (f.inUse != nil && f.inUse(d) || f.columnType != types.Void && d.Schema.Contains(f.columnType)) && !d.Protocol.binds(f) {
			missing = append(missing, f.name)
		}
	}
	return missing
}

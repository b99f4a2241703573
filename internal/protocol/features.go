package protocol

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// support is how far Tarn honours a feature.
type support uint8

const (
	never       support = iota
	whileUnused         // the protocol may list it, as long as the table makes no use of it
	always
)

type feature struct {
	name string
	// forReaders features bind readers as well as writers.
	forReaders bool
	// legacyReader and legacyWriter are the first versions that imply the feature, or 0.
	legacyReader, legacyWriter int32
	read, write                support
	inUse                      func(*Definition) bool
}

// The last protocol versions, which list their features by name.
const (
	featureReaderVersion = 3
	featureWriterVersion = 7
)

const timestampNTZ = "timestampNtz"

// features is the one table of what Tarn reads and writes. A name that is not here is refused.
var features = []feature{
	{name: "appendOnly", legacyWriter: 2, write: always, inUse: propertyIsTrue(appendOnlyKey)},
	{name: "invariants", legacyWriter: 2, write: whileUnused, inUse: columnHas("delta.invariants")},
	{name: "checkConstraints", legacyWriter: 3, write: whileUnused, inUse: propertyStartsWith("delta.constraints.")},
	{name: "changeDataFeed", legacyWriter: 4, write: whileUnused, inUse: propertyIsTrue("delta.enableChangeDataFeed")},
	{name: "generatedColumns", legacyWriter: 4, write: whileUnused, inUse: columnHas("delta.generationExpression")},
	{name: "columnMapping", forReaders: true, legacyReader: 2, legacyWriter: 5, read: whileUnused, write: whileUnused, inUse: mapsColumns},
	{name: "identityColumns", legacyWriter: 6, write: whileUnused, inUse: columnHas("delta.identity.start")},
	{name: timestampNTZ, forReaders: true, read: always, write: always, inUse: func(d *Definition) bool { return d.Schema.Contains(types.TimestampNTZ) }},
	{name: "vacuumProtocolCheck", forReaders: true, read: always, write: always},
	{name: "domainMetadata", write: always},
	{name: "allowColumnDefaults", write: whileUnused, inUse: columnHas("CURRENT_DEFAULT")},
	{name: "inCommitTimestamp", write: whileUnused, inUse: propertyIsTrue(inCommitTimestampsKey)},
	{name: "deletionVectors", forReaders: true, inUse: propertyIsTrue("delta.enableDeletionVectors")},
	{name: "typeWidening", forReaders: true, inUse: propertyIsTrue("delta.enableTypeWidening")},
	{name: "v2Checkpoint", forReaders: true, inUse: func(d *Definition) bool { return strings.EqualFold(d.Property("delta.checkpointPolicy"), "v2") }},
	{name: "rowTracking", inUse: propertyIsTrue("delta.enableRowTracking")},
	{name: "icebergCompatV1", inUse: propertyIsTrue("delta.enableIcebergCompatV1")},
	{name: "icebergCompatV2", inUse: propertyIsTrue("delta.enableIcebergCompatV2")},
}

func propertyIsTrue(key string) func(*Definition) bool {
	return func(d *Definition) bool { return d.flag(key, false) }
}

func propertyStartsWith(prefix string) func(*Definition) bool {
	return func(d *Definition) bool {
		for key := range d.Metadata.Configuration {
			if strings.HasPrefix(strings.ToLower(key), prefix) {
				return true
			}
		}
		return false
	}
}

func columnHas(key string) func(*Definition) bool {
	return func(d *Definition) (found bool) {
		d.Schema.Walk(func(_ []string, f types.Field) { found = found || f.Metadata[key] != nil })
		return found
	}
}

func mapsColumns(d *Definition) bool {
	mode := d.Property("delta.columnMapping.mode")
	return mode != "" && !strings.EqualFold(mode, "none")
}

// featureNamed returns the table's entry, or one that supports nothing.
func featureNamed(name string) feature {
	if name == "timestampWithoutTimezone" { // an early spelling that real logs hold
		name = timestampNTZ
	}
	if i := slices.IndexFunc(features, func(f feature) bool { return strings.EqualFold(f.name, name) }); i >= 0 {
		return features[i]
	}
	return feature{name: name, forReaders: true}
}

// Features returns the names of the features that the protocol lists or implies.
func (p *Protocol) Features() []string {
	var names []string
	for _, f := range features {
		if f.legacyWriter > 0 && f.legacyWriter <= p.MinWriterVersion && p.MinWriterVersion < featureWriterVersion ||
			f.legacyReader > 0 && f.legacyReader <= p.MinReaderVersion && p.MinReaderVersion < featureReaderVersion {
			names = append(names, f.name)
		}
	}
	for _, name := range slices.Concat(p.WriterFeatures, p.ReaderFeatures) {
		if name = featureNamed(name).name; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (s support) allows(f feature, d *Definition) bool {
	return s == always || s == whileUnused && !f.inUse(d)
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

// checkKnown refuses what no use of the table could make readable. It needs no
// schema, so an unknown feature is named before its types fail to parse.
func (p *Protocol) checkKnown() error {
	if p.MinReaderVersion > featureReaderVersion {
		return errs.New(errs.ErrUnsupported, "the table needs reader version %d, and Tarn reads up to %d", p.MinReaderVersion, featureReaderVersion)
	}
	if p.MinReaderVersion == featureReaderVersion && p.ReaderFeatures == nil {
		return errs.New(errs.ErrCorrupt, "the table has reader version %d but no list of reader features", featureReaderVersion)
	}
	var refused []string
	for _, name := range p.ReaderFeatures {
		if f := featureNamed(name); f.forReaders && f.read == never {
			refused = append(refused, f.name)
		}
	}
	return refuse("read", refused)
}

// CheckRead refuses a table whose rows Tarn could misread.
func (d *Definition) CheckRead() error {
	if provider := d.Metadata.Format.Provider; provider != "" && !strings.EqualFold(provider, "parquet") {
		return errs.New(errs.ErrUnsupported, "the table's files are %q, and Tarn reads only Parquet", provider)
	}
	var refused []string
	for _, f := range features {
		// Use decides, not the protocol's lists: some writers leave a feature out of them.
		if f.read == whileUnused && f.inUse(d) {
			refused = append(refused, f.name)
		}
	}
	return refuse("read", refused)
}

// CheckWrite refuses a table whose rules Tarn could break. Checkpoints are writes too.
func (d *Definition) CheckWrite() error {
	if err := d.CheckRead(); err != nil {
		return err
	}
	if v := d.Protocol.MinWriterVersion; v > featureWriterVersion {
		return errs.New(errs.ErrUnsupported, "the table needs writer version %d, and Tarn writes up to %d", v, featureWriterVersion)
	}
	var refused []string
	for _, name := range d.Protocol.Features() {
		if f := featureNamed(name); !f.write.allows(f, d) {
			refused = append(refused, name)
		}
	}
	// The protocol has no feature for these, yet Spark cannot update a table whose values break them.
	if columnHas("__CHAR_VARCHAR_TYPE_STRING")(d) {
		return errs.New(errs.ErrUnsupported, "Tarn cannot write to a table with CHAR or VARCHAR columns, because it does not enforce their lengths")
	}
	return refuse("write to", refused)
}

// missingFeatures returns the features that the table uses but its protocol lacks.
func (d *Definition) missingFeatures() []string {
	var missing []string
	have := d.Protocol.Features()
	for _, f := range features {
		if f.inUse != nil && f.inUse(d) && !slices.Contains(have, f.name) {
			missing = append(missing, f.name)
		}
	}
	return missing
}

// with returns the lowest protocol that has p's features and the named ones.
func (p *Protocol) with(names []string) *Protocol {
	have := p.Features()
	if !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(have, name) }) {
		return p
	}
	all := slices.Concat(have, names)
	slices.Sort(all)
	all = slices.Compact(all)
	next := &Protocol{MinReaderVersion: p.MinReaderVersion, MinWriterVersion: p.MinWriterVersion}
	for _, name := range all {
		f := featureNamed(name)
		next.MinWriterVersion = max(next.MinWriterVersion, versionOr(f.legacyWriter, featureWriterVersion))
		if f.forReaders {
			next.MinReaderVersion = max(next.MinReaderVersion, versionOr(f.legacyReader, featureReaderVersion))
		}
	}
	if next.MinWriterVersion == featureWriterVersion {
		next.WriterFeatures = all
	}
	if next.MinReaderVersion == featureReaderVersion {
		next.ReaderFeatures = slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !featureNamed(name).forReaders })
	}
	return next
}

func versionOr(legacy, listed int32) int32 {
	if legacy == 0 {
		return listed
	}
	return legacy
}

// String describes the protocol for people.
func (p *Protocol) String() string {
	text := fmt.Sprintf("reader %d, writer %d", p.MinReaderVersion, p.MinWriterVersion)
	if len(p.WriterFeatures) > 0 {
		text += " (" + strings.Join(p.WriterFeatures, ", ") + ")"
	}
	return text
}

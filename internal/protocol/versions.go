package protocol

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The last protocol versions, which list their features by name.
const (
	featureReaderVersion = 3
	featureWriterVersion = 7
)

// implies reports whether the protocol's versions stand for a feature.
func (p *Protocol) implies(f feature) bool {
	if f.forReaders { // readers of version 2 honour column mapping, whatever the writer version
		return f.legacyReader > 0 && f.legacyReader <= p.MinReaderVersion && p.MinReaderVersion < featureReaderVersion
	}
	return f.legacyWriter > 0 && f.legacyWriter <= p.MinWriterVersion && p.MinWriterVersion < featureWriterVersion
}

// Features returns the names of the features that the protocol lists or implies.
func (p *Protocol) Features() (names []string) {
	for _, f := range features {
		if p.implies(f) {
			names = append(names, f.name)
		}
	}
	for _, name := range slices.Concat(p.WriterFeatures, p.ReaderFeatures) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (f feature) isAmong(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, f.name) || earlyNames[name] == f.name })
}

// Has reports whether the protocol lists or implies a feature that Tarn knows, under any of its names.
func (p *Protocol) Has(name string) bool {
	f := featureNamed(name)
	return p.implies(f) || f.isAmong(p.WriterFeatures) || f.isAmong(p.ReaderFeatures)
}

// binds is Has, but holds the protocol to naming the feature to both readers and writers, as some do not.
func (p *Protocol) binds(f feature) bool {
	forWriters := f.isAmong(p.WriterFeatures) || f.legacyWriter > 0 && f.legacyWriter <= p.MinWriterVersion && p.MinWriterVersion < featureWriterVersion
	return forWriters && (!f.forReaders || p.implies(f) || f.isAmong(p.ReaderFeatures))
}

// with returns the lowest protocol that has p's features and the named ones. That is p if it has them.
func (p *Protocol) with(names []string) *Protocol {
	added := slices.Clone(names)
	for _, name := range names {
		added = append(added, featureNamed(name).requires)
	}
	added = slices.DeleteFunc(added, func(name string) bool { return name == "" || p.binds(featureNamed(name)) })
	if len(added) == 0 {
		return p
	}
	versions := *p
	for _, name := range added {
		f := featureNamed(name)
		versions.MinWriterVersion = max(versions.MinWriterVersion, cmp.Or(f.legacyWriter, featureWriterVersion))
		if f.forReaders {
			versions.MinReaderVersion = max(versions.MinReaderVersion, cmp.Or(f.legacyReader, featureReaderVersion))
		}
	}
	return versions.listing(slices.Concat(p.Features(), added))
}

// atLeast returns p with versions no lower than those of another protocol.
func (p *Protocol) atLeast(wanted Protocol) *Protocol {
	reader, writer := max(p.MinReaderVersion, wanted.MinReaderVersion), max(p.MinWriterVersion, wanted.MinWriterVersion)
	if reader == p.MinReaderVersion && writer == p.MinWriterVersion {
		return p
	}
	names := p.Features()
	if reader == featureReaderVersion {
		writer = featureWriterVersion
	} else if mapping := featureNamed(columnMapping); reader == mapping.legacyReader {
		writer, names = max(writer, mapping.legacyWriter), append(names, columnMapping)
	}
	return (&Protocol{MinReaderVersion: reader, MinWriterVersion: writer}).listing(names)
}

// listing returns a protocol of p's versions that names these features, as far as those versions do.
func (p *Protocol) listing(names []string) *Protocol {
	next := &Protocol{MinReaderVersion: p.MinReaderVersion, MinWriterVersion: p.MinWriterVersion}
	names = append([]string{}, names...)
	slices.Sort(names)
	if names = slices.Compact(names); next.MinWriterVersion == featureWriterVersion {
		next.WriterFeatures = names
	}
	if next.MinReaderVersion == featureReaderVersion {
		next.ReaderFeatures = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !featureNamed(name).forReaders })
	}
	return next
}

// String describes the protocol for people.
func (p *Protocol) String() string {
	text := fmt.Sprintf("reader %d, writer %d", p.MinReaderVersion, p.MinWriterVersion)
	if len(p.WriterFeatures) > 0 {
		text += " (" + strings.Join(p.WriterFeatures, ", ") + ")"
	}
	return text
}

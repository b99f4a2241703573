package tarn

import (
	"context"

	"github.com/tarn/tarn/internal/maintain"
)

// DoctorOptions control [Table.Doctor].
type DoctorOptions struct {
	// Deep reads every file of the newest version, and checks its size, rows, statistics and deletion vector.
	Deep bool
}

// Health is what [Table.Doctor] has found.
type Health struct {
	Version int64
	// Sizes is a histogram of the data files.
	Sizes []SizeClass
	// ReclaimableBytes is what a vacuum would free, apart from the log.
	ReclaimableBytes int64
	// Every version from EarliestVersion on can be read, and the change feed from EarliestChanges on. That is -1 if there is no feed.
	EarliestVersion, EarliestChanges int64
	// Findings come with the gravest first.
	Findings []Finding
}

// SizeClass is the files that are smaller than Below bytes, and in no class before.
type SizeClass struct {
	Below int64
	Files int
	Bytes int64
}

// Finding is one thing to know about a table.
type Finding struct {
	// Check is files, small_files, over_partitioned, skew, deletion_vectors, checkpoint, reclaimable, retained, time_travel, change_feed or engines.
	Check string
	// Severity is damage, warning or note.
	Severity string
	// Detail is for people to read, and so is Fix: the command that mends it, if there is anything to mend.
	Detail, Fix string
}

// Damaged reports whether a file that the table needs is missing or wrong.
func (h *Health) Damaged() bool {
	return len(h.Findings) > 0 && h.Findings[0].Severity == maintain.Damage
}

// Doctor examines the table, and changes nothing. Damage is a finding rather than an error, unless the log cannot be read.
func (t *Table) Doctor(ctx context.Context, options *DoctorOptions) (*Health, error) {
	r, err := t.maintain.Examine(ctx, t.dml.Env.Label(t.location), orDefault(options).Deep)
	if err != nil {
		return nil, t.fail("doctor", err)
	}
	h := &Health{Version: r.Version, ReclaimableBytes: r.ReclaimableBytes, EarliestVersion: r.EarliestVersion, EarliestChanges: r.EarliestChanges}
	for _, class := range r.Sizes {
		h.Sizes = append(h.Sizes, SizeClass(class))
	}
	for _, finding := range r.Findings {
		h.Findings = append(h.Findings, Finding(finding))
	}
	return h, nil
}

package maintain

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/protocol"
)

// The severities of a finding.
const (
	Note    = "note"
	Warning = "warning"
	Damage  = "damage"
)

// Finding is one thing that an examination has found.
type Finding struct {
	Check, Severity, Detail, Fix string
}

// SizeClass is one bar of a histogram of files.
type SizeClass struct {
	Below int64
	Files int
	Bytes int64
}

// Report is the outcome of an examination.
type Report struct {
	Version                          int64
	Sizes                            []SizeClass
	ReclaimableBytes                 int64
	EarliestVersion, EarliestChanges int64
	Findings                         []Finding
}

// examination is the work on a report.
type examination struct {
	Table
	Report
	s       *deltalog.Snapshot
	files   []*protocol.Add
	present inventory
	survey  *deltalog.Survey
	// location is the table's, as a word of a shell.
	location string
}

// find adds a finding. In its fix, TABLE stands for the table.
func (e *examination) find(check, severity, fix, format string, args ...any) {
	e.Findings = append(e.Findings, Finding{check, severity, fmt.Sprintf(format, args...), strings.ReplaceAll(fix, "TABLE", e.location)})
}

func shellWord(text string) string {
	if strings.HasPrefix(text, "-") {
		text = "./" + text
	}
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

var plainWord = regexp.MustCompile(`^[\w./:@%+=,-]+$`)

// Examine reports on a table's health, and changes nothing. A deep examination reads every file.
func (t Table) Examine(ctx context.Context, location string, deep bool) (_ *Report, err error) {
	e := &examination{Table: t, location: shellWord(env.Redact(location))}
	if e.s, err = t.Log.Latest(ctx); err != nil {
		return nil, err
	}
	if e.files, err = e.s.Files(ctx); err != nil {
		return nil, err
	}
	if e.survey, err = e.s.Survey(ctx); err != nil {
		return nil, err
	}
	if e.present, err = t.takeInventory(ctx); err != nil {
		return nil, err
	}
	e.Version = e.s.Version
	checks := []func(context.Context) error{e.checkPresence, e.checkLayout, e.checkVectors, e.checkCheckpoint, e.checkGarbage, e.checkTimeTravel, e.checkFeed, e.checkEngines}
	if deep {
		checks[0] = e.checkContent
	}
	for _, check := range checks {
		if err := check(ctx); err != nil {
			return nil, err
		}
	}
	order := []string{Damage, Warning, Note}
	slices.SortStableFunc(e.Findings, func(a, b Finding) int { return slices.Index(order, a.Severity) - slices.Index(order, b.Severity) })
	return &e.Report, nil
}

func (e *examination) checkVectors(context.Context) error {
	heavy := slices.DeleteFunc(slices.Clone(e.files), func(file *protocol.Add) bool { return file.DeletedRows() == 0 || 5*file.DeletedRows() < file.Rows() })
	if len(heavy) > 0 {
		e.find("deletion_vectors", Warning, "tarn optimize TABLE", "a fifth or more of the rows are deleted in %s, of %s in all", literal.Count(len(heavy), "file"), literal.ByteSize(sizeOf(heavy)))
	}
	return nil
}

func (e *examination) checkCheckpoint(ctx context.Context) error {
	const usual = 100
	if err := e.survey.CheckCheckpoint(ctx); errors.Is(err, errs.ErrCorrupt) {
		e.find("checkpoint", Damage, "tarn checkpoint TABLE", "%v", err)
	} else if err != nil {
		return err
	}
	if behind := e.s.Version - max(0, e.survey.Checkpoint); behind >= min(usual, max(10, e.s.CheckpointInterval())) {
		e.find("checkpoint", Warning, "tarn checkpoint TABLE", "every reader replays %s that no checkpoint covers", literal.Count(behind, "commit"))
	}
	return nil
}

func (e *examination) checkGarbage(ctx context.Context) error {
	if e.s.CheckWrite() != nil { // a feature that Tarn lacks may need any of them
		return nil
	}
	// What a retention of nothing would free, and how much of that the table's own does.
	var bytes [2]int64
	var counts [2]int
	for i, retention := range []time.Duration{0, e.s.TombstoneRetention()} {
		cutoff := time.Now().Add(-retention)
		unneeded, err := e.unneeded(ctx, e.s, e.present, cutoff)
		if err != nil {
			return err
		}
		files, err := iceberg.Folder{Env: e.Env}.Spare(ctx, unneeded, cutoff, true)
		if errors.Is(err, errs.ErrCorrupt) {
			e.find("iceberg", Warning, "", "%v", err)
			return nil
		} else if err != nil {
			return err
		}
		if shown := countMissing(unneeded, files); i == 0 && shown > 0 {
			e.find("iceberg", Warning, "tarn iceberg sync TABLE", "Iceberg still shows %s that the newest version does not need", literal.Count(shown, "file"))
		}
		for _, file := range files {
			bytes[i], counts[i] = bytes[i]+file.Size, counts[i]+1
		}
		if len(unneeded) == 0 { // a longer retention frees no more, and reads more of the log to say so
			break
		}
	}
	if e.ReclaimableBytes = bytes[1]; counts[1] > 0 {
		e.find("reclaimable", Warning, "tarn vacuum TABLE", "%s in %s can be freed", literal.ByteSize(bytes[1]), literal.Count(counts[1], "file"))
	}
	if counts[0] > counts[1] {
		e.find("retained", Note, "", "%s in %s that the newest version does not need are within the retention of %s",
			literal.ByteSize(bytes[0]-bytes[1]), literal.Count(counts[0]-counts[1], "file"), showDuration(e.s.TombstoneRetention()))
	}
	return nil
}

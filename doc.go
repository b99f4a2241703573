// Package tarn reads and writes Delta Lake tables, without a JVM.
//
// [Write] and [Upsert] store rows, and [Open] returns a [Table] whose
// versions are each a [Snapshot]. Rows are Arrow record batches, or plain structs
// through [FromStructs] and [Rows]. A service that appends from many goroutines
// uses [Table.NewWriter]. [Table.Merge], [Table.Update] and
// [Table.Delete] change rows, [Table.Alter] changes columns, constraints and
// properties, and [Table.Changes] reads the change data feed. [Table.Doctor],
// [Table.Optimize] and [Table.Vacuum] look after a table.
//
// # Guarantees
//
// A change is one commit, which readers see whole or not at all. Once a call
// reports a commit, its data files, its log entry and their folders are synced.
// After any error except [ErrOutcomeUnknown] the table is as it was.
//
// Writers in any number of processes may share a table. Their commits are
// serializable: a change that read what another has since changed starts again or
// fails with [ErrConflict], and appends never conflict with each other unless they generate
// identity values.
//
// A given value is stored exactly or refused. A table that uses a feature of the Delta
// protocol that Tarn lacks is refused with the feature's name.
//
// Every function accepts nil options, which mean the defaults.
package tarn
